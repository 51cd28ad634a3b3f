"""A plan: its tasks, its format, and who waits for whom."""

import json
from dataclasses import asdict, dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..userfiles import read_typed_file
from ..workspace.paths import Playground

PLAN_VERSION = 1
MOST_TASKS = 500
MOST_PLAN_BYTES = 10_000_000
AGENTS = ("command", "writer", "refactor")


@dataclass(frozen=True)
class Task:
    id: int
    description: str
    agent: str | None = None
    file_path: str | None = None
    command: str | None = None
    depends_on: tuple[int, ...] = ()
    remove: tuple[str, ...] = ()

    @property
    def is_command(self) -> bool:
        return self.agent == "command" or self.command is not None

    def as_dict(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value not in (None, ())}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}


def read_plan_file(path: Path, playground: Playground) -> list[Task]:
    text = read_typed_file(path, MOST_PLAN_BYTES)
    try:
        return parse_plan(json.loads(text), playground)
    except json.JSONDecodeError as error:
        problem = f"it is not valid JSON ({error.msg}, line {error.lineno}, column {error.colno})"
    except (RecursionError, ValueError):
        problem = "it is nested too deeply, or holds a huge number"
    except UsageError as error:
        problem = str(error).rstrip(".")
    raise UsageError(f"The plan {path} cannot be used: {problem}. `--plan-only` prints an example.")


def parse_plan(data: Any, playground: Playground) -> list[Task]:
    if not isinstance(data, dict) or not isinstance(data.get("tasks"), list) or not data["tasks"]:
        raise UsageError('it must be {"tasks": [...]} with at least one task')
    if data.get("version", PLAN_VERSION) not in (PLAN_VERSION, None):
        raise UsageError(f"its `version` must be the number {PLAN_VERSION}, not {data['version']!r}")
    if len(data["tasks"]) > MOST_TASKS:
        raise UsageError(f"it has {len(data['tasks']):,} tasks, and the limit is {MOST_TASKS}")
    tasks = [_parse_task(item, number, playground) for number, item in enumerate(data["tasks"], 1)]
    ids = [task.id for task in tasks]
    for task in tasks:
        if ids.count(task.id) > 1:
            raise UsageError(f"two tasks have the id {task.id}")
        if unknown := set(task.depends_on).difference(ids):
            raise UsageError(f"task {task.id} depends on task {min(unknown)}, which does not exist")
    prerequisites(tasks)
    return tasks


def _parse_task(item: Any, number: int, playground: Playground) -> Task:
    if not isinstance(item, dict) or type(item.get("id")) is not int:
        raise UsageError(f"task number {number} needs a whole-number `id` and a `description`")
    given = {name: value for name, value in item.items() if value not in (None, "", [])}
    name = f"task {item['id']}"
    if unknown := given.keys() - Task.__annotations__.keys():
        raise UsageError(f"{name} has `{min(unknown)}`; the fields are {', '.join(Task.__annotations__)}")
    if "description" not in given:
        raise UsageError(f"{name} needs a `description`")
    for field in ("description", "agent", "file_path", "command"):
        if not isinstance(given.get(field, ""), str) or "\0" in given.get(field, ""):
            raise UsageError(f"the `{field}` of {name} must be text")
    for field, kind, kinds in (("depends_on", int, "task ids"), ("remove", str, "names")):
        values = given.get(field, [])
        if not isinstance(values, list) or any(type(value) is not kind for value in values):
            raise UsageError(f"the `{field}` of {name} must be a list of {kinds}")
        given[field] = tuple(values)
    if given.get("agent", AGENTS[0]) not in AGENTS:
        raise UsageError(f"the `agent` of {name} must be one of {', '.join(AGENTS)}")
    if "command" in given and given.get("agent", "command") != "command":
        raise UsageError(f"{name} has a `command`, which the {given['agent']} agent cannot run")
    if "file_path" in given:
        given["file_path"] = playground.normalise(given["file_path"])
    return Task(**given)


def prerequisites(tasks: list[Task]) -> dict[int, set[int]]:
    """For each task, every task that it waits for, directly or not."""
    direct = {
        task.id: {*task.depends_on}
        | {
            earlier.id
            for earlier in tasks[:index]
            if task.is_command
            or earlier.is_command
            or (task.file_path and earlier.file_path == task.file_path)
        }
        for index, task in enumerate(tasks)
    }
    closure: dict[int, set[int]] = {}
    try:
        for task_id in TopologicalSorter(direct).static_order():
            closure[task_id] = set()
            for other in sorted(direct[task_id], key=lambda other: -len(closure[other])):
                if other not in closure[task_id]:
                    closure[task_id] |= {other, *closure[other]}
    except CycleError as error:
        cycle = " → ".join(map(str, error.args[1]))
        raise UsageError(f"its tasks wait for each other in a cycle ({cycle})") from None
    return closure
