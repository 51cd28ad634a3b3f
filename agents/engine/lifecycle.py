"""Opens a run, new or resumed, and sees that it ends with a `finished` event however it goes."""

import contextlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..errors import BabycoderError, Interrupted, Stopped, StorageError, UnusableReply, UsageError
from ..events import Finished, Listener, Started, Usage, Warned
from ..llm import catalogue
from ..llm.budget import Budget
from ..llm.connection import Connection, model_name, model_price
from ..llm.model import Model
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
from .verdict import Verdict


@dataclass
class Lifecycle:
    """`start` and `resume` return the `finished` event. What ended the run early is left in `cause`."""

    listener: Listener
    operator: Operator | None = None
    cause: BaseException | None = None
    _session: Session | None = None
    _cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    _began: float = field(default_factory=time.monotonic)

    def start(self, objective: Callable[[Settings], str], options: Mapping[str, Any]) -> Finished:
        return self._conduct(lambda: self._start(objective, options))

    def resume(self, run_id: str | None, options: Mapping[str, Any], force: bool = False) -> Finished:
        return self._conduct(lambda: self._resume(run_id, options, force))

    def _conduct(self, work: Callable[[], Verdict | Finished]) -> Finished:
        with self._cleanup:
            try:
                ending = work()
            except (BabycoderError, KeyboardInterrupt, OSError) as cause:
                self.cause = StorageError.caused_by(cause, "go on") if isinstance(cause, OSError) else cause
                ending = _verdict_on(self.cause, has_begun=self._session is not None)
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
            details["run_id"] = None if session.settings.plan_only else session.run_id
            with contextlib.suppress(StorageError):
                details["files"] = session.history.changed_files(session.run_id)
                session.record("finished", Finished(**details).as_dict())
        finished = Finished(**details)
        self.listener(finished)
        return finished

    def _start(self, read_objective: Callable[[Settings], str], options: Mapping[str, Any]) -> Verdict:
        settings = load_settings(options)
        redactor = Redactor(settings.keys)
        objective = redactor.text(checked_objective(read_objective(settings)))
        playground = Playground.at(settings.playground)
        tasks = read_plan_file(settings.plan, playground) if settings.plan else None
        self._check_usage(settings)
        budget = Budget(settings, model_price(settings), Usage(cost=0.0 if model_price(settings) else None))
        shell = Shell(settings, playground, redactor)
        history = self._open(settings, playground, shell)
        plan = {"tasks": [task.as_dict() for task in tasks]} if tasks else None
        header = redactor.data(
            {
                "objective": objective,
                "plan": plan,
                "playground": str(playground.root),
                **resuming.kept_options(settings),
            }
        )
        journal = (
            Journal(history.store, "", time.time(), header)
            if settings.plan_only
            else Journal.begin(history.store, header)
        )
        session = Session(
            settings, objective, playground, history, journal, redactor, self.listener, self.operator
        )
        self._begin(session, shell, budget, resumed=False)
        return take_steps(session)

    def _resume(self, run_id: str | None, options: Mapping[str, Any], force: bool) -> Verdict | Finished:
        present = load_settings(options)
        playground = Playground.at(present.playground)
        history, lock = self._cleanup.enter_context(open_history(present, playground, must_exist=True))
        journal = find_journal(history.store, run_id, undos=False)
        if (ending := journal.ending()) and ending["status"] not in ("stopped", "error"):
            self.listener(Warned(message=f"Run {journal.run_id} had already finished.", level="info"))
            ending["usage"] = Usage(**ending["usage"])
            return Finished(**ending)
        settings = resuming.resumed_settings(journal, present, options)
        self._check_usage(settings)
        budget = Budget(settings, model_price(settings), *resuming.spending(journal, model_price(settings)))
        redactor = Redactor(settings.keys)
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
        if not (settings.model_is_local or settings.api_key or settings.base_url):
            raise UsageError(
                f"The model {settings.model} needs OPENAI_API_KEY or OPENAI_BASE_URL. Or use --model local."
            )

    def _open(self, settings: Settings, playground: Playground, shell: Shell) -> History:
        if settings.plan_only:
            store = Store(playground.state_folder(settings.home))
            self._cleanup.callback(store.close)
            return History(playground, store)
        history, lock = self._cleanup.enter_context(open_history(settings, playground))
        shell.tether = Tether(history.stamp, lock)
        return history

    def _begin(self, session: Session, shell: Shell, budget: Budget, resumed: bool) -> None:
        settings = session.settings
        connection = Connection(settings, session.emit)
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


def _verdict_on(cause: BaseException, has_begun: bool) -> Verdict:
    if isinstance(cause, KeyboardInterrupt | Interrupted):
        return Verdict("stopped", "Interrupted." + " `babycoder resume` goes on from here." * has_begun, 130)
    if isinstance(cause, Stopped) or (isinstance(cause, StorageError) and has_begun):
        return Verdict("stopped", str(cause), 3)
    return (
        Verdict("failed", str(cause), 1)
        if isinstance(cause, UnusableReply)
        else Verdict("error", str(cause), 2)
    )
