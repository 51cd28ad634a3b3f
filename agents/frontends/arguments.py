"""The command line's grammar."""

import argparse
import difflib
from collections.abc import Sequence
from typing import NoReturn

from ..errors import UsageError
from ..settings import REQUIREMENTS, SANDBOXES

COMMANDS = {
    "run": "carry out an objective (the default)",
    "resume": "go on with a run that was stopped",
    "undo": "take back what a run changed",
    "diff": "show what a run changed",
    "runs": "list this playground's runs",
    "report": "write a run's report as one HTML page",
    "doctor": "show the sandbox, the model and the settings, and what to fix",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        hint = (
            " Put the objective in quotes."
            if message.startswith("unrecognized") and " -" not in message
            else ""
        )
        raise UsageError(f"{message[0].upper()}{message[1:]}.{hint} See `{self.prog} --help`.")


def _switch(parser: argparse.ArgumentParser, flag: str, description: str) -> None:
    parser.add_argument(flag, action="store_true", default=None, help=description)


def _add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="an API model, `local`, or `local:HUB_REPO_OR_PATH`")
    parser.add_argument(
        "--sandbox", metavar="|".join(SANDBOXES), help="how commands are confined (default auto)"
    )
    _switch(parser, "--allow-network", "let commands use the network")


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    _add_model_options(parser)
    parser.add_argument(
        "--check", action="append", metavar="CMD", help="a command that must exit 0; repeatable"
    )
    _switch(parser, "--no-check", "run no checks and write no tests")
    parser.add_argument("--require", metavar="|".join(REQUIREMENTS), help="exit 1 for any weaker verdict")
    parser.add_argument(
        "--attempts", metavar="N", help="most candidates for one task, the first included (default 5)"
    )
    parser.add_argument(
        "--jobs", metavar="N", help="most model calls at once (default 4; 1 on the local model)"
    )
    _switch(parser, "--feedback", "accept, skip, quit or correct each diff and command")
    parser.add_argument(
        "--command-timeout", metavar="S", help="seconds for each command and check (default 60)"
    )
    parser.add_argument(
        "--max-cost", metavar="USD", help="stop before spending more (default 5 with an API model)"
    )
    parser.add_argument("--token-budget", metavar="N", help="stop before using more tokens")
    parser.add_argument("--max-minutes", metavar="N", help="stop after this long")
    _switch(parser, "--json", "print events as JSON Lines, and nothing else")


def parser_for(command: str) -> argparse.ArgumentParser:
    others = "\n".join(f"  {name:8}{purpose}" for name, purpose in COMMANDS.items())
    parser = _Parser(
        prog="babycoder" if command == "run" else f"babycoder {command}",
        usage="babycoder [run] [OBJECTIVE] [options]" if command == "run" else None,
        description="Turns an objective into checked code in a sandboxed folder."
        if command == "run"
        else COMMANDS[command],
        epilog=f"commands:\n{others}" if command == "run" else None,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    if command == "run":
        parser.add_argument(
            "objective",
            nargs="?",
            metavar="OBJECTIVE",
            help="what to do; - reads standard input (default: ./objective.txt)",
        )
        parser.add_argument("--objective-file", metavar="FILE", help="read the objective from this file")
        parser.add_argument("--plan", metavar="FILE", help="run this plan, with no planning call")
        _switch(parser, "--plan-only", "print the plan as JSON and change nothing")
    elif command in ("resume", "undo", "diff", "report"):
        parser.add_argument(
            "run_id", nargs="?", metavar="RUN", help="a run's id, or its start or end (default: the latest)"
        )
    parser.add_argument("--playground", metavar="DIR", help="where the work happens (default ./playground)")
    if command in ("run", "resume"):
        _add_run_options(parser)
    if command == "resume":
        _switch(parser, "--force", "go on although files changed since, keeping them as they are now")
    elif command == "undo":
        _switch(parser, "--force", "undo although files changed since; they are saved first")
    elif command == "runs":
        parser.add_argument(
            "--prune", metavar="DAYS", type=float, help="forget runs older than this, and free their space"
        )
    elif command == "report":
        parser.add_argument(
            "--output", metavar="FILE", help="where to write it (default: in the state folder); - prints it"
        )
    elif command == "doctor":
        _add_model_options(parser)
    return parser


def parse(argv: Sequence[str]) -> tuple[str, argparse.Namespace]:
    if argv and argv[0] in COMMANDS:
        return argv[0], parser_for(argv[0]).parse_args(argv[1:])
    arguments, _ = parser_for("run").parse_known_args(argv)
    word = arguments.objective or ""
    if word in COMMANDS:
        rest = list(argv)
        rest.remove(word)
        return parse([word, *rest])
    if word == "help":
        parser_for("run").parse_args(["--help"])
    if word.isalpha() and (close := difflib.get_close_matches(word.lower(), COMMANDS, 1, 0.7)):
        raise UsageError(
            f"Did you mean `babycoder {close[0]}`? For {word!r} as an objective: babycoder run {word}"
        )
    return "run", parser_for("run").parse_args(argv)
