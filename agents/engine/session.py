"""Everything that the steps of one run share, and the one way in which they write."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ..errors import EditError, Interrupted
from ..events import Delta, Event, FileChanged, Listener, Warned
from ..llm.model import Model
from ..redaction import Redactor
from ..settings import Settings
from ..workspace.diffs import change_diff
from ..workspace.history import REVERTED, History, lost_for_good
from ..workspace.journal import Journal
from ..workspace.paths import Playground, is_secret
from ..workspace.snapshots import Change
from ..workspace.text import clip, printable
from ..workspace.tree import Tree, walk
from .operator import Decision, Operator
from .shell import Shell

RESTORER = "restorer"
_MOST_DIFF_CHARACTERS = 20_000
_MOST_DIFFS_IN_A_STEP = 200


@dataclass
class Session:
    settings: Settings
    objective: str
    playground: Playground
    history: History
    journal: Journal
    redactor: Redactor
    listener: Listener
    operator: Operator | None
    is_shared: bool = False
    """Whether the user is expected to be editing while the run works."""
    maybe_the_users: set[str] = field(default_factory=set)
    """In a shared playground, what changed while a command ran. It may be the user's, so it is never taken back."""
    shell: Shell = field(init=False)
    model: Model = field(init=False)
    _emitting: threading.RLock = field(default_factory=threading.RLock)

    def __post_init__(self) -> None:
        self.findings = [entry["text"] for entry in self.journal.all("finding")]
        """What was learnt by looking, oldest first. The planner and every task are told."""

    @cached_property
    def tree(self) -> Tree:
        """The last listing of the playground. Listing a large one takes a while, so it is done when needed."""
        return walk(self.playground.root)

    def list_again(self) -> Tree:
        self.tree = walk(self.playground.root)
        return self.tree

    def add_finding(self, text: str) -> None:
        if text not in self.findings:
            self.findings.append(text)
            self.record("finding", {"text": text})

    @property
    def run_id(self) -> str:
        return self.journal.run_id

    @property
    def renamed_in(self) -> set[str]:
        """The files in which the program itself carried out a rename that the objective asked for."""
        return {path for entry in self.journal.all("renamed") for path in entry["paths"]}

    def record(self, kind: str, data: dict[str, Any]) -> None:
        if self.run_id:
            self.journal.add(kind, self.redactor.data(data))

    def emit(self, event: Event) -> None:
        event = type(event)(**self.redactor.data(dict(vars(event))))
        with self._emitting:
            if not isinstance(event, Delta):
                self.record(event.event, event.as_dict())
            self.listener(event)

    def warn(self, message: str) -> None:
        self.emit(Warned(message=message))

    def inform(self, message: str) -> None:
        self.emit(Warned(message=message, level="info"))

    def drop(self, label: str, reason: str) -> None:
        self.record("dropped", {"label": label, "reason": reason})
        self.inform(f"{label[0].upper()}{label[1:]} was dropped: {reason}.")

    def changes(self) -> list[Change]:
        return self.history.changes(self.run_id)

    @contextmanager
    def step(
        self, owner: str, task_id: int | None, paths: Collection[str] | None = None
    ) -> Iterator[list[Change]]:
        with self.history.step(self.run_id, owner, paths) as changes:
            yield changes
        self._announce(changes, task_id)

    def settle(self, owners: Collection[str]) -> None:
        """Mark the owners' work as here to stay. A resumed run rolls back whatever is not."""
        self.record("settled", {"owners": list(owners)})

    def unsettled_owners(self) -> set[str]:
        settled = {owner for entry in self.journal.all("settled") for owner in entry["owners"]}
        return (
            {owner.removesuffix(REVERTED) for owner, _ in self.history.steps(self.run_id)}
            - settled
            - {RESTORER}
        )

    def roll_back(self, owners: Collection[str], *, keep_copies: bool) -> list[str]:
        """Take back the owners' work. Files that were edited since are left alone, and returned."""
        changes = self.history.changes(self.run_id, owners)
        if lost := lost_for_good(changes):
            self.settle(owners)
            raise EditError(
                f"The command was not rolled back, because snapshots cannot bring back {', '.join(lost)}."
            )
        edited = sorted(
            {*self.history.edited_since(changes), *(self.maybe_the_users & {c.path for c in changes})}
        )
        if changes := [change for change in changes if change.path not in edited]:
            # What the user saved while a command ran cannot be told from what the command wrote.
            if keep_copies and (folder := self.history.keep_copies(self.run_id, changes)):
                self.inform(f"Rolled back {_listed(changes)}. What they held is kept in {folder}.")
            self._announce(self.history.revert(self.run_id, min(owners), changes), None)
        if edited:
            self.warn(
                f"Not rolled back, because you {'may ' * self.is_shared}have edited them since: {', '.join(edited)}."
            )
        return edited

    def restore(self, changes: list[Change], why: str) -> bool:
        edited = [
            *self.history.edited_since(changes),
            *self.history.edited_between_steps(self.run_id),
            *self.maybe_the_users,
        ]
        changes = [change for change in changes if change.path not in edited and change.is_saved]
        if changes:
            folder = self.history.keep_copies(self.run_id, changes)
            self._announce(self.history.revert(self.run_id, RESTORER, changes), None)
            self.warn(
                f"{why}: {_listed(changes)}." + (f" What they held is kept in {folder}." if folder else "")
            )
        return bool(changes)

    def review(self, title: str, detail: Callable[[], str], kind: Literal["diff", "command"]) -> Decision:
        if not (self.settings.feedback and self.operator):
            return Decision("accept")
        decision = self.operator.review(title, detail(), kind)
        self.record("feedback", {"title": title, **decision._asdict()})
        if decision.action == "quit":
            raise Interrupted("You ended the run.")
        return decision

    def _announce(self, changes: list[Change], task_id: int | None) -> None:
        files = [change for change in changes if not change.is_folder]
        with self._emitting, self.history.store.transaction():
            for number, change in enumerate(files):
                is_shown = number < _MOST_DIFFS_IN_A_STEP and not is_secret(change.path)
                diff = (
                    clip(change_diff(self.history.snapshots, change), _MOST_DIFF_CHARACTERS)
                    if is_shown
                    else ""
                )
                self.emit(
                    FileChanged(task_id=task_id, path=change.path, change=change.verb, diff=printable(diff))
                )
        if unsaved := [change for change in files if not change.is_saved]:
            self.warn(
                f"Undo cannot restore {_listed(unsaved)}: snapshots leave out .env and files over 50 MB."
            )


def _listed(changes: list[Change]) -> str:
    paths = [change.path for change in changes if not change.is_folder] or [change.path for change in changes]
    return ", ".join(paths[:10]) + (f" and {len(paths) - 10:,} more" if len(paths) > 10 else "")
