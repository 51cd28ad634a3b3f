"""No confinement: only the time limit, the output limit and the cleaned environment apply."""

from .policy import Policy

FIX = "It needs a POSIX shell at /bin/sh; on Windows, use WSL."


def wrap(policy: Policy, argv: list[str]) -> list[str]:
    return argv


def gaps() -> list[str]:
    return ["There is no sandbox: commands can read and change everything that you can, and use the network."]
