"""Reads failures: how bad they are, which file to blame, and what to tell the model."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from ..roles.mentions import is_test_file
from ..workspace.text import clip
from .checks.result import Check

_MOST_FAILURES_SHOWN = 3
# Otherwise a candidate could turn `failed` into `unchecked` by importing a package that does not exist.
_EXCUSE_WEIGHT = 10_000
_CRASH = re.compile(
    r"^(E +)?(NameError|AttributeError|UnboundLocalError|ImportError|ModuleNotFoundError|SyntaxError|RecursionError)\b",
    re.M,
)


def failures(checks: list[Check]) -> list[Check]:
    return [check for check in checks if check.fails_the_run]


def merit(checks: list[Check]) -> tuple[int, int, int, int]:
    """Higher is better. A check that stops failing only because it can no longer run is a loss."""
    counted = [check for check in checks if check.counts]
    passed = [check for check in counted if check.outcome == "passed"]
    tally = sum(
        int(number)
        for check in failures(checks)
        for number in re.findall(r"(\d+) (?:failed|errors?)\b", check.output)[-2:]
    )
    theirs = sum(check.standing != "own" and check.kind in ("test", "check", "example") for check in passed)
    excused = sum(check.outcome == "could_not_run" and "is missing" in check.output for check in counted)
    faults = len(failures(checks)) + _EXCUSE_WEIGHT * excused
    return theirs, -faults, sum(check.standing == "own" for check in passed), -tally


def fingerprint(checks: list[Check]) -> frozenset[tuple[str, str]]:
    """The failures, less what varies between two runs of the same code."""
    return frozenset(
        (c.name, re.sub(r"0x[0-9a-f]+|[\d.]+ ?m?s\b|/tmp/\S+", "", c.output)) for c in failures(checks)
    )


def is_crash(check: Check) -> bool:
    """Whether the code is wrong whatever the test expects."""
    return _CRASH.search(check.output) is not None


def suspects(failing: list[Check], sources: Mapping[str, str]) -> list[str]:
    """The run's own files, most suspect first: those that the failures point at, then those that they use."""
    pointed: list[str] = []
    for check in failing:
        # The last mention in a traceback is the frame that raised.
        places = {path: check.output.rfind(PurePosixPath(path).name) for path in sources}
        if missing := re.search(
            r"cannot import name '\w+' from '([\w.]+)'|module '([\w.]+)' has no", check.output
        ):
            module = (missing[1] or missing[2]).replace(".", "/")
            places |= {path: len(check.output) for path in sources if path.endswith(f"{module}.py")}
        pointed += [path for path in sorted(places, key=lambda path: -places[path]) if places[path] >= 0]
        pointed += [path for path in sources if path == check.file or PurePosixPath(path).name in check.name]
    used = [
        path
        for path in sources
        for user in pointed
        if re.search(rf"\b{re.escape(PurePosixPath(path).stem)}\b", sources[user])
    ]
    ordered = list(dict.fromkeys([*pointed, *used]))
    code = [path for path in ordered if not is_test_file(path)] or [
        path for path in sources if not is_test_file(path)
    ]
    # Only a test that the run wrote itself can be at fault.
    tests = [
        path
        for path in ordered
        if is_test_file(path) and any(check.file == path or check.kind == "check" for check in failing)
    ]
    return code + tests


def failure_report(failing: list[Check]) -> str:
    outputs = dict.fromkeys(
        check.output if check.kind == "example" else f"{check.name} failed:\n{check.output}"
        for check in failing
    )
    return "\n".join(clip(output.strip(), 1000) for output in list(outputs)[:_MOST_FAILURES_SHOWN])


def frames_in(failing: list[Check], path: str) -> tuple[str, ...]:
    """The functions of `path` that the failures went through, or that the examples call."""
    name = re.escape(PurePosixPath(path).name)
    pattern = rf'{name}(?:", line \d+, |:\d+: )in (\w+)'
    found = [function for check in failing for function in re.findall(pattern, check.output)[-1:]]
    return tuple(f"`{function}`" for function in dict.fromkeys(found))
