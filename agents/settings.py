"""Settings: a flag beats the environment, which beats `.env` in the current folder."""

import io
import logging
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from .errors import UsageError
from .userfiles import read_typed_file

SANDBOXES = ("auto", "bubblewrap", "landlock", "seatbelt", "none")
REQUIREMENTS = ("verified", "self_tested")


class Price(NamedTuple):
    """Dollars for a million tokens."""

    prompt: float
    completion: float
    cached: float


@dataclass(frozen=True)
class Settings:
    home: Path
    playground: Path = Path("playground")
    model: str | None = None
    api_key: str | None = field(default=None, repr=False)
    base_url: str | None = None
    plan: Path | None = None
    plan_only: bool = False
    check: tuple[str, ...] = ()
    no_check: bool = False
    require: str | None = None
    attempts: int = 5
    jobs: int | None = None
    feedback: bool = False
    sandbox: str = "auto"
    allow_network: bool = False
    command_timeout: float = 60
    max_cost: float | None = None
    token_budget: int | None = None
    max_minutes: float | None = None
    json: bool = False
    context_window: int | None = None
    price: Price | None = None
    api_timeout: float = 600
    embeddings: str = "auto"
    sources: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    keys: tuple[str, ...] = field(default=(), repr=False)

    @property
    def model_is_local(self) -> bool:
        if self.model is None:
            return not (self.api_key or self.base_url)
        return self.model.partition(":")[0] == "local"


def _positive(value: Any) -> float:
    number = float(value)
    if not 0 < number < math.inf:
        raise ValueError
    return number


def _count(value: Any) -> int:
    number = int(re.sub(r",(?=\d{3}\b)", "", str(value)))
    if number < 1:
        raise ValueError
    return number


def _switch(value: Any) -> bool:
    return ("0", "false", "no", "off", "1", "true", "yes", "on").index(str(value).lower()) >= 4


def _path(value: Any) -> Path:
    return Path(os.path.expanduser(value))


def _commands(value: Any) -> tuple[str, ...]:
    commands = (value,) if isinstance(value, str) else tuple(value)
    if not all(isinstance(command, str) and command.strip() for command in commands):
        raise ValueError
    return commands


def _price(value: Any) -> Price:
    parts = re.split(r"\s*[,/]\s*", value.replace("$", "")) if isinstance(value, str) else value
    prompt, completion, *cached = (float(part) for part in parts)
    if len(cached) > 1 or not all(0 <= rate < math.inf for rate in (prompt, completion, *cached)):
        raise ValueError
    return Price(prompt, completion, cached[0] if cached else prompt)


def _address(value: Any) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError
    return str(value).rstrip("/")


def _embeddings(value: Any) -> str:
    if not re.fullmatch(r"auto|off|local|api(:.+)?", value):
        raise ValueError
    return str(value)


def _key(value: Any) -> str:
    if not re.fullmatch(r"[!-~]+", value):
        raise ValueError
    return str(value)


class _Form(NamedTuple):
    parse: Callable[[Any], Any]
    expected: str


def _one_of(choices: tuple[str, ...]) -> _Form:
    return _Form(lambda value: choices[choices.index(str(value).lower())], f"one of {', '.join(choices)}")


_COUNT = _Form(_count, "a whole number from 1")
_POSITIVE = _Form(_positive, "a number above 0, such as 2.5")
_SWITCH = _Form(_switch, "true or false")
_PATH = _Form(_path, "a path")

FORMS: dict[str, _Form] = {
    "home": _PATH,
    "playground": _PATH,
    "model": _Form(str, "a model's name"),
    "api_key": _Form(_key, "a key without spaces or special characters"),
    "base_url": _Form(_address, "an address such as http://localhost:11434/v1"),
    "plan": _PATH,
    "plan_only": _SWITCH,
    "check": _Form(_commands, "a shell command"),
    "no_check": _SWITCH,
    "require": _one_of(REQUIREMENTS),
    "attempts": _COUNT,
    "jobs": _COUNT,
    "feedback": _SWITCH,
    "sandbox": _one_of(SANDBOXES),
    "allow_network": _SWITCH,
    "command_timeout": _POSITIVE,
    "max_cost": _POSITIVE,
    "token_budget": _COUNT,
    "max_minutes": _POSITIVE,
    "json": _SWITCH,
    "context_window": _COUNT,
    "price": _Form(_price, "dollars per million input and output tokens, such as 2,10"),
    "api_timeout": _POSITIVE,
    "embeddings": _Form(_embeddings, "auto, off, local, api or api:MODEL"),
}
_VARIABLES = {name: (f"BABYCODER_{name.upper()}",) for name in FORMS} | {
    "api_key": ("OPENAI_API_KEY",),
    "base_url": ("OPENAI_BASE_URL",),
    "model": ("BABYCODER_MODEL", "OPENAI_API_MODEL"),
}
# A cloned project or a generated command could have written the `.env`.
_NEVER_FROM_DOTENV = ("home", "playground", "plan", "check", "no_check", "sandbox", "allow_network")


def parse_dotenv(text: str) -> dict[str, str]:
    from dotenv import dotenv_values

    logging.getLogger("dotenv.main").setLevel(logging.ERROR)
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value.strip() for name, value in values.items() if value and value.strip()}


def _read_dotenv(notes: list[str]) -> dict[str, str]:
    if not Path(".env").is_file():
        return {}
    from dotenv.parser import parse_stream

    text = read_typed_file(Path(".env"))
    for entry in parse_stream(io.StringIO(text)):
        if entry.error or (entry.key and entry.value is None):
            notes.append(f"Line {entry.original.line} of .env is not NAME=value, so it was left out.")
    values = parse_dotenv(text)
    for name in _NEVER_FROM_DOTENV:
        if values.pop(variable := _VARIABLES[name][0], None):
            notes.append(f"{variable} in .env is ignored, for safety. Use a flag or the environment.")
    return values


def load_settings(options: Mapping[str, Any]) -> Settings:
    """Combine `options` (flags or keywords; None means not given) with the environment and `.env`."""
    from platformdirs import user_state_path

    if unknown := sorted(options.keys() - FORMS.keys()):
        raise UsageError(f"Unknown option {unknown[0]!r}. The options are: {', '.join(FORMS)}.")
    notes: list[str] = []
    dotenv = _read_dotenv(notes)
    environment = {name: value.strip() for name, value in os.environ.items() if value.strip()}
    found: dict[str, tuple[Any, str]] = {}
    for name, variables in _VARIABLES.items():
        offers = [(options.get(name), f"--{name.replace('_', '-')}")]
        offers += [(environment.get(variable), f"{variable} in the environment") for variable in variables]
        offers += [(dotenv.get(variable), f"{variable} in .env") for variable in variables]
        if given := [offer for offer in offers if offer[0] is not None]:
            found[name] = given[0]
    keys = (options.get("api_key"), environment.get("OPENAI_API_KEY"), dotenv.get("OPENAI_API_KEY"))
    _pair_key_with_address(found, dotenv.get("OPENAI_API_KEY"), notes)
    values = {name: _parse(name, *found[name]) for name in found}
    values.setdefault("home", user_state_path("babycoder"))
    return Settings(
        **values,
        sources={name: source for name, (_, source) in found.items()},
        notes=tuple(notes),
        keys=tuple(key for key in keys if key),
    )


def _pair_key_with_address(
    found: dict[str, tuple[Any, str]], dotenv_key: str | None, notes: list[str]
) -> None:
    key, source = found.get("api_key", (None, ""))
    if key == dotenv_key:
        return
    if found.get("base_url", (None, ""))[1].endswith(".env"):
        notes.append(f"The base URL comes from .env, so it gets only that file's key, not {source}.")
        del found["api_key"]
        if dotenv_key:
            found["api_key"] = (dotenv_key, "OPENAI_API_KEY in .env")
    elif dotenv_key:
        notes.append(f"Using {source}; .env holds a different key.")


def _parse(name: str, value: Any, source: str) -> Any:
    try:
        return FORMS[name].parse(value)
    except (ValueError, TypeError):
        shown = "" if name in ("api_key", "base_url") else f", not {value!r}"
        raise UsageError(f"{source} must be {FORMS[name].expected}{shown}.") from None
