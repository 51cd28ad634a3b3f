"""What a confined command may reach. Every backend enforces the same description."""

import os
from dataclasses import dataclass
from pathlib import Path

_SYSTEM_FOLDERS = (
    "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /nix/store /snap /sys /run/systemd/resolve "
    "/System /Library /Applications/Xcode.app /private/etc /private/var/db /private/var/select"
)
# Readable by root, which is who runs in most containers.
_SYSTEM_SECRETS = (
    "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/environment"
)
_HOME_TOOLCHAINS = ".rustup .cargo/bin .nvm/versions .sdkman/candidates"


@dataclass(frozen=True)
class Policy:
    """Paths are absolute and exist. Anything not named is out of reach."""

    folder: Path
    writable: tuple[Path, ...]
    readable: tuple[Path, ...]
    frozen: tuple[Path, ...] = ()
    """Read-only, although inside a writable folder."""
    hidden: tuple[Path, ...] = ()
    """Unreadable, although inside a readable or writable folder."""
    key_files: tuple[Path, ...] = ()
    """The hidden files that hold an API key: worth hiding even where that hampers commands."""
    network: bool = False


def is_inside(path: Path, folders: tuple[Path, ...]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def system_secrets() -> list[Path]:
    return [path.resolve() for path in map(Path, _SYSTEM_SECRETS.split()) if os.path.exists(path)]


def tool_folders() -> list[Path]:
    """The system's folders and the installed tools on PATH, but no folder of personal files."""
    home = Path.home().resolve()
    personal = (home, home / ".local", home / ".cargo", Path.cwd())
    folders = [*map(Path, _SYSTEM_FOLDERS.split()), *(home / name for name in _HOME_TOOLCHAINS.split())]
    system = tuple(folders)
    for entry in map(Path, os.get_exec_path()):
        if not entry.is_absolute() or is_inside(entry, system):
            continue
        # A tool in PREFIX/bin needs its PREFIX/lib.
        wanted = (
            [entry] if entry.parent in personal else [entry, entry.parent / "lib", entry.parent / "libexec"]
        )
        if os.path.exists(entry.parent / "pkg" / "tool"):
            wanted.append(entry.parent)
        folders += [
            path for path in wanted if not any(own.is_relative_to(path.resolve()) for own in personal)
        ]
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]
