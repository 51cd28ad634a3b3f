"""Puts back what commands must not change, for the backends that cannot forbid it."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from .atomic import write_atomically
from .tree import Tree


def _guarded(tree: Tree) -> dict[Path, tuple[bytes, os.stat_result]]:
    """.env files, and the parts of a repository that make git run a program later."""
    paths = [tree.root / path for path in tree.dotenvs]
    for repository in (tree.root / path for path in tree.repositories):
        paths += [repository / "config", repository / "HEAD", *repository.glob("hooks/*")]
    found = {}
    for path in paths:
        with contextlib.suppress(OSError):
            if path.is_file() and path.resolve().is_relative_to(tree.root):
                found[path] = (path.read_bytes(), path.stat())
    return found


@contextlib.contextmanager
def guarding(tree: Tree, report: Callable[[str], None]) -> Iterator[None]:
    before = _guarded(tree)
    try:
        yield
    finally:
        after = _guarded(tree)
        for path in after.keys() - before.keys():
            path.unlink()
            report(f"A command added {path.relative_to(tree.root)}; it was removed.")
        for path, (data, status) in before.items():
            intact = path in after and (after[path][0], after[path][1].st_mode) == (data, status.st_mode)
            if not intact and Path(os.path.realpath(path.parent)).is_relative_to(tree.root):
                write_atomically(path, data, status.st_mode)
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
                report(f"A command changed {path.relative_to(tree.root)}; it was put back.")
