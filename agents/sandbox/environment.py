"""The Python and the variables that commands get."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

_PASSED_ON = ("LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "JAVA_HOME", "GOROOT", "RUSTUP_TOOLCHAIN")
_PASSED_ON_WITH_NETWORK = (
    "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR "
    "REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT PIP_INDEX_URL GOPROXY"
)
_UNATTENDED = {
    "CI": "true",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    # Two candidates written in the same second, of the same size, would share stale bytecode.
    "PYTHONDONTWRITEBYTECODE": "1",
    "MPLBACKEND": "Agg",
}


@dataclass(frozen=True)
class PythonEnvironment:
    prefix: Path
    origin: str
    writable: bool

    @property
    def python(self) -> Path:
        return self.prefix / "bin" / "python"

    def packages(self) -> list[str]:
        found = self.prefix.glob("lib/python*/site-packages/*.dist-info")
        return sorted(
            {path.name.partition("-")[0].lower() for path in found} - {"pip", "setuptools", "wheel"}
        )

    def has_module(self, name: str) -> bool:
        return any(self.prefix.glob(f"lib/python*/site-packages/{name}"))

    def folders(self) -> list[Path]:
        """The environment and the installation that it was made from."""
        # A command can repoint a writable environment, so its word alone opens no folder.
        base = self.python.resolve().parent.parent
        bases = (
            [base] if any(base.glob("lib/python3*/os.py")) and not Path.home().is_relative_to(base) else []
        )
        return [self.prefix, Path(sys.base_prefix), *bases]


def choose_python(playground: Path, on_demand: Path) -> PythonEnvironment:
    def is_ours(prefix: Path) -> bool:
        return prefix.resolve() == Path(sys.prefix).resolve()

    own = playground / ".venv"
    if (own / "bin" / "python").exists() and (own / "pyvenv.cfg").exists():
        inside = own.resolve().is_relative_to(playground)
        return PythonEnvironment(own.resolve(), "the playground's .venv", inside and not is_ours(own))
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if (active := os.environ.get(variable)) and Path(active, "bin", "python").exists():
            return PythonEnvironment(Path(active).resolve(), "the activated environment", writable=False)
    return PythonEnvironment(on_demand, "an environment made for this playground", writable=True)


def create_if_missing(environment: PythonEnvironment) -> None:
    if environment.writable and not environment.python.exists():
        import venv

        # pip takes seconds to add, so it comes only when a command needs it.
        venv.create(environment.prefix, symlinks=True, clear=True)


def command_variables(python: PythonEnvironment, scratch: Path, cache: Path, network: bool) -> dict[str, str]:
    """Built from a short list of names, so that no key or token in the user's shell comes along."""
    names = [*_PASSED_ON, *(_PASSED_ON_WITH_NETWORK.split() if network else ())]
    own_tools = Path(sys.prefix, "bin") if sys.prefix != sys.base_prefix else None
    path = [str(python.prefix / "bin"), *(entry for entry in os.get_exec_path() if Path(entry) != own_tools)]
    offline = {
        "PIP_RETRIES": "0",
        "CARGO_NET_OFFLINE": "true",
        "GOPROXY": "off",
        "npm_config_offline": "true",
    }
    return {
        "LANG": "C.UTF-8",
        **{name: os.environ[name] for name in names if name in os.environ},
        **_UNATTENDED,
        **({} if network else offline),
        "PATH": os.pathsep.join(path),
        "VIRTUAL_ENV": str(python.prefix),
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "XDG_CACHE_HOME": str(cache),
        "npm_config_cache": str(cache / "npm"),
        "CARGO_HOME": str(cache / "cargo"),
        "GOPATH": str(cache / "go"),
        "GOFLAGS": "-modcacherw -buildvcs=false",
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup"),
    }
