"""The path of a run."""

from . import blame
from .checks.checker import Checker
from .improve import Improvement
from .planning import make_plan
from .schedule import Schedule
from .self_testing import needs_tests, weigh_tests, write_tests
from .session import Session
from .verdict import Verdict, judge


def take_steps(session: Session) -> Verdict:
    checker = Checker(session)
    tasks = make_plan(session)  # 1, 2: plan and route
    if session.settings.plan_only:
        return Verdict("unchecked", "Planned only; nothing was changed.", 0)
    checker.note_baseline()

    schedule = Schedule(session, tasks)
    schedule.run()  # 3, 4: propose and gate

    checks = checker.check()  # 5: check
    if all(outcome.state != "failed" for outcome in schedule.outcomes.values()):
        if blame.failures(checks):
            checks = Improvement(session, schedule, checker, checks).run()  # 6: improve
        if needs_tests(session, checks) and (tests := write_tests(session)):
            checks = weigh_tests(session, checker, checker.check(), tests)

    return judge(session.settings, schedule.outcomes, checks, bool(session.changes()))  # 7: verdict
