"""Confinement by bubblewrap: fresh namespaces that hold only what the policy names."""

import shutil

from .policy import Policy, is_inside

FIX = (
    "Install it (`sudo apt install bubblewrap`). On Ubuntu 24.04 and later, AppArmor blocks it until an "
    "administrator loads the `bwrap-userns-restrict` profile from `apparmor-profiles`. Inside Docker it "
    "needs user namespaces, which the default seccomp profile blocks."
)


def wrap(policy: Policy, argv: list[str]) -> list[str]:
    options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    options += ["--share-net"] if policy.network else []
    options += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    mounts = {path: ["--ro-bind", str(path), str(path)] for path in (*policy.readable, *policy.frozen)}
    mounts |= {path: ["--bind", str(path), str(path)] for path in policy.writable}
    blanked = [path for path in policy.hidden if is_inside(path, tuple(mounts))]
    for path in blanked:
        mounts[path] = ["--tmpfs", str(path)] if path.is_dir() else ["--dev-bind", "/dev/null", str(path)]
    # A later mount covers an earlier one, so the most specific path goes last.
    for path in sorted(mounts, key=lambda path: len(path.parts)):
        options += mounts[path]
    for folder in ("/", *(str(path) for path in blanked if path.is_dir())):
        options += ["--remount-ro", folder]
    return [shutil.which("bwrap") or "bwrap", *options, "--chdir", str(policy.folder), "--", *argv]


def gaps() -> list[str]:
    return []
