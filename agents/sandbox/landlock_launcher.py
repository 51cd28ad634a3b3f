"""A script: restricts its own process with Landlock, then becomes the command."""

import contextlib
import ctypes
import json
import os
import signal
import sys

_PR_CAPBSET_DROP = 24
# Root keeps CHOWN, DAC_OVERRIDE and FOWNER, to work in a folder that another user owns.
_FILE_CAPABILITIES = (0, 1, 3)


def main(library: str, rules: str, network: str, *argv: str) -> None:
    sys.path.append(library)
    from landlockpy import AccessFS, AccessNet, Ruleset, Scope

    reading = AccessFS.READ_FILE | AccessFS.EXECUTE
    for_files = reading | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
    rights = {
        "read": reading | AccessFS.READ_DIR,
        "list": AccessFS.READ_DIR,
        "write": ~(reading | AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK),
    }
    # With its capabilities, root could read the key from babycoder's /proc entry.
    libc = ctypes.CDLL(None)
    for capability in range(64):
        if capability not in _FILE_CAPABILITIES:
            libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0)
    handled_net = AccessNet.NONE if network == "network" else None
    with Ruleset(handled_net=handled_net, scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as ruleset:
        for kind, paths in json.loads(rules).items():
            for path in paths:
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    ruleset.allow_path(
                        path, rights[kind] if os.path.isdir(path) else rights[kind] & for_files
                    )
        ruleset.restrict()
    # Python ignores these two, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execvp(argv[0], list(argv))


if __name__ == "__main__":
    main(*sys.argv[1:])
