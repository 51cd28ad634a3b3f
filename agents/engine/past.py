"""Opening a playground's past runs, and undoing one."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import UsageError
from ..settings import Settings
from ..workspace.history import History, lost_for_good
from ..workspace.journal import Journal, find_journal
from ..workspace.lock import PlaygroundBusy, hold_lock
from ..workspace.paths import Playground
from ..workspace.snapshots import Change
from ..workspace.store import FILE_NAME, Store


def has_history(settings: Settings, playground: Playground) -> bool:
    return (playground.state_folder(settings.home) / FILE_NAME).exists()


def _require_history(settings: Settings, playground: Playground) -> None:
    if not has_history(settings, playground):
        raise UsageError(
            f"{playground.root} has no runs. If they were in another folder, name it with --playground."
        )


@contextlib.contextmanager
def open_history(
    settings: Settings, playground: Playground, must_exist: bool = False
) -> Iterator[tuple[History, int]]:
    """For writing: yields the history, made whole after any crash, and the descriptor that holds the lock."""
    folder = playground.state_folder(settings.home)
    if must_exist:
        _require_history(settings, playground)
    playground.create()
    with hold_lock(playground.root) as lock, contextlib.closing(Store(folder)) as store:
        history = History(playground, store)
        history.recover()
        yield history, lock


@contextlib.contextmanager
def view_history(settings: Settings) -> Iterator[History]:
    """For reading, which works while a run is going too."""
    playground = Playground.at(settings.playground)
    _require_history(settings, playground)
    with contextlib.closing(Store(playground.state_folder(settings.home))) as store:
        history = History(playground, store)
        if store.execute("SELECT 1 FROM open_step") and playground.root.is_dir():
            with contextlib.suppress(PlaygroundBusy), hold_lock(playground.root):
                history.recover()
        yield history


class Undone(NamedTuple):
    run: Journal
    undo_id: str | None
    """None if there was nothing to undo."""
    changes: list[Change]
    left: list[str]


def undo(settings: Settings, run_id: str | None, force: bool) -> Undone:
    with open_history(settings, Playground.at(settings.playground), must_exist=True) as (history, _):
        run = find_journal(history.store, run_id)
        changes = history.changes(run.run_id)
        left = [change.path for change in changes if not change.is_saved]
        if (lost := lost_for_good(changes)) and not force:
            raise UsageError(
                f"Nothing was undone: snapshots cannot bring back {', '.join(lost)}, and its content may be in a file "
                "that undo would remove. `babycoder undo --force` undoes the rest anyway."
            )
        history.snapshots.refresh([change.path for change in changes])
        changes = [c for c in changes if c.is_saved and history.snapshots.version(c.path) != c.old]
        edited = {*history.edited_since(changes), *history.edited_between_steps(run.run_id)} & {
            c.path for c in changes
        }
        if edited and not force:
            raise UsageError(
                f"Nothing was undone, because these files were edited after run {run.run_id} wrote them: "
                f"{', '.join(sorted(edited))}. `babycoder undo --force` saves them first, then undoes the run anyway."
            )
        if not changes:
            return Undone(run, None, [], left)
        journal = Journal.begin(history.store, {"objective": f"Undo {run.run_id}", "undoes": run.run_id})
        return Undone(run, journal.run_id, history.revert(journal.run_id, "undo", changes), left)
