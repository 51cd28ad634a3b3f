"""HumanEval (Chen et al. 2021, MIT) as objectives, split into tuning and reporting problems."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from ..results import read_rows

REMAINDER_OF_SPLIT = {"report": 0, "tune": 2}


@dataclass(frozen=True)
class Problem:
    number: int
    prompt: str
    entry_point: str
    hidden_test: str

    @property
    def objective(self) -> str:
        return f"Write solution.py, completing this code:\n\n```python\n{self.prompt.strip()}\n```"


def add_problem_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="HumanEval as JSON Lines")
    parser.add_argument("--split", choices=REMAINDER_OF_SPLIT, default="report")
    parser.add_argument("--only", default=":", help="a slice of the split, such as :12 or 1::2")


def chosen_problems(arguments: argparse.Namespace) -> list[Problem]:
    problems = [
        Problem(int(row["task_id"].split("/")[1]), row["prompt"], row["entry_point"], row["test"])
        for row in read_rows(arguments.data)
    ]
    split = [p for p in problems if p.number % 4 == REMAINDER_OF_SPLIT[arguments.split]]
    return split[slice(*(int(part) if part else None for part in arguments.only.split(":")))]
