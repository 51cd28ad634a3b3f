"""With no other evidence, the tester agent writes tests. They can raise a verdict, but never change code."""

from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from ..errors import EditError, PathError, PromptTooLong, UnusableReply
from ..roles.mentions import is_test_file
from ..roles.prompting import Brief, ask_until_usable
from ..roles.proposal import Proposal, read_if_present
from ..roles.tester import tester_question
from ..workspace.languages import is_python
from ..workspace.outline import signatures
from . import blame, briefing
from .checks.authorship import TESTER
from .checks.checker import Checker
from .checks.result import Check
from .checks.suites import run_python_tests
from .planning import attempts
from .schedule import write_if_current
from .session import Session

_MOST_FILES_TESTED = 4


def needs_tests(session: Session, checks: list[Check]) -> bool:
    has_evidence = any(
        check.standing in ("evidence", "own") and check.outcome == "passed" for check in checks
    )
    cannot_run = any(check.outcome == "could_not_run" and check.kind == "import" for check in checks)
    return not (session.settings.no_check or has_evidence or cannot_run or blame.failures(checks))


def write_tests(session: Session) -> str | None:
    """Return the path of the new tests, or None if there is nothing to test or no usable reply."""
    if written := [c.path for c in session.history.changes(session.run_id, [TESTER]) if not c.is_folder]:
        return written[0]
    changed = [
        change.path
        for change in session.changes()
        if is_python(change.path) and not is_test_file(change.path)
    ]
    texts = {path: briefing.read_text(session, path) or "" for path in changed}
    sources = dict(
        [(p, text) for p, text in texts.items() if _has_something_to_call(p, text)][:_MOST_FILES_TESTED]
    )
    if not sources:
        return None
    path = _free_path(session, next(iter(sources)))
    brief = Brief(session.objective, [briefing.house_rules(session)])
    ask = partial(tester_question, session.model, path, sources)
    try:
        basis = read_if_present(session.playground, path)
        for round_number in range(1, 100):
            subject = "the tester" + (f", correction {round_number - 1}" if round_number > 1 else "")
            text = ask_until_usable(session.model, brief, attempts(subject, 1, 2), ask, session.drop)
            proposal = Proposal.of(path, basis, text, session.redactor)
            decision = session.review("Tests from the objective", proposal.diff, "diff")
            if decision.action != "correct":
                break
            brief = replace(brief, notes=[*brief.notes, f"The user adds: {decision.correction}"])
    except (UnusableReply, EditError, PathError, PromptTooLong) as problem:
        session.warn(f"The tester agent wrote no usable tests: {problem}.")
        return None
    if decision.action == "skip" or not write_if_current(session, proposal, TESTER, None):
        return None
    session.settle([TESTER])
    return path


def _has_something_to_call(path: str, text: str) -> bool:
    return any(
        line.lstrip().startswith(("def ", "class ", "@", "async ")) and "def main(" not in line
        for line in signatures(path, text).split("\n")
    )


def _free_path(session: Session, source: str) -> str:
    """A name that is unused, or holds only an earlier tester's work."""
    folder = "tests/" if (session.playground.root / "tests").is_dir() else ""
    stem = PurePosixPath(source.removesuffix("/__init__.py")).stem.replace("-", "_")
    for number in range(1, 1000):
        path = f"{folder}test_{stem}{'' if number == 1 else f'_{number}'}.py"
        if not session.playground.has_file(path) or (session.history.origin(path) or ("", ""))[1] == TESTER:
            break
    return path


def weigh_tests(session: Session, checker: Checker, checks: list[Check], path: str) -> list[Check]:
    """The tester's tests count only if all of them pass, and not all of them did before the work."""
    theirs = [check for check in checks if check.file == path]
    if not theirs or any(check.outcome != "passed" for check in theirs):
        return checks
    content = session.history.snapshots.content
    originals = {
        c.path: content(c.old) if c.old else None
        for c in session.changes()
        if c.path != path and not c.is_folder
    }
    with checker.site(originals) as site:
        if all(result.outcome == "passed" for result in run_python_tests(site, [path])):
            session.warn(
                f"The tests in {path} pass without this run's changes too, so they show nothing new."
            )
            return checks
    return [replace(check, standing="own") if check.file == path else check for check in checks]
