"""Confinement by Landlock, which needs no program and no privilege, only Linux 5.13."""

import json
import os
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from .policy import Policy

FIX = "It needs Linux 5.13 or later, with `landlock` among the kernel's security modules."
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


def _around(path: Path, hidden: tuple[Path, ...]) -> Iterator[Path]:
    """Landlock only grants, so a folder that holds something hidden is granted entry by entry."""
    if path in hidden:
        return
    if not any(secret.is_relative_to(path) for secret in hidden):
        yield path
    elif os.access(path, os.R_OK):
        for child in path.iterdir():
            # A rule on a link would grant whatever it points to.
            if not child.is_symlink():
                yield from _around(child, hidden)


def rules(policy: Policy) -> dict[str, list[str]]:
    readable = [part for path in policy.readable for part in _around(path.resolve(), policy.hidden)]
    readable += [part for path in policy.writable for part in _around(path, policy.key_files)]
    return {
        "read": [*map(str, readable), "/proc", *_DEVICES],
        "list": [str(path) for path in policy.readable],
        "write": [*map(str, policy.writable), *_DEVICES],
    }


def wrap(policy: Policy, argv: list[str]) -> list[str]:
    library = find_spec("landlockpy")
    location = str(Path(library.origin).parents[1]) if library and library.origin else ""
    launcher = str(Path(__file__).with_name("landlock_launcher.py"))
    network = "network" if policy.network else "offline"
    return [sys.executable, "-I", "-S", launcher, location, json.dumps(rules(policy)), network, *argv]


def gaps() -> list[str]:
    from landlockpy import abi_version

    missing = {
        3: "stop a command from emptying a file outside the playground (Linux 6.2 can)",
        4: "block the network (Linux 6.7 can)",
        6: "stop signals to your other processes (Linux 6.12 can)",
        9: "block local sockets such as Docker's (Linux 7.1 can)",
        10: "block UDP",
    }
    return [
        "Landlock cannot fence off .git or .env inside the playground. A .env that holds the API key is "
        "unreadable; other .env values are masked in output; changes to .env and to git's hooks and config "
        "are put back. The rest of .git is exposed. Install bubblewrap for full protection.",
        *(f"This kernel's Landlock cannot {gap}." for abi, gap in missing.items() if abi_version() < abi),
    ]
