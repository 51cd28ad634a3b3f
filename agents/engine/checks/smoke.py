"""The checks that need no statement of intent: does it parse, import and start?"""

import ast
import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from ...roles.mentions import is_test_file
from ...workspace.languages import is_python, suffix_of
from ...workspace.outline import outline
from ...workspace.syntax import has_syntax, syntax_error
from .result import Check
from .site import Site

START_SECONDS = 3
_INTERPRETERS = {".py": "python", ".js": "node", ".mjs": "node", ".cjs": "node"}
_NEEDS_SOMETHING = {
    r"EOFError|EOF when reading": "It needs input.",
    r"(?i)^usage:|arguments are required|Missing (argument|command)"
    r"|(?s:argv.*\n(IndexError|ValueError))": "It needs arguments.",
    # A file that cannot be opened for writing is the program's own fault.
    r"\A(?!(?s:.*)open\(.*['\"][wa]b?['\"])(?s:.*)FileNotFoundError|ENOENT": "It needs a file that is not there.",
    r"(?s:environ.*KeyError)": "It needs a setting that is not there.",
    r"ConnectionRefused|ECONNREFUSED|Address already in use|EADDRINUSE|listen EACCES|URLError|gaierror|ConnectionError"
    r"|Network is unreachable|(?s:(bind|connect).*PermissionError)": "It needs a port or the network.",
    r"TclError|_tkinter|No available video|setupterm|cbreak\(\)": "It needs a screen.",
}
_CRASH = re.compile(r"^Traceback \(most recent|^\w*Error\b.*\n\s+at |MODULE_NOT_FOUND", re.MULTILINE)


def check_syntax(site: Site, originals: dict[str, bytes | None]) -> Iterator[Check]:
    """Commands write files too, and those have passed no gate."""
    for path, original in originals.items():
        text = site.read(path) if has_syntax(path) else ""
        was_sound = not original or syntax_error(path, original.decode("utf-8-sig", "replace")) is None
        if text and was_sound and (error := syntax_error(path, text)):
            yield Check(f"syntax of {path}", "syntax", "failed", "guard", f"{path}: {error}", path)


def _acts_on_import(path: str, text: str) -> bool:
    if syntax_error(path, text):
        return False
    acting = (ast.While, ast.For, ast.With, ast.Raise)
    return any(
        isinstance(statement, acting)
        or (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call))
        or (
            not isinstance(statement, ast.FunctionDef | ast.ClassDef | ast.If)
            and re.search(r"input\(|argv|stdin", ast.unparse(statement))
        )
        for statement in ast.parse(text).body
    )


def is_imported(site: Site, path: str) -> bool:
    stem = re.escape(PurePosixPath(path.removesuffix("/__init__.py")).stem)
    pattern = re.compile(rf"^\s*(from|import)\b.*\b{stem}\b|require\(.*\b{stem}\b", re.MULTILINE)
    peers = (other for other in site.tree.files() if other != path and suffix_of(other) == suffix_of(path))
    return any(pattern.search(site.read(other)) for other in peers)


def _is_entry_point(site: Site, path: str, text: str) -> bool:
    units = outline(path, text)
    if any(unit.kind == "guard" for unit in units):
        return True
    acts = _acts_on_import(path, text) if is_python(path) else any(unit.kind == "statement" for unit in units)
    return acts and not is_imported(site, path)


def check_imports(site: Site, paths: list[str]) -> Iterator[Check]:
    """A script that does its work when imported is started instead, if the run created it."""
    for path in paths:
        text = site.read(path)
        is_module = is_python(path) and text and PurePosixPath(path).name not in ("setup.py", "__main__.py")
        if (
            not is_module
            or is_test_file(path)
            or (_acts_on_import(path, text) and not is_imported(site, path))
        ):
            continue
        site.reset()
        job = {"steps": [{"path": path, "names": []}], "import_seconds": site.shell.timeout / 2}
        _, answers = site.run_script("evaluate", job)
        answer: dict[str, Any] = answers[0] if answers else {"raised": ["SystemExit"], "trace": "SystemExit"}
        if "raised" not in answer:
            yield Check(f"import {path}", "import", "passed", "guard", file=path)
        elif "SystemExit" in answer["raised"]:
            problem = f"{path} ends the process when it is imported.\n{answer['trace']}"
            yield Check(f"import {path}", "import", "failed", "guard", problem, path)
        else:
            outcome, output = site.judge_failure(answer["trace"])
            excuse = _what_it_needs(answer["trace"])
            yield Check(
                f"import {path}",
                "import",
                "could_not_run" if excuse else outcome,
                "guard",
                excuse or output,
                path,
            )


def _what_it_needs(output: str) -> str | None:
    return next(
        (reason for pattern, reason in _NEEDS_SOMETHING.items() if re.search(pattern, output, re.MULTILINE)),
        None,
    )


def check_starts(site: Site, created: list[str]) -> Iterator[Check]:
    for path in created:
        name, text = f"start {path}", site.read(path)
        if suffix_of(path) == ".sh":
            site.reset()
            result = site.run(shlex.join(["bash", "-n", f"./{path}"]))
            if result.exit_code:
                outcome, output = site.judge_failure(result.output)
                yield Check(f"syntax of {path}", "syntax", outcome, "guard", output, path)
        if (
            suffix_of(path) not in _INTERPRETERS
            or is_test_file(path)
            or not _is_entry_point(site, path, text)
        ):
            continue
        site.reset()
        in_package = (
            is_python(path) and "/" in path and f"{path.rpartition('/')[0]}/__init__.py" in site.tree.entries
        )
        target = ["-m", path.removeprefix("src/")[:-3].replace("/", ".")] if in_package else [f"./{path}"]
        command = shlex.join([_INTERPRETERS[suffix_of(path)], *target])
        result = site.run(f"PYTHONPATH=.:src {command}", min(START_SECONDS, site.shell.timeout))
        if result.exit_code == 0 or result.timed_out:
            yield Check(
                name, "start", "passed", "guard", "It was still running." if result.timed_out else "", path
            )
        elif excuse := _what_it_needs(result.output):
            yield Check(name, "start", "could_not_run", "guard", excuse, path)
        elif re.search("document is not defined|window is not defined", result.output):
            yield Check(name, "start", "could_not_run", "guard", "It needs a browser.", path)
        elif not _CRASH.search(result.output) and result.exit_code < 126:
            reason = (
                f"It exited with {result.exit_code}, perhaps for want of arguments: {result.output[-200:]}"
            )
            yield Check(name, "start", "could_not_run", "guard", reason, path)
        else:
            outcome, output = site.judge_failure(result.output.replace('"./', '"'))
            yield Check(name, "start", outcome, "guard", output, path)
