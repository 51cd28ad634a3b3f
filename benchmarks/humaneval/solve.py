"""Give each problem to babycoder, with default options, and grade the file that it leaves."""

import argparse
from pathlib import Path

from ..product import fresh_folder, run_babycoder
from ..results import add_row, read_rows
from .grade import passes_hidden_tests
from .problems import add_problem_arguments, chosen_problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_problem_arguments(parser)
    parser.add_argument("--output", type=Path, required=True)
    arguments = parser.parse_args()
    for problem in chosen_problems(arguments):
        if problem.number in {row["problem"] for row in read_rows(arguments.output)}:
            continue
        playground = fresh_folder(arguments.output.with_suffix("") / str(problem.number), {})
        row = run_babycoder(problem.objective, playground)
        solution = playground / "solution.py"
        solved = solution.exists() and passes_hidden_tests(problem, solution.read_text("utf-8"))
        add_row(arguments.output, {"problem": problem.number, "solved": solved, **row})


if __name__ == "__main__":
    main()
