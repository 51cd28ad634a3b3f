"""When repair stalls, plan once more from the failure. The second plan's work stays only if it does better."""

from dataclasses import replace

from ..errors import PromptTooLong, UnusableReply
from ..events import Planned
from ..roles.mentions import existing_mentions
from ..roles.plan import Task
from ..workspace.diffs import change_diff
from ..workspace.history import net_changes
from ..workspace.text import clip
from . import blame, briefing
from .checks.checker import Checker
from .checks.result import Check
from .localising import Suspect
from .planning import MOST_LISTED_FILES, ask_planner, route, task_on
from .session import Session


def may_plan_again(session: Session) -> bool:
    journal = session.journal
    if journal.header.get("plan") or journal.last("replanned") or session.settings.attempts == 1:
        return False
    return not session.model.connection.is_small or _next_suspect(session) is not None


def _next_suspect(session: Session) -> Suspect | None:
    suspects = (session.journal.last("suspects") or {}).get("suspects", [])
    return Suspect(*suspects[1]) if len(suspects) > 1 else None


def plan_again(session: Session, checker: Checker, tasks: list[Task], checks: list[Check]) -> list[Task]:
    """All tasks, old and new."""
    files = session.list_again().visible_files()
    finding = f"After several tries, this still fails:\n{blame.failure_report(blame.failures(checks))}"
    if _gained_nothing(session, files, checks):
        tried = "".join(change_diff(session.history.snapshots, change) for change in session.changes())
        if session.restore(session.changes(), "These changes did not help, so they were taken back"):
            finding += f"\nThis was tried and has been taken back; plan it again if it is needed:\n{clip(tried, 1200)}"
            checks = checker.check()
    suspect = _next_suspect(session)
    further = (
        [task_on(suspect, session.objective)] if suspect else _ask_again(session, checker, files, finding)
    )
    offset = max((task.id for task in tasks), default=0)
    tasks = [*tasks, *route(session, [_renumbered(task, offset) for task in further], files)]
    merit, mark = blame.merit(checks), len(session.history.steps(session.run_id))
    with session.history.store.transaction():
        session.record("replanned", {"merit": merit, "mark": mark, "after_task": offset})
        session.emit(Planned(tasks=[task.as_dict() for task in tasks]))
    return tasks


def _renumbered(task: Task, offset: int) -> Task:
    return replace(task, id=task.id + offset, depends_on=tuple(other + offset for other in task.depends_on))


def _ask_again(session: Session, checker: Checker, files: list[str], finding: str) -> list[Task]:
    session.inform("Repair has stalled, so the planner gets the failure.")
    session.add_finding(finding)
    advice = "Plan only what is still needed. The cause may lie in another file."
    background = [advice, briefing.file_list(files, (), MOST_LISTED_FILES)]
    try:
        return ask_planner(session, checker, "the second plan", background, files, [], may_look=True)
    except (UnusableReply, PromptTooLong):
        return []


def _gained_nothing(session: Session, files: list[str], checks: list[Check]) -> bool:
    """Edits to files that were only suspected, and made nothing pass, would just be in the way."""
    named = existing_mentions(session.objective, files)
    only_guesses = all(change.old and change.new and change.path not in named for change in session.changes())
    return only_guesses and not any(
        check.standing == "evidence" and check.outcome == "passed" for check in checks
    )


def keep_the_better(session: Session, checker: Checker, checks: list[Check]) -> list[Check]:
    replanned = session.journal.last("replanned")
    if replanned is None or blame.merit(checks) > tuple(replanned["merit"]):
        return checks
    since = net_changes(change for _, change in session.history.steps(session.run_id)[replanned["mark"] :])
    was_restored = session.restore(since, "The second plan did no better, so its changes were taken back")
    return checker.check() if was_restored else checks
