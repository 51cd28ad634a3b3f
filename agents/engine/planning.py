"""Steps 1 and 2: get a plan, and give each of its tasks an agent."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from ..errors import UnusableReply
from ..events import Planned
from ..roles.mentions import (
    asks_for_passing_tests,
    existing_mentions,
    in_brief,
    is_about_existing_code,
    requested_files,
    what_it_says_of,
)
from ..roles.plan import Task, parse_plan
from ..roles.planner import Look, propose_plan
from ..roles.prompting import Brief
from ..roles.router import route_by_model, route_by_rule
from ..roles.rule_planner import plan_by_rule
from ..workspace.journal import Journal, all_journals
from ..workspace.text import clip
from . import briefing
from .checks.checker import Checker
from .localising import Suspect
from .renaming import find_rename, subject_of
from .session import Session
from .survey import look, survey

_ASKS = 3
_LOOKING_ROUNDS, _LOOKS_IN_A_ROUND = 3, 4
MOST_LISTED_FILES = 40


def attempts(subject: str, first: int = 1, last: int = _ASKS) -> Iterator[str]:
    return (f"{subject}, attempt {number}" for number in range(first, last + 1))


def make_plan(session: Session, checker: Checker) -> list[Task]:
    """The journalled plan of a resumed run, else the user's own, else the planner's."""
    if planned := session.journal.last("planned"):
        tasks = parse_plan(planned, session.playground) if planned["tasks"] else []
    else:
        files = session.tree.visible_files()
        given = session.journal.header.get("plan")
        tasks = parse_plan(given, session.playground) if given else _first_plan(session, checker, files)
        tasks = route(session, tasks, files)
    session.emit(Planned(tasks=[task.as_dict() for task in tasks]))
    return tasks


def route(session: Session, tasks: list[Task], files: list[str]) -> list[Task]:
    routed: list[Task] = []
    for task in tasks:
        decided = route_by_rule(task, session.playground, files)
        if decided is None:
            brief = Brief(session.objective, [briefing.file_list(files, (), MOST_LISTED_FILES)])
            labels = attempts(f"routing task {task.id}")
            decided = route_by_model(session.model, brief, labels, session.drop, task, session.playground)
        if decided.agent == "writer" and any(other.file_path == decided.file_path for other in routed):
            decided = replace(decided, agent="refactor")
        routed.append(decided)
    return routed


def _previous_run(session: Session, files: list[str]) -> Journal | None:
    """The last run whose work is still there."""
    history, present = session.history, set(files)
    for journal in reversed(all_journals(history.store)):
        is_other_run = not (journal.undoes or journal.is_errand or journal.run_id == session.run_id)
        changes = history.changes(journal.run_id) if is_other_run else []
        if any(
            change.path in present and history.snapshots.version(change.path) != change.old
            for change in changes
        ):
            return journal
    return None


def _is_done_already(session: Session, previous: Journal) -> bool:
    history = session.history
    is_same = (
        previous.header["objective"] == session.objective
        and tuple(previous.header["options"]["check"]) == session.settings.check
    )
    was_verified = (previous.ending() or {}).get("status") == "verified"
    return is_same and was_verified and not history.edited_since(history.changes(previous.run_id))


def _first_plan(session: Session, checker: Checker, files: list[str]) -> list[Task]:
    objective = session.objective
    earlier = _previous_run(session, files)
    if earlier and not session.findings and _is_done_already(session, earlier):
        session.inform(f"Run {earlier.run_id} already did this objective, so it is only checked again.")
        return []
    rename = find_rename(objective)
    if rename and rename.is_all and (subject := subject_of(session, rename)):
        return [Task(1, f"Rename {rename.old} to {rename.new}", file_path=subject.path)]
    session.model.require_room(session.model.count(objective))
    required = requested_files(objective, files)
    found = survey(session, checker, files, required)
    listing = briefing.file_list(files, existing_mentions(objective, files), MOST_LISTED_FILES)
    background = [briefing.machine(session), found.outline, listing]
    if earlier and (previous := earlier.header["objective"]) != objective:
        background.insert(
            0, f"The files already do this earlier objective. Plan only what differs:\n{clip(previous, 4000)}"
        )
        required = [
            path for path in required if path not in files or _is_asked_anew(path, objective, previous, files)
        ]
    # Measured: a small model's plan names files that nobody asked for, so the facts plan wherever they can.
    if session.model.connection.is_small:
        if tasks := plan_by_rule(objective, session.playground, files, required):
            return tasks
        if found.suspects and is_about_existing_code(objective):
            session.record("suspects", {"suspects": found.suspects[:5]})
            return [task_on(found.suspects[0], objective)]
    may_look = not found.knows_where and not session.model.connection.is_small
    try:
        return ask_planner(session, checker, "the plan", background, files, required, may_look)
    except UnusableReply as problem:
        raise UnusableReply(
            f"The model gave no usable plan in {_ASKS} tries: {problem}. Try --plan, or another model."
        ) from None


def _is_asked_anew(path: str, objective: str, previous: str, files: list[str]) -> bool:
    named = requested_files(f"{previous}\n\n{objective}", files)
    return what_it_says_of(objective, path, named) != what_it_says_of(
        previous, path, named
    ) or path not in requested_files(previous, files)


def task_on(suspect: Suspect, objective: str) -> Task:
    verb = (
        "find and fix the bug in"
        if asks_for_passing_tests(objective) or "test" in objective
        else "make the change in"
    )
    return Task(
        1, f"{verb} `{suspect.name}`" if suspect.name else in_brief(objective), file_path=suspect.path
    )


def ask_planner(
    session: Session,
    checker: Checker,
    subject: str,
    background: list[str],
    files: list[str],
    required: list[str],
    may_look: bool,
) -> list[Task]:
    for round_number in count():
        brief = Brief(
            session.objective, [*background, *reversed(session.findings), briefing.house_rules(session)]
        )
        labels = attempts(f"{subject} after look {round_number}" if round_number else subject)
        offer = may_look and round_number < _LOOKING_ROUNDS
        answer = propose_plan(
            session.model, brief, labels, session.drop, session.playground, files, required, offer
        )
        looks = [item for item in answer if isinstance(item, Look)]
        if not looks:
            break
        for asked in looks[:_LOOKS_IN_A_ROUND]:
            look(session, checker, files, asked)
    return [item for item in answer if isinstance(item, Task)]
