"""Opens a run, new or resumed, and sees that it ends with a `finished` event however it goes."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..errors import BabycoderError, StorageError, UsageError
from ..events import Finished, Listener, Started, Warned
from ..llm import catalogue
from ..llm.budget import Budget
from ..llm.connection import Connection, Served, model_name, model_price, require_model, with_served_model
from ..llm.model import Model
from ..memory.recall import Memory
from ..redaction import Redactor
from ..roles.plan import read_plan_file
from ..sandbox.backends import BACKENDS
from ..sandbox.process import Tether
from ..settings import Settings, load_settings
from ..userfiles import checked_objective
from ..workspace.history import History
from ..workspace.journal import Journal, find_journal
from ..workspace.paths import Playground
from ..workspace.store import Store
from . import resuming
from .operator import Operator
from .past import open_history
from .session import Session
from .shell import Shell
from .steps import take_steps
from .verdict import Verdict, verdict_on


@dataclass(frozen=True)
class Host:
    """What a larger program, such as a server or a conversation, gives the runs that it starts."""

    served: Callable[[], Served] | None = None
    budget: Budget | None = None
    run_id: str | None = None
    facts: Sequence[str] | None = None
    """What is remembered, where that was read on another machine."""
    findings: Sequence[str] = ()
    """Such as a review's. Every agent is told them, but an example in them is no evidence."""
    examples_from: str | None = None
    """The user's own words, where a model worded the objective."""
    is_shared: bool = False


class Errand(NamedTuple):
    """Work with a run's lock, sandbox and snapshots, but no plan and no model."""

    title: str
    work: Callable[[Session], Verdict]
    is_journalled: bool


@dataclass
class Lifecycle:
    """`start` and `resume` return the `finished` event. What ended the run early is left in `cause`."""

    listener: Listener
    operator: Operator | None = None
    host: Host = field(default_factory=Host)
    cause: BaseException | None = None
    _session: Session | None = None
    _cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    _began: float = field(default_factory=time.monotonic)

    def start(self, objective: Callable[[Settings], str], options: Mapping[str, Any]) -> Finished:
        return self._conduct(lambda: self._start(objective, options))

    def resume(self, run_id: str | None, options: Mapping[str, Any], force: bool = False) -> Finished:
        return self._conduct(lambda: self._resume(run_id, options, force))

    def attend(self, errand: Errand, settings: Settings) -> Finished:
        return self._conduct(lambda: self._attend(errand, settings))

    def _conduct(self, work: Callable[[], Verdict | Finished]) -> Finished:
        with self._cleanup:
            try:
                ending = work()
            except (BabycoderError, KeyboardInterrupt, OSError) as cause:
                self.cause = StorageError.caused_by(cause, "go on") if isinstance(cause, OSError) else cause
                ending = verdict_on(self.cause, has_begun=self._session is not None)
            except Exception as bug:
                self._finish(Verdict("error", f"A fault in babycoder ended the run: {bug!r}.", 2))
                raise
            if isinstance(ending, Finished):
                self.listener(ending)
                return ending
            return self._finish(ending)

    def _finish(self, verdict: Verdict) -> Finished:
        details: dict[str, Any] = {**verdict._asdict(), "seconds": round(time.monotonic() - self._began, 2)}
        if session := self._session:
            session.model.budget.cancel()
            details |= {"reason": session.redactor.text(verdict.reason), "usage": session.model.budget.spent}
            details["run_id"] = session.run_id or None
            with contextlib.suppress(StorageError):
                details["files"] = session.history.changed_files(session.run_id)
                session.record("finished", Finished(**details).as_dict())
        finished = Finished(**details)
        self.listener(finished)
        return finished

    def _start(self, read_objective: Callable[[Settings], str], options: Mapping[str, Any]) -> Verdict:
        settings = load_settings(options)
        redactor = Redactor(settings.secrets)
        objective = redactor.text(checked_objective(read_objective(settings)))
        playground = Playground.at(settings.playground)
        tasks = read_plan_file(settings.plan, playground) if settings.plan else None
        self._check_usage(settings)
        plan = {"tasks": [task.as_dict() for task in tasks]} if tasks else None
        facts, notes = self.host.facts, list(settings.notes)
        if facts is None:
            with contextlib.closing(Memory(settings, notes.append)) as memory:
                facts = memory.facts(settings.user)
        header = {
            "objective": objective,
            "plan": plan,
            "facts": facts,
            "examples_from": self.host.examples_from,
        }
        settings = replace(with_served_model(settings), notes=tuple(notes))
        session = self._open(settings, redactor, header, is_journalled=not settings.plan_only)
        for finding in self.host.findings:
            session.add_finding(finding)
        return take_steps(session)

    def _attend(self, errand: Errand, settings: Settings) -> Verdict:
        header = {"objective": errand.title, "plan": None, "errand": True}
        return errand.work(self._open(settings, Redactor(settings.secrets), header, errand.is_journalled))

    def _resume(self, run_id: str | None, options: Mapping[str, Any], force: bool) -> Verdict | Finished:
        present = load_settings(options)
        playground = Playground.at(present.playground)
        history, lock = self._cleanup.enter_context(open_history(present, playground, must_exist=True))
        journal = find_journal(history.store, run_id, undos=False)
        if (ending := journal.ending()) and ending["status"] not in ("stopped", "error"):
            self.listener(Warned(message=f"Run {journal.run_id} had already finished.", level="info"))
            return Finished.of(ending)
        if journal.is_errand:
            raise UsageError(
                f"Run {journal.run_id} was one command from a conversation. It can be undone, but not resumed."
            )
        settings = with_served_model(resuming.resumed_settings(journal, present, options))
        self._check_usage(settings)
        budget = Budget(
            settings,
            model_price(settings),
            *resuming.spending(journal, model_price(settings)),
            self.host.budget,
        )
        redactor = Redactor(settings.secrets)
        shell = Shell(settings, playground, redactor)
        shell.tether = Tether(history.stamp, lock)
        session = Session(
            settings,
            journal.header["objective"],
            playground,
            history,
            journal,
            redactor,
            self.listener,
            self.operator,
        )
        resuming.refuse_if_edited(session, force)
        session.record("options", resuming.kept_options(settings))
        self._begin(session, shell, budget, resumed=True)
        resuming.roll_back_unfinished(session)
        return take_steps(session)

    def _check_usage(self, settings: Settings) -> None:
        if settings.check and settings.no_check:
            raise UsageError("--check and --no-check contradict each other. Give one of them.")
        if settings.feedback and self.operator is None:
            raise UsageError(
                "--feedback needs someone to ask. Use it on the command line, with input attached."
            )
        require_model(settings)

    def _open(
        self, settings: Settings, redactor: Redactor, header: dict[str, Any], is_journalled: bool
    ) -> Session:
        playground = Playground.at(settings.playground)
        budget = Budget(settings, model_price(settings), within=self.host.budget)
        shell = Shell(settings, playground, redactor)
        if settings.plan_only:
            store = Store(playground.state_folder(settings.home))
            self._cleanup.callback(store.close)
            history = History(playground, store)
        else:
            history, lock = self._cleanup.enter_context(open_history(settings, playground))
            shell.tether = Tether(history.stamp, lock)
        header = redactor.data(
            {**header, "playground": str(playground.root), **resuming.kept_options(settings)}
        )
        journal = (
            Journal.begin(history.store, header, self.host.run_id)
            if is_journalled
            else Journal(history.store, "", time.time(), header)
        )
        session = Session(
            settings,
            header["objective"],
            playground,
            history,
            journal,
            redactor,
            self.listener,
            self.operator,
            self.host.is_shared,
        )
        self._begin(session, shell, budget, resumed=False)
        return session

    def _begin(self, session: Session, shell: Shell, budget: Budget, resumed: bool) -> None:
        settings = session.settings
        connection = Connection(settings, session.emit, self.host.served)
        self._cleanup.callback(connection.close)
        session.shell, shell.budget, shell.warn = shell, budget, session.warn
        session.model = Model(
            connection, budget, session.redactor, session.emit, session.record, session.journal.all("reply")
        )
        self._session = session
        shell.learn_secrets(session.tree)
        session.emit(
            Started(
                run_id=session.run_id or None,
                objective=session.objective,
                playground=str(session.playground.root),
                model=model_name(settings),
                sandbox=shell.backend,
                budget=budget.describe(),
                resumed=resumed,
            )
        )
        open_network = [gap for gap in BACKENDS[shell.backend].gaps() if "network" in gap]
        for note in (
            *settings.notes,
            *open_network,
            catalogue.cost_warning(model_name(settings), budget.price),
        ):
            if note:
                session.warn(note)
