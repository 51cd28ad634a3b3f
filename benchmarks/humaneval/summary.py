"""Compare babycoder's results with both baselines, computed from the samples, and with aider's."""

import argparse
from pathlib import Path
from typing import Any

from ..results import read_rows
from .grade import code_of, passes_examples, passes_hidden_tests
from .problems import Problem, add_problem_arguments, chosen_problems

Row = dict[str, Any]


def resampled(samples: list[Row], most: int) -> Row:
    """Draw until a sample passes the examples; if none does, keep the greedy one."""
    drawn = samples[:most]
    stop = next((index for index, sample in enumerate(drawn) if sample["passes_examples"]), None)
    used = drawn if stop is None else drawn[: stop + 1]
    return {"solved": drawn[stop or 0]["solved"]} | {
        key: sum(row[key] for row in used) for key in ("tokens", "seconds")
    }


def graded_samples(problem: Problem, rows: list[Row]) -> list[Row]:
    samples = sorted((row for row in rows if row["problem"] == problem.number), key=lambda row: row["sample"])
    for index, sample in enumerate(samples):
        code = code_of(sample["reply"])
        sample |= {"passes_examples": passes_examples(problem, code)}
        sample |= {"solved": (index == 0 or sample["passes_examples"]) and passes_hidden_tests(problem, code)}
        if sample["passes_examples"]:
            return samples[: index + 1]
    return samples


def line(name: str, rows: list[Row]) -> str:
    solved, tokens, seconds = (sum(row[key] for row in rows) for key in ("solved", "tokens", "seconds"))
    each = max(solved, 1)
    return f"| {name} | {solved} of {len(rows)} | {tokens:,} | {tokens // each:,} | {seconds / each:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_problem_arguments(parser)
    for name in ("samples", "babycoder", "aider"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    arguments = parser.parse_args()
    ours, theirs = read_rows(arguments.babycoder), read_rows(arguments.aider)
    problems = [
        problem
        for problem in chosen_problems(arguments)
        if problem.number in {row["problem"] for row in ours}
    ]
    samples = [graded_samples(problem, read_rows(arguments.samples)) for problem in problems]
    print("| | Solved | Tokens | Tokens per solved | Seconds per solved |\n|---|---|---|---|---|")
    for most in range(1, 6):
        print(
            line(
                f"Resampling, up to {most}" if most > 1 else "Asked once",
                [resampled(s, most) for s in samples],
            )
        )
    print(line("babycoder", ours))
    print(line("aider", theirs))
    print(
        line(
            "babycoder, on aider's problems",
            [row for row in ours if row["problem"] in {r["problem"] for r in theirs}],
        )
    )
    for status in sorted({row["status"] for row in ours}):
        rows = [row for row in ours if row["status"] == status]
        print(f"{status}: {sum(row['solved'] for row in rows)} of {len(rows)} pass the hidden tests")


if __name__ == "__main__":
    main()
