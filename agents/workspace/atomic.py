"""Replaces a file in one step, so that a crash or a full disk leaves the old one whole."""

import contextlib
import os
import secrets
import stat
from pathlib import Path

from ..errors import StorageError

TEMPORARY_PREFIX = ".babycoder-tmp-"


def write_atomically(target: Path, data: bytes, mode: int | None = None) -> None:
    """Write `data`, keeping the old file's mode and owner. A link's `mode` makes a link to `data`."""
    temporary = target.with_name(TEMPORARY_PREFIX + secrets.token_hex(6))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if mode is not None and stat.S_ISLNK(mode):
            temporary.symlink_to(os.fsdecode(data))
        else:
            _write_file(temporary, data, mode, target.lstat() if os.path.lexists(target) else None)
        temporary.replace(target)
    except OSError as error:
        raise StorageError.caused_by(error, f"write {target}") from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def _write_file(path: Path, data: bytes, mode: int | None, old: os.stat_result | None) -> None:
    with path.open("xb") as file:
        if old:
            with contextlib.suppress(PermissionError):
                os.fchown(file.fileno(), old.st_uid, old.st_gid)
            mode = old.st_mode if mode is None else mode
        if mode is not None:
            os.fchmod(file.fileno(), stat.S_IMODE(mode))
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
