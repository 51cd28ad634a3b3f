"""One writer at a time in a playground."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import UsageError

# After a kill, the cut-off command takes a moment to end, and holds the lock until it has.
_PATIENCE_SECONDS = 1.0


class PlaygroundBusy(UsageError):
    pass


@contextmanager
def hold_lock(playground: Path, patience: float = _PATIENCE_SECONDS) -> Iterator[int]:
    """Lock the folder itself, so that runs exclude each other even with different state folders.

    The kernel frees the lock when the last process holding the yielded descriptor ends.
    """
    import fcntl

    descriptor = os.open(playground, os.O_RDONLY)
    deadline = time.monotonic() + patience
    try:
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise PlaygroundBusy(
                        f"Another run is working in {playground}. Wait for it, or choose another --playground."
                    ) from None
                time.sleep(0.05)
        yield descriptor
    finally:
        os.close(descriptor)
