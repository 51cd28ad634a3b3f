"""Gathers what an agent is told about the playground."""

import contextlib
import platform
import re
from collections.abc import Collection

from ..errors import UsageError
from ..llm.replies import fenced
from ..memory.recall import listed_facts
from ..roles.imports import module_name
from ..roles.mentions import existing_mentions, is_test_file
from ..roles.plan import Task
from ..workspace.history import net_changes
from ..workspace.languages import is_python, language_of, suffix_of
from ..workspace.outline import signatures
from ..workspace.paths import is_secret
from ..workspace.text import TextFile, clip
from .session import Session

_MOST_PACKAGES = 30
_MOST_NEIGHBOURS = 8
_NEIGHBOUR_CHARACTERS = 1600


def read_text(session: Session, path: str) -> str | None:
    with contextlib.suppress(UsageError):
        if not is_secret(session.playground.normalise(path)):
            return TextFile.read(session.playground.locate(path)).plain
    return None


def machine(session: Session) -> str:
    shell = session.shell
    packages = shell.python.packages()
    listed = ", ".join(packages[:_MOST_PACKAGES]) + (", …" if len(packages) > _MOST_PACKAGES else "")
    return (
        f"OS: {platform.system()}. Network: {'off' if shell.is_offline else 'on'}. "
        f"Python packages: {listed or 'the standard library only'}."
    )


def file_list(files: list[str], first: Collection[str], most: int) -> str:
    if not files:
        return "Files: none yet"
    ordered = list(dict.fromkeys([*first, *sorted(files, key=lambda path: (path.count("/"), path))]))
    return f"Files: {', '.join(ordered[:most])}" + (
        f" and {len(ordered) - most:,} more" if len(ordered) > most else ""
    )


def house_rules(session: Session) -> str:
    """What is remembered, then AGENTS.md, in at most about a sixth of the prompt."""
    room = min(session.model.prompt_room // 2, 12_000)
    facts = listed_facts(session.journal.header.get("facts", ()), room // 2)
    text = f"{facts}\n{(read_text(session, 'AGENTS.md') or '').strip()}".strip()
    return f"Follow the project's rules:\n{text[:room]}" if text else ""


def how_arguments_arrive(path: str, objective: str) -> str:
    """Small models take a program's own name for its first argument, in sample after sample."""
    source = {".py": "sys.argv[1:]", ".js": "process.argv.slice(2)"}.get(suffix_of(path))
    is_given_arguments = re.search(rf"\$ .*{re.escape(path)} +[^\s|<>]", objective)
    return f"The command-line arguments are the strings in {source}." if source and is_given_arguments else ""


def neighbours(session: Session, task: Task, prerequisites: list[Task], files: list[str]) -> dict[str, str]:
    """The files that the task builds on, as its prerequisites left them: never with a sibling's work."""
    waited_for = {f"task {other.id}" for other in prerequisites}
    steps = session.history.steps(session.run_id)
    theirs = net_changes(
        change
        for owner, change in steps
        if owner.startswith("task ") and owner.partition(",")[0] not in waited_for
    )
    before_siblings = {change.path: change.old for change in theirs}
    direct = [other.file_path for other in prerequisites if other.id in task.depends_on]
    named = existing_mentions(f"{task.description}\n{session.objective}", files)
    # A failing test is already among the findings.
    named = [
        path for path in named if not any(finding.startswith(f"{path}::") for finding in session.findings)
    ]
    found: dict[str, str] = {}
    for path in dict.fromkeys([*direct, *named, *(other.file_path for other in prerequisites)]):
        if (
            not path
            or path == task.file_path
            or len(found) == _MOST_NEIGHBOURS
            or (text := read_text(session, path)) is None
        ):
            continue
        if path not in before_siblings:
            found[path] = text
        elif version := before_siblings[path]:
            found[path] = session.history.snapshots.content(version).decode("utf-8-sig", "replace")
    return found


def describe(path: str, text: str) -> str:
    if is_test_file(path) or not language_of(path) or not (offered := signatures(path, text)):
        return f"{path} holds:\n{fenced(clip(text, _NEIGHBOUR_CHARACTERS))}"
    usage = f"import from `{module_name(path)}`" if is_python(path) else "use it"
    return f"{path} exists; {usage}, do not repeat it:\n{fenced(clip(offered, _NEIGHBOUR_CHARACTERS))}"
