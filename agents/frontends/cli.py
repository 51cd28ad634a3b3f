"""The command line."""

import argparse
import atexit
import contextlib
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import BabycoderError, UsageError
from ..events import Finished
from ..settings import FORMS, Settings, load_settings
from ..userfiles import read_typed_file, read_typed_stream
from .arguments import parse
from .views import JsonView, View, choose_view, safe

_PROJECT_MARKS = (
    ".git",
    "pyproject.toml",
    "setup.py",
    "package.json",
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "Makefile",
)


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Python's last collection at exit takes a third of a second over the openai package, and frees nothing.
    atexit.register(gc.freeze)
    try:
        with _signals_as_interrupts():
            return _dispatch(*parse(argv))
    except BabycoderError as error:
        if "--json" in argv:
            JsonView()(Finished(status="error", reason=str(error), exit_code=2))
        else:
            print(f"babycoder: {safe(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


@contextlib.contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """The first signal stops the run in order. Later ones must not cut its bookkeeping short."""
    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    wanted = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # Under nohup a hang-up stays ignored.
    previous = {
        n: signal.getsignal(n) for n in wanted if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN
    }

    def interrupt(number: int, frame: object) -> None:
        for each in previous:
            signal.signal(each, lambda number, frame: None)
        raise KeyboardInterrupt

    for number in previous:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _dispatch(command: str, arguments: argparse.Namespace) -> int:
    options = {name: value for name, value in vars(arguments).items() if name in FORMS}
    settings = load_settings(options)
    if command in ("run", "resume"):
        return _run(command, arguments, options, settings)
    if command == "doctor":
        from .doctor import examine

        return examine(settings)
    from . import past_runs

    return past_runs.COMMANDS[command](settings, arguments)


def _run(command: str, arguments: argparse.Namespace, options: dict[str, Any], settings: Settings) -> int:
    from ..engine.lifecycle import Lifecycle
    from .asking import TerminalOperator

    with contextlib.closing(choose_view(settings)) as view:
        lifecycle = Lifecycle(view, TerminalOperator(view))
        if command == "resume":
            return lifecycle.resume(arguments.run_id, options, bool(arguments.force)).exit_code
        return lifecycle.start(lambda settings: _objective(arguments, settings, view), options).exit_code


def _objective(arguments: argparse.Namespace, settings: Settings, view: View) -> str:
    _mention_project(settings, view)
    if arguments.objective is not None and arguments.objective_file:
        raise UsageError("Give the objective as an argument or with --objective-file, not both.")
    if arguments.objective == "-":
        return read_typed_stream(sys.stdin.buffer, "The objective")
    if arguments.objective is not None:
        return str(arguments.objective)
    if arguments.objective_file or os.path.exists("objective.txt"):
        return read_typed_file(Path(arguments.objective_file or "objective.txt"))
    if settings.plan:
        return "Carry out the task."
    raise UsageError(
        'There is no objective. Give one (babycoder "Write hello.py that greets me") or write objective.txt.'
    )


def _mention_project(settings: Settings, view: View) -> None:
    is_first_run = "playground" not in settings.sources and not settings.playground.exists()
    if is_first_run and any(map(os.path.exists, _PROJECT_MARKS)):
        view.after_start(
            "This folder looks like a project. The work goes to ./playground; `--playground .` works on it."
        )
