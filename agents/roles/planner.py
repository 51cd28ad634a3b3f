"""The planner: one schema-constrained call, audited in code."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ..errors import UnusableReply, UsageError
from ..llm.model import Model, Request
from ..llm.replies import find_json, strict_object
from ..workspace.paths import Playground
from .audit import audit
from .plan import Task
from .prompting import Brief, Question, ask_until_usable, compose

LOOK_ACTIONS = ("search", "read", "run")
_LOOK_OFFER = (
    '\nIf you must look first, reply {"look": [{"action": "search", "read" or "run", '
    '"target": "words, a file or definition, or a shell command"}], "tasks": []}.'
)
_TEXT: dict[str, Any] = {"type": "string"}
_NUMBER = {"type": "integer"}
_MOST_SMALL_MODEL_TASKS = 8


class Look(NamedTuple):
    action: str
    target: str


def _schema(has_files: bool, may_look: bool, is_small: bool) -> dict[str, Any]:
    # A small model pads whatever is unbounded, and each token costs a tenth of a second.
    sentence = _TEXT | ({"maxLength": 160} if is_small else {})

    def listed(item: dict[str, Any], most: int = 4) -> dict[str, Any]:
        return {"type": "array", "items": item} | ({"maxItems": most} if is_small else {})

    removals = {"remove": listed(_TEXT)} if has_files else {}
    on_file = strict_object(
        id=_NUMBER, file_path=sentence, description=sentence, depends_on=listed(_NUMBER), **removals
    )
    in_shell = strict_object(id=_NUMBER, command=_TEXT, description=sentence)
    look = strict_object(action={"type": "string", "enum": list(LOOK_ACTIONS)}, target=sentence)
    tasks = listed({"anyOf": [on_file, in_shell]}, _MOST_SMALL_MODEL_TASKS)
    return strict_object(look=listed(look), tasks=tasks) if may_look else strict_object(tasks=tasks)


def _outline_of(objective: str) -> str:
    """Docstrings and sample output tell the writer what to do; they say nothing of which files there are."""
    return re.sub(r"""(?s)(:\s*\n[ \t]+)(\"\"\"|''').*?\2""", r"\1...", objective)


def propose_plan(
    model: Model,
    brief: Brief,
    labels: Iterator[str],
    on_refusal: Callable[[str, str], None],
    playground: Playground,
    files: list[str],
    required: list[str],
    may_look: bool = False,
) -> list[Task] | list[Look]:
    """`required` names the files that must have a task."""
    objective = brief.objective

    def read(reply: str) -> list[Task] | list[Look]:
        data = find_json(reply, _is_plan)
        data = {"tasks": data} if isinstance(data, list) else data
        if may_look and (looks := _looks(data)) and not data.get("tasks"):
            return looks
        try:
            return audit(data.get("tasks"), objective, playground, files, required)
        except UsageError as error:
            raise UnusableReply(str(error).rstrip(".")) from None

    def prepare(current: Brief, label: str) -> Question[list[Task] | list[Look]]:
        remove = ', "remove": [names of definitions to delete or rename]' if files else ""
        prompt = compose(model, "planner", current, remove=remove, look=_LOOK_OFFER if may_look else "")
        schema = _schema(bool(files), may_look, model.connection.is_small)
        return Question(Request(label, prompt.rstrip(), schema=schema, temperature=current.temperature), read)

    return ask_until_usable(
        model, replace(brief, objective=_outline_of(objective)), labels, prepare, on_refusal
    )


def _is_plan(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, dict) and "description" in item for item in value)
    return isinstance(value, dict) and bool(value.keys() & {"tasks", "look"})


def _looks(data: dict[str, Any]) -> list[Look]:
    asked = data["look"] if isinstance(data.get("look"), list) else []
    return [
        Look(item["action"], item["target"])
        for item in asked
        if isinstance(item, dict)
        and item.get("action") in LOOK_ACTIONS
        and isinstance(item.get("target"), str)
    ]
