"""Plant small bugs in toolz, one at a time, and give a real model only the failing test's name."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from .finding import install
from .product import fresh_folder, run_babycoder
from .results import add_row, read_rows

# The failing test, the file, the right text, and the bug. Model-written before any of them was tried.
BUGS = [
    ("test_take_nth", "itertoolz.py", "islice(seq, 0, None, n)", "islice(seq, 1, None, n)"),
    ("test_frequencies", "itertoolz.py", "d[item] += 1", "d[item] += 2"),
    ("test_valfilter", "dicttoolz.py", "if predicate(v):", "if not predicate(v):"),
    ("test_complement", "functoolz.py", "return compose(not_, func)", "return compose(bool, func)"),
    ("test_countby", "recipes.py", "return frequencies(map(key, seq))", "return frequencies(seq)"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    output = parser.parse_args().output
    package = install("toolz", "0.12.1", output.with_suffix("") / "package")
    # The playground's tests need pytest, which this environment has.
    os.environ["VIRTUAL_ENV"] = sys.prefix
    for test, name, right, wrong in BUGS:
        if test in {row["test"] for row in read_rows(output)}:
            continue
        playground = fresh_folder(output.with_suffix("") / test, {})
        shutil.copytree(package, playground / "toolz")
        target = playground / "toolz" / name
        source = target.read_text("utf-8")
        assert source.count(right) == 1, right
        target.write_text(source.replace(right, wrong), "utf-8")
        row = run_babycoder(f"Make {test} pass.", playground)
        add_row(output, {"test": test, "as_it_was": target.read_text("utf-8") == source, **row})
    for row in read_rows(output):
        print("| {test} | {status} | {calls} | {tokens:,} | {seconds:.0f} |".format(**row))


if __name__ == "__main__":
    main()
