"""Give each problem to aider, with the same model and the examples as its test command."""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from ..peer import aider_command, aider_environment, make_repository
from ..product import fresh_folder
from ..results import add_row, read_rows
from .grade import example_assertions, passes_hidden_tests
from .problems import add_problem_arguments, chosen_problems

# The cap on a reply is babycoder's own; without one, this model can ramble for a quarter of an hour.
_MODEL_SETTINGS = "- name: openai/local\n  edit_format: whole\n  extra_params:\n    max_tokens: 1024\n"


def tokens_in(log: str) -> int:
    """By aider's own counts, which it words differently for a reply that reached the cap."""
    counts = re.findall(r"([\d.]+)(k?) (?:sent|received)", log)
    capped = re.findall(r"Total tokens: ~([\d,]+)", log)
    whole = sum(float(number) * (1000 if thousands else 1) for number, thousands in counts)
    return round(whole) + sum(int(number.replace(",", "")) for number in capped)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_problem_arguments(parser)
    parser.add_argument("--aider", type=Path, required=True)
    parser.add_argument("--most-seconds", type=float, default=300)
    parser.add_argument("--output", type=Path, required=True)
    arguments = parser.parse_args()
    for problem in chosen_problems(arguments):
        if problem.number in {row["problem"] for row in read_rows(arguments.output)}:
            continue
        files = {"solution.py": "", "examples.py": f"from solution import *\n{example_assertions(problem)}"}
        folder = fresh_folder(arguments.output.with_suffix("") / str(problem.number), files)
        make_repository(folder)
        settings, log = folder.with_name("model.yml"), folder.with_name("log.txt")
        settings.write_text(_MODEL_SETTINGS, "utf-8")
        test = ["--auto-test", "--test-cmd", f"timeout 20 {sys.executable} examples.py"]
        flags = ["--model-settings-file", str(settings), "--no-stream", *test, "solution.py"]
        argv = aider_command(arguments.aider, os.environ["OPENAI_BASE_URL"], problem.objective, *flags)
        began, exit_code = time.monotonic(), None
        with log.open("wb") as output, contextlib.suppress(subprocess.TimeoutExpired):
            environment = aider_environment(folder.with_name("home")) | {"PYTHONUNBUFFERED": "1"}
            exit_code = subprocess.run(
                argv,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=arguments.most_seconds,
            ).returncode
        row = {
            "problem": problem.number,
            "seconds": time.monotonic() - began,
            "solved": passes_hidden_tests(problem, (folder / "solution.py").read_text("utf-8")),
            "tokens": tokens_in(log.read_text("utf-8")),
            "exit_code": exit_code,
        }
        add_row(arguments.output, row)


if __name__ == "__main__":
    main()
