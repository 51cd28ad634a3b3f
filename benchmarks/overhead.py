"""What the tool itself costs, with scripted replies: beside aider, in large projects, and in parallel."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agents.llm.tokens import estimate_tokens
from tests.scripted import Say, ScriptedModel, code, plan, prompt_of

from .peer import aider_command, aider_environment, make_repository
from .product import LAUNCHER, fresh_folder

CONVERTER = "class TemperatureConverter:\n    def celsius_to_fahrenheit(self, c):\n        return c * 9 / 5 + 32\n\n    def fahrenheit_to_celsius(self, f):\n        return (f - 32) * 5 / 9\n"  # noqa: E501
MAIN = "from temperature_converter import TemperatureConverter\n\nprint(TemperatureConverter().celsius_to_fahrenheit(100))\n"  # noqa: E501
BIG = "".join(
    f'def step_{n}(value):\n    """Step {n}."""\n    result = value + {n}\n    return result\n\n\n'
    for n in range(500)
)
EDITED = BIG.replace("value + 250\n", "value * 250\n")
NEW_STEP = 'def step_250(value):\n    """Step 250."""\n    result = value * 250\n    return result\n'
EDIT = "In big.py, make step_250 multiply instead of add."
EDIT_PLAN = plan({"file_path": "big.py", "description": "Make step_250 multiply instead of add"})
AIDER_EDIT = "big.py\n" + code(
    "<<<<<<< SEARCH\n    result = value + 250\n=======\n    result = value * 250\n>>>>>>> REPLACE"
)


class Measured(NamedTuple):
    first_request: float
    seconds: float
    megabytes: float
    calls: int
    prompt_tokens: int

    def row(self, name: str) -> str:
        times = f"{self.first_request:.2f} | {self.seconds:.2f}"
        return f"| {name} | {times} | {self.megabytes:.0f} | {self.calls} | {self.prompt_tokens:,} |"


class Runner:
    def __init__(self, folder: Path, aider: Path) -> None:
        self.folder, self._aider, self.model = folder, aider, ScriptedModel()

    def babycoder(self, playground: Path, replies: list[Any], *arguments: str) -> Measured:
        settings = {"OPENAI_BASE_URL": self.model.url, "BABYCODER_HOME": str(playground.with_name("state"))}
        # aider's environment lets Python keep its bytecode, so ours must too.
        settings["PYTHONDONTWRITEBYTECODE"] = ""
        return self._measure([*LAUNCHER, *arguments], playground.parent, {**os.environ, **settings}, replies)

    def aider(self, playground: Path, replies: list[Any], message: str, *arguments: str) -> Measured:
        argv = aider_command(self._aider, self.model.url, message, *arguments)
        return self._measure(argv, playground, aider_environment(self.folder / "home"), replies)

    def _measure(
        self, argv: list[str], folder: Path, variables: Mapping[str, str], replies: list[Any]
    ) -> Measured:
        self.model.script, self.model.requests, self.model.times = list(replies), [], []
        began, quiet = time.monotonic(), subprocess.DEVNULL
        process = subprocess.Popen(argv, cwd=folder, env=variables, stdin=quiet, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, f"{argv} failed"
        tokens = sum(estimate_tokens(prompt_of(request)) for request in self.model.requests)
        first, calls = self.model.times[0] - began, len(self.model.requests)
        return Measured(first, time.monotonic() - began, usage.ru_maxrss / 1024, calls, tokens)

    def project(self, name: str, files: int) -> Path:
        module = "".join(f"def task_{{n}}_{k}(value):\n    return value + {k}\n\n\n" for k in range(5))
        others = {f"package_{n // 100}/module_{n}.py": module.format(n=n) for n in range(files - 1)}
        return fresh_folder(self.folder / name, {"big.py": BIG, **others})


def median(measure: Callable[[], Measured], runs: int = 3) -> Measured:
    columns: list[Any] = [
        statistics.median(column) for column in zip(*(measure() for _ in range(runs)), strict=True)
    ]
    return Measured(*columns)


def two_files(runner: Runner) -> None:
    objective = (Path(LAUNCHER[1]).parent / "objective.txt").read_text("utf-8")
    names = ("temperature_converter.py", "main.py")

    def ours() -> Measured:
        return runner.babycoder(
            fresh_folder(runner.folder / "two", {}), [plan(*names), code(CONVERTER), code(MAIN)], objective
        )

    def theirs() -> Measured:
        make_repository(folder := fresh_folder(runner.folder / "two", {}))
        reply = f"{names[0]}\n{code(CONVERTER)}\n\n{names[1]}\n{code(MAIN)}"
        measured = runner.aider(folder, [reply, reply], objective)
        assert (folder / "main.py").exists()
        return measured

    print(
        median(ours).row("Two files: babycoder"), median(theirs).row("Two files: aider"), sep="\n", flush=True
    )


def one_function(runner: Runner, files: int, beside_aider: bool) -> None:
    def edit(folder: Path, tool: Callable[[], Measured]) -> Measured:
        (folder / "big.py").write_text(BIG, "utf-8")
        measured = tool()
        assert (folder / "big.py").read_text("utf-8") == EDITED
        return measured

    def ours(*flags: str) -> Measured:
        replies = [EDIT_PLAN, code(NEW_STEP)][bool(flags) :]
        return edit(mine, lambda: runner.babycoder(mine, replies, f"{EDIT}\nstep_250(2) == 500", *flags))

    def theirs() -> Measured:
        flags = ("--edit-format", "diff", "--map-tokens", "1024", "big.py")
        return edit(other, lambda: runner.aider(other, [AIDER_EDIT], EDIT, *flags))

    name, mine = f"One function, {files:,} files", runner.project("mine", files)
    print(
        ours().row(f"{name}: babycoder, cold"),
        median(ours).row(f"{name}: babycoder, warm"),
        sep="\n",
        flush=True,
    )
    if files == 1:
        (runner.folder / "plan.json").write_text(EDIT_PLAN, "utf-8")
        print(ours("--plan", str(runner.folder / "plan.json")).row(f"{name}: babycoder --plan"))
    if beside_aider:
        make_repository(other := runner.project("other", files))
        print(
            theirs().row(f"{name}: aider, cold"), theirs().row(f"{name}: aider, warm"), sep="\n", flush=True
        )


def parallel_calls(runner: Runner) -> None:
    playground = fresh_folder(runner.folder / "parallel", {})
    (runner.folder / "plan.json").write_text(plan(*(f"f{n}.py" for n in range(16))), "utf-8")
    flags = ("--plan", str(runner.folder / "plan.json"), "--jobs", "8", "--no-check")
    measured = runner.babycoder(playground, [Say(code("x = 1"), delay=1)] * 16, "Write them", *flags)
    span = measured.seconds - measured.first_request
    print(
        f"\nSixteen one-second calls, --jobs 8: {span:.2f} s from first request to exit ({span / 2:.2f} of ideal)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aider", type=Path, required=True)
    parser.add_argument("--only", nargs="*", default=["two", "1", "2000", "20000", "parallel"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(Path(folder), arguments.aider)
        print(
            "| | First request, s | Whole run, s | Peak MB | Calls | Prompt tokens |\n|---|---|---|---|---|---|"
        )
        for part in arguments.only:
            if part.isdigit():
                one_function(runner, int(part), beside_aider=int(part) <= 2000)
            else:
                {"two": two_files, "parallel": parallel_calls}[part](runner)


if __name__ == "__main__":
    main()
