"""Runs every check, before the work and after it."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, cached_property
from typing import Literal

from ...events import CheckFinished
from ...roles.mentions import asks_to_change_tests, existing_mentions, mentioned_files
from ...workspace.mirror import Overlay
from ...workspace.snapshots import Change
from ..session import Session
from .authorship import Authorship, find_authorship, tampered_tests
from .check_commands import CHECK_COMMAND, as_check, early_exit, run_check_command, weigh_check_command
from .example_checks import check_python_examples, check_shell_examples
from .examples import Examples, read_examples
from .project_tests import Results, silenced, weigh
from .result import Check
from .site import Site, open_site
from .smoke import check_imports, check_starts, check_syntax
from .suites import TestResult, run_suites

_MOST_SMOKE_CHECKED_FILES = 40


class Checker:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._baseline: Results | None = None

    @cached_property
    def _examples(self) -> Examples:
        examples = read_examples(self._session.journal.header.get("examples_from") or self._session.objective)
        for line in examples.unreadable:
            self._session.warn(f"This example could not be read, and is left out: {line[:200]}")
        return examples

    def site(
        self, overlay: Overlay | None = None, *, is_current: bool = True
    ) -> AbstractContextManager[Site]:
        """Without `is_current`, the listing of the playground that the run began with will do."""
        session = self._session
        tree = session.list_again() if is_current else session.tree
        tasks = (session.journal.last("planned") or {}).get("tasks", ())
        files = {*tree.files(), *(change.path for change in session.changes())}
        files.update(task["file_path"] for task in tasks if "file_path" in task)
        names = {path.rpartition("/")[2] for path in files}
        files.update(
            name for name in mentioned_files(session.objective) if name.rpartition("/")[2] not in names
        )
        return open_site(session.shell, tree, overlay or {}, files)

    def baseline(self) -> Results:
        """The tests and --check commands as they stood before the work. First call it before any write."""
        session = self._session
        if self._baseline is None:
            recorded = session.journal.last("baseline")
            results = (
                [TestResult(*result) for result in recorded["results"]] if recorded else self._run_baseline()
            )
            self._baseline = {result.name: result for result in results}
        return self._baseline

    def _run_baseline(self) -> list[TestResult]:
        session = self._session
        if session.settings.no_check:
            return []
        with self.site(is_current=False) as site:
            results = self._run_tests_and_commands(site)
            session.record("baseline", {"results": results})
            self._announce(
                [as_check(site, result) for result in results if result.outcome != "skipped"], "before"
            )
        return results

    def check(self) -> list[Check]:
        """All checks on the files as they are now, after putting back any test that the run tampered with."""
        session = self._session
        if session.settings.no_check:
            return []
        session.restore(
            tampered_tests(session), "The objective did not ask to change these tests, so they were restored"
        )
        with self.site() as site:
            authorship = find_authorship(session, site.tree.files())
            after = {result.name: result for result in run_suites(site)}
            if self._restore_test_settings(after, authorship):
                return self.check()
            written = [change for change in session.changes() if change.new and not change.is_folder]
            changed = [change.path for change in written]
            checks = list(self._check_files(site, written[:_MOST_SMOKE_CHECKED_FILES]))
            checks += self._check_examples(site, changed)
            checks += self._check_tests(site, after, authorship, changed)
            for command in session.settings.check:
                checks.append(weigh_check_command(site, command, self.baseline(), authorship, changed))
        self._announce(checks, "after")
        return checks

    def as_it_stands(self, paths: list[str]) -> list[Check]:
        """Every test, --check and example, and the syntax of `paths`, with no work to weigh them against."""
        session = self._session
        with self.site() as site:
            doubtful = find_authorship(session, site.tree.files()).advisory
            checks = list(check_syntax(site, dict.fromkeys(paths)))
            for result in self._run_tests_and_commands(site):
                if result.outcome != "skipped":
                    check = as_check(site, result)
                    checks.append(replace(check, standing="advisory") if result.file in doubtful else check)
            checks += self._check_examples(site, paths)
        self._announce(checks, "after")
        return checks

    def _run_tests_and_commands(self, site: Site) -> list[TestResult]:
        return [
            *run_suites(site),
            *(run_check_command(site, command) for command in self._session.settings.check),
        ]

    @property
    def _tests_before(self) -> Results:
        return {name: result for name, result in self.baseline().items() if result.suite != CHECK_COMMAND}

    def _restore_test_settings(self, after: Results, authorship: Authorship) -> bool:
        """Tests can be silenced without being touched: by a new conftest.py, or the runner's settings."""
        session = self._session
        if asks_to_change_tests(session.objective) or not silenced(self._tests_before, after, authorship):
            return False
        tests = {path for path in authorship.written_now if not path.endswith(("conftest.py", ".ini"))}
        settings = {path for path in authorship.set_aside.keys() - tests if not path.endswith(".rs")}
        changes = [change for change in session.changes() if change.path in settings]
        return session.restore(changes, "These made existing tests stop running, so they were restored")

    def _check_files(self, site: Site, written: list[Change]) -> Iterator[Check]:
        content, objective = self._session.history.snapshots.content, self._session.objective
        originals = {change.path: content(change.old) if change.old else None for change in written}
        yield from check_syntax(site, originals)
        for check in check_imports(site, list(originals)):
            path = check.file or ""
            is_asked_for = existing_mentions(objective, [path]) and re.search(
                "(?i)error|crash|import", objective
            )
            if check.outcome == "failed" and originals[path] is not None and not is_asked_for:
                # A module that needs its framework set up never could be imported alone.
                old = next(check_imports(site.with_overlay(originals), [path]), None)
                if old and old.output.split()[-8:] == check.output.split()[-8:]:
                    check = replace(check, standing="ignored")
            yield check
        yield from check_starts(site, [change.path for change in written if change.old is None])

    def _check_examples(self, site: Site, changed: list[str]) -> Iterator[Check]:
        objective = self._session.objective
        if self._examples.python:
            likely = list(dict.fromkeys([*existing_mentions(objective, site.tree.files()), *changed]))
            yield from check_python_examples(site, self._examples.python, likely, objective)
        yield from check_shell_examples(site, self._examples.shell)

    def _check_tests(
        self, site: Site, after: Results, authorship: Authorship, changed: list[str]
    ) -> Iterator[Check]:
        @cache
        def without_model_tests() -> Results:
            bare = site.with_overlay(authorship.set_aside)
            return {result.name: result for result in run_suites(bare)} if bare.overlay else after

        yield from weigh(
            site, self._session.objective, self._tests_before, after, authorship, without_model_tests
        )
        for result in after.values():
            is_whole_suite = result.name == result.suite and result.outcome == "passed"
            if is_whole_suite and (problem := early_exit(site, result.suite, changed)):
                yield Check(result.suite, "test", "failed", "guard", problem)

    def _announce(self, checks: list[Check], stage: Literal["before", "after"]) -> None:
        """Tests that merely passed are told as one count, since a project may have thousands."""
        green = {c for c in checks if c.kind == "test" and c.outcome == "passed" and c.standing != "evidence"}
        if len(green) > 3:
            count = Check(f"{len(green):,} tests", "test", "passed", "guard")
            checks = [count, *(check for check in checks if check not in green)]
        for c in checks:
            self._session.emit(
                CheckFinished(name=c.name, kind=c.kind, outcome=c.outcome, output=c.output, stage=stage)
            )
