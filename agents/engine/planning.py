"""Steps 1 and 2: get a plan, and give each of its tasks an agent."""

from collections.abc import Iterator
from dataclasses import replace

from ..errors import UnusableReply
from ..events import Planned
from ..roles.audit import plan_from_objective
from ..roles.mentions import existing_mentions, requested_files
from ..roles.plan import Task, parse_plan
from ..roles.planner import propose_plan
from ..roles.prompting import Brief, clip
from ..roles.router import route_by_model, route_by_rule
from ..workspace.journal import all_journals
from ..workspace.tree import walk
from . import briefing
from .session import Session

_ASKS = 3
_MOST_LISTED_FILES = 40


def attempts(subject: str, first: int = 1, last: int = _ASKS) -> Iterator[str]:
    return (f"{subject}, attempt {number}" for number in range(first, last + 1))


def make_plan(session: Session) -> list[Task]:
    """The journalled plan of a resumed run, else the user's own, else the planner's."""
    if planned := session.journal.last("planned"):
        tasks = parse_plan(planned, session.playground)
    else:
        files = walk(session.playground.root).visible_files()
        given = session.journal.header.get("plan")
        tasks = parse_plan(given, session.playground) if given else _ask_planner(session, files)
        tasks = route(session, tasks, files)
    session.emit(Planned(tasks=[task.as_dict() for task in tasks]))
    return tasks


def route(session: Session, tasks: list[Task], files: list[str]) -> list[Task]:
    routed: list[Task] = []
    for task in tasks:
        decided = route_by_rule(task, session.playground, files)
        if decided is None:
            brief = Brief(session.objective, [briefing.file_list(files, (), _MOST_LISTED_FILES)])
            labels = attempts(f"routing task {task.id}")
            decided = route_by_model(session.model, brief, labels, session.drop, task, session.playground)
        if decided.agent == "writer" and any(other.file_path == decided.file_path for other in routed):
            decided = replace(decided, agent="refactor")
        routed.append(decided)
    return routed


def previous_objective(session: Session, files: list[str]) -> str | None:
    """The objective of the last run whose work is still there, if this one is an edited form of it."""
    journals = [
        journal for journal in all_journals(session.history.store) if journal.run_id != session.run_id
    ]
    for journal in reversed(journals):
        changes = [change for change in session.history.changes(journal.run_id) if not change.is_folder]
        if not journal.undoes and any(
            change.path in files and session.history.snapshots.version(change.path) != change.old
            for change in changes
        ):
            return str(journal.header["objective"])
    return None


def _ask_planner(session: Session, files: list[str]) -> list[Task]:
    objective = session.objective
    session.model.require_room(session.model.count(objective))
    required = requested_files(objective, files)
    background = [
        briefing.machine(session),
        briefing.file_list(files, existing_mentions(objective, files), _MOST_LISTED_FILES),
    ]
    previous = previous_objective(session, files)
    if previous and previous != objective:
        background.insert(
            0, f"The files already do this earlier objective. Plan only what differs:\n{clip(previous, 4000)}"
        )
        unchanged = {line.strip() for line in previous.split("\n")}
        edited = "\n".join(line for line in objective.split("\n") if line.strip() not in unchanged)
        required = [
            path
            for path in required
            if path not in files
            or path not in requested_files(previous, files)
            or (path in edited and len(existing_mentions(edited, files)) == 1)
        ]
    # Measured: where the objective names its files, a small model's plan only adds files that nobody asked for.
    if session.model.connection.is_small and (
        tasks := plan_from_objective(objective, session.playground, files, required)
    ):
        return tasks
    brief = Brief(objective, [*background, briefing.house_rules(session)])
    try:
        answer = propose_plan(
            session.model, brief, attempts("the plan"), session.drop, session.playground, files, required
        )
    except UnusableReply as problem:
        raise UnusableReply(
            f"The model gave no usable plan in {_ASKS} tries: {problem}. Try --plan, or another model."
        ) from None
    return [task for task in answer if isinstance(task, Task)]
