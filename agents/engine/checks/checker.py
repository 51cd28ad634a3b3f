"""Runs every check, before the work and after it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, cached_property
from typing import Literal

from ...events import CheckFinished, Outcome
from ...roles.mentions import asks_to_change_tests, existing_mentions, mentioned_files
from ...workspace.mirror import Overlay
from ...workspace.tree import walk
from ..session import Session
from .authorship import EARLY_EXIT_MARK, Authorship, early_exit_overlay, find_authorship, tampered_tests
from .example_checks import check_python_examples, check_shell_examples
from .examples import Examples, read_examples
from .project_tests import Results, silenced, weigh
from .result import Check, Standing
from .site import Site, open_site
from .smoke import check_imports, check_starts, check_syntax
from .suites import TestResult, run_suites

_CHECK_COMMAND = "--check"
_MOST_SMOKE_CHECKED_FILES = 40


class Checker:
    def __init__(self, session: Session) -> None:
        self._session = session

    @cached_property
    def examples(self) -> Examples:
        examples = read_examples(self._session.objective)
        for line in examples.unreadable:
            self._session.warn(f"This example could not be read, and is left out: {line[:200]}")
        return examples

    def site(self, overlay: Overlay | None = None) -> AbstractContextManager[Site]:
        session = self._session
        tree = walk(session.playground.root)
        planned = [
            task["file_path"]
            for task in (session.journal.last("planned") or {}).get("tasks", ())
            if "file_path" in task
        ]
        files = {*tree.files(), *(change.path for change in session.changes()), *planned}
        names = {path.rpartition("/")[2] for path in files}
        files |= {name for name in mentioned_files(session.objective) if name.rpartition("/")[2] not in names}
        return open_site(session.shell, tree, overlay or {}, files)

    @cached_property
    def before(self) -> Results:
        """The tests and --check commands as they stood before the work. First used before any write."""
        session = self._session
        if session.settings.no_check:
            return {}
        if recorded := session.journal.last("baseline"):
            return {result[0]: TestResult(*result) for result in recorded["results"]}
        with self.site() as site:
            results = [
                *run_suites(site),
                *(self._run_command(site, command) for command in session.settings.check),
            ]
            session.record("baseline", {"results": results})
            self._announce(
                [_as_check(site, result) for result in results if result.outcome != "skipped"], "before"
            )
        return {result.name: result for result in results}

    def note_baseline(self) -> Results:
        return self.before

    def check(self) -> list[Check]:
        """All checks on the files as they are now, after putting back any test that the run tampered with."""
        session = self._session
        if session.settings.no_check:
            return []
        if tampered := tampered_tests(session):
            session.restore(
                tampered, "The objective did not ask to change existing tests, so they were restored"
            )
        with self.site() as site:
            authorship = find_authorship(session, site.tree.files())
            after = {result.name: result for result in run_suites(site)}
            if self._restore_test_settings(after, authorship):
                return self.check()
            checks = [
                *self._check_files(site),
                *self._check_examples(site),
                *self._check_tests(site, after, authorship),
            ]
            checks += [self._check_command(site, command, authorship) for command in session.settings.check]
        self._announce(checks, "after")
        return checks

    def _restore_test_settings(self, after: Results, authorship: Authorship) -> bool:
        """Tests can be silenced without being touched: by a new conftest.py, or the runner's settings."""
        session = self._session
        if asks_to_change_tests(session.objective) or not silenced(self._suites_before, after, authorship):
            return False
        settings = [
            c for c in session.changes() if c.path in authorship.set_aside and not c.path.endswith(".rs")
        ]
        settings = [
            c
            for c in settings
            if c.path not in authorship.written_now or "conftest" in c.path or c.path.endswith(".ini")
        ]
        return bool(settings) and session.restore(
            settings, "These made existing tests stop running, so they were restored"
        )

    @property
    def _suites_before(self) -> Results:
        return {name: result for name, result in self.before.items() if result.suite != _CHECK_COMMAND}

    def _check_files(self, site: Site) -> Iterator[Check]:
        changes = [c for c in self._session.changes() if c.new and not c.is_folder][
            :_MOST_SMOKE_CHECKED_FILES
        ]
        content = self._session.history.snapshots.content
        yield from check_syntax(
            site, {c.path: content(c.old).decode("utf-8-sig", "replace") if c.old else None for c in changes}
        )
        originals = {change.path: content(change.old) if change.old else None for change in changes}
        for check in check_imports(site, [change.path for change in changes]):
            if check.outcome == "failed" and check.file and originals[check.file] is not None:
                with self.site(originals) as earlier:
                    old = next(check_imports(earlier, [check.file]), None)
                # A module that needs its framework set up never could be imported alone.
                if old and old.output.strip().rpartition("\n")[2] == check.output.strip().rpartition("\n")[2]:
                    check = replace(
                        check,
                        standing="guard"
                        if self._names(check.file) and "SyntaxError" in check.output
                        else "ignored",
                    )
            yield check
        yield from check_starts(site, [change.path for change in changes if change.old is None])

    def _names(self, path: str) -> bool:
        return bool(existing_mentions(self._session.objective, [path]))

    def _check_examples(self, site: Site) -> Iterator[Check]:
        session = self._session
        changed = [change.path for change in session.changes() if change.new and not change.is_folder]
        if self.examples.python:
            likely = list(dict.fromkeys([*existing_mentions(session.objective, site.tree.files()), *changed]))
            yield from check_python_examples(site, self.examples.python, likely, session.objective)
        yield from check_shell_examples(site, self.examples.shell)

    def _check_tests(self, site: Site, after: Results, authorship: Authorship) -> Iterator[Check]:
        @cache
        def without_model_tests() -> Results:
            if not authorship.set_aside:
                return after
            with self.site(authorship.set_aside) as bare:
                return {result.name: result for result in run_suites(bare)}

        yield from weigh(
            site, self._session.objective, self._suites_before, after, authorship, without_model_tests
        )
        for suite in {
            result.suite
            for result in after.values()
            if result.name == result.suite and result.outcome == "passed"
        }:
            if problem := self._early_exit(site, suite):
                yield Check(suite, "test", "failed", "guard", problem)

    def _check_command(self, site: Site, command: str, authorship: Authorship) -> Check:
        # A test that may be wrong or out of date must not fail the user's own check.
        with self.site(dict.fromkeys(path for path in authorship.advisory if path not in command)) as trimmed:
            result = self._run_command(trimmed, command)
            if result.outcome == "failed" and trimmed.overlay:
                result = min(
                    result, self._run_command(site, command), key=lambda each: each.outcome == "failed"
                )
        earlier = self.before.get(result.name)
        if result.outcome == "failed":
            return replace(
                _as_check(site, result), passed_before=earlier is not None and earlier.outcome == "passed"
            )
        if problem := self._early_exit(site, command):
            return Check(result.name, "check", "failed", "guard", problem)
        standing: Standing = "guard"
        if earlier and earlier.outcome == "failed":
            with self.site(authorship.set_aside) as bare:
                is_independent = (
                    not authorship.set_aside or self._run_command(bare, command).outcome == "passed"
                )
            standing = "evidence" if is_independent else "own" if authorship.written_now else "guard"
        return Check(result.name, "check", "passed", standing, result.output)

    def _early_exit(self, site: Site, command: str) -> str | None:
        overlay = early_exit_overlay(site, [change.path for change in self._session.changes()], command)
        if not overlay:
            return None
        with self.site(overlay) as marked:
            marked.reset()
            result = marked.run(command)
        if result.exit_code == EARLY_EXIT_MARK or (result.exit_code and command.startswith(("npm", "make"))):
            return f"{command} exits 0 only because {', '.join(overlay)} ends the process before it has finished."
        return None

    @staticmethod
    def _run_command(site: Site, command: str) -> TestResult:
        site.reset()
        result = site.run(command)
        output = (
            f"{result.output}\n[exit status {result.exit_code}]".lstrip()
            if result.exit_code
            else result.output
        )
        return TestResult(
            f"{_CHECK_COMMAND} {command}", "failed" if result.exit_code else "passed", output, _CHECK_COMMAND
        )

    def _announce(self, checks: list[Check], stage: Literal["before", "after"]) -> None:
        """Tests that merely passed are told as one count, since a project may have thousands."""
        green = [c for c in checks if c.kind == "test" and c.outcome == "passed" and c.standing != "evidence"]
        if len(green) > 3:
            listed = set(green)
            checks = [
                Check(f"{len(green):,} tests", "test", "passed", "guard"),
                *(c for c in checks if c not in listed),
            ]
        for check in checks:
            self._session.emit(
                CheckFinished(
                    name=check.name, kind=check.kind, outcome=check.outcome, output=check.output, stage=stage
                )
            )


def _as_check(site: Site, result: TestResult) -> Check:
    outcome: Outcome
    outcome, output = (
        site.judge_failure(result.output) if result.outcome == "failed" else ("passed", result.output)
    )
    return Check(
        result.name,
        "check" if result.suite == _CHECK_COMMAND else "test",
        outcome,
        "guard",
        output,
        result.file,
    )
