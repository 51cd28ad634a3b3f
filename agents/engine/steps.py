"""The path of a run."""

from ..roles.plan import Task
from . import blame
from .checks.checker import Checker
from .checks.result import Check
from .improve import Improvement
from .outcome import TaskOutcome
from .planning import make_plan
from .renaming import finish_rename
from .replanning import keep_the_better, may_plan_again, plan_again
from .schedule import Schedule
from .self_testing import needs_tests, weigh_tests, write_tests
from .session import Session
from .verdict import Verdict, judge


def take_steps(session: Session) -> Verdict:
    checker = Checker(session)
    tasks = make_plan(session, checker)  # 1, 2: plan and route
    if session.settings.plan_only:
        return Verdict("unchecked", "Planned only; nothing was changed.", 0)
    checker.baseline()

    outcomes, checks = _work(session, checker, tasks)
    if blame.failures(checks) and _none_failed(outcomes) and may_plan_again(session):
        outcomes, checks = _work(session, checker, plan_again(session, checker, tasks, checks))
    checks = keep_the_better(session, checker, checks)
    if _none_failed(outcomes) and needs_tests(session, checks) and (tests := write_tests(session)):
        checks = weigh_tests(session, checker, checker.check(), tests)

    return judge(session.settings, outcomes, checks, bool(session.changes()))  # 7: verdict


def _work(
    session: Session, checker: Checker, tasks: list[Task]
) -> tuple[dict[int, TaskOutcome], list[Check]]:
    schedule = Schedule(session, tasks)
    schedule.run()  # 3, 4: propose and gate
    finish_rename(session)
    checks = checker.check()  # 5: check
    if blame.failures(checks) and _none_failed(schedule.outcomes):
        checks = Improvement(session, schedule, checker, checks).run()  # 6: improve
    return schedule.outcomes, checks


def _none_failed(outcomes: dict[int, TaskOutcome]) -> bool:
    return all(outcome.state != "failed" for outcome in outcomes.values())
