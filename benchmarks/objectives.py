"""Run the twelve objectives of objectives.toml on a real model, and grade each by running its result."""

import argparse
import shutil
import tomllib
from pathlib import Path

from agents import execute_command

from .product import fresh_folder, run_babycoder
from .results import add_row, read_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    arguments = parser.parse_args()
    for objective in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["objective"]:
        if objective["name"] in {row["name"] for row in read_rows(arguments.output)}:
            continue
        playground = fresh_folder(
            arguments.output.with_suffix("") / objective["name"], objective.get("files", {})
        )
        row = run_babycoder(objective["text"], playground)
        copy = shutil.copytree(playground, playground.with_name("graded"), symlinks=True)
        works = execute_command(objective["grade"], playground=copy).exit_code == 0
        add_row(arguments.output, {"name": objective["name"], "works": works, **row})
    rows = read_rows(arguments.output)
    for row in rows:
        print("| {name} | {works} | {status} | {calls} | {tokens:,} | {seconds:.0f} |".format(**row))
    print(f"{sum(row['works'] for row in rows)} of {len(rows)} work")


if __name__ == "__main__":
    main()
