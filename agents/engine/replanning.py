"""When repair stalls, plan once more from the failure. The second plan's work stays only if it does better."""

from dataclasses import replace

from ..errors import PromptTooLong, UnusableReply
from ..events import Planned
from ..roles.mentions import existing_mentions
from ..roles.plan import Task
from ..workspace.history import net_changes
from ..workspace.tree import walk
from . import blame, briefing
from .checks.checker import Checker
from .checks.result import Check
from .localising import Suspect
from .planning import ask_planner, route, task_on
from .session import Session


def plan_again(
    session: Session, checker: Checker, tasks: list[Task], checks: list[Check]
) -> list[Task] | None:
    """All tasks, old and new; or None where a second plan is not allowed, or none could be made."""
    if (
        session.journal.header.get("plan")
        or session.journal.last("replanned")
        or session.settings.attempts == 1
    ):
        return None
    files = walk(session.playground.root).visible_files()
    further = _further_tasks(session, checker, files, tasks, checks)
    if not further:
        return None
    if _gained_nothing(session, checker, files, checks):
        session.restore(session.changes(), "These changes did not help, so they were taken back")
        checks = checker.check()
    offset = max(task.id for task in tasks)
    further = [
        replace(t, id=t.id + offset, depends_on=tuple(other + offset for other in t.depends_on))
        for t in further
    ]
    tasks = [*tasks, *route(session, further, files)]
    with session.history.store.transaction():
        mark = len(session.history.steps(session.run_id))
        session.record("replanned", {"merit": blame.merit(checks), "mark": mark, "after_task": offset})
        session.emit(Planned(tasks=[task.as_dict() for task in tasks]))
    return tasks


def _further_tasks(
    session: Session, checker: Checker, files: list[str], tasks: list[Task], checks: list[Check]
) -> list[Task]:
    if session.model.connection.is_small:
        suspects = (session.journal.last("suspects") or {}).get("suspects", [])
        return [task_on(Suspect(*suspect), session.objective) for suspect in suspects[1:2]]
    session.inform("Repair has stalled, so the planner gets the failure.")
    tried = ", ".join(dict.fromkeys(task.file_path for task in tasks if task.file_path)) or "the commands"
    session.add_finding(
        f"After several tries at {tried}, this still fails:\n{blame.failure_report(blame.failures(checks))}"
    )
    background = [
        "Plan only what is still needed. The cause may lie in another file.",
        briefing.file_list(files, (), 40),
    ]
    try:
        return ask_planner(session, checker, "the second plan", background, files, [], may_look=True)
    except (UnusableReply, PromptTooLong):
        return []


def _gained_nothing(session: Session, checker: Checker, files: list[str], checks: list[Check]) -> bool:
    """Edits to files that were only suspected, and made nothing pass, would just be in the way."""
    named = existing_mentions(session.objective, files)
    only_guesses = all(change.old and change.new and change.path not in named for change in session.changes())
    return only_guesses and not any(
        check.standing == "evidence" and check.outcome == "passed" for check in checks
    )


def keep_the_better(session: Session, checker: Checker, checks: list[Check]) -> list[Check]:
    replanned = session.journal.last("replanned")
    if replanned is None or not blame.failures(checks) or blame.merit(checks) > tuple(replanned["merit"]):
        return checks
    since = net_changes(change for _, change in session.history.steps(session.run_id)[replanned["mark"] :])
    return (
        checker.check()
        if session.restore(since, "The second plan did no better, so its changes were taken back")
        else checks
    )
