"""Looking before planning: what the program finds out by itself, and what the planner asks to see."""

import re
from dataclasses import dataclass, field

from ..llm.replies import fenced
from ..roles.mentions import existing_mentions, is_test_file, mentioned_names, resolve
from ..roles.planner import Look
from ..workspace.index import Piece
from ..workspace.languages import is_source
from ..workspace.outline import descend, outline
from ..workspace.symbols import find_definitions
from ..workspace.text import bare_lines, clip, join_lines
from . import briefing
from .checks.check_commands import CHECK_COMMAND
from .checks.checker import Checker
from .checks.project_tests import is_wanted
from .localising import Suspect, source_of_test, suspects_of
from .searching import search
from .session import Session

_OUTLINE_TOKENS = 350
_MOST_NAMES = 12
_MOST_PIECES = 12
_LOOK_CHARACTERS = 2400


@dataclass
class Survey:
    outline: str = ""
    """For the planner alone. What tasks should know too goes into the session's findings."""
    suspects: list[Suspect] = field(default_factory=list)
    knows_where: bool = True


def survey(session: Session, checker: Checker, files: list[str], required: list[str]) -> Survey:
    objective = session.objective
    sources = [path for path in files if not is_test_file(path)]
    names = mentioned_names(objective)[:_MOST_NAMES]
    named = [path for path in existing_mentions(objective, files) if path in sources]
    if named or required or not any(map(is_source, sources)):
        if named and re.search(r"(?i)test|fail|bug|测试", objective):
            _note_failures(session, checker, trace=False)
        return Survey(
            _within_budget(session, [line for path in named for line in _outline_of(session, path, names)])
        )
    if found := find_definitions(session.playground.root, sources, names):
        pieces = [Piece(path, unit.name, unit.start, unit.end, unit.header) for path, _, unit in found]
        return Survey(_listing(session, pieces), _as_suspects(pieces))
    suspects = _note_failures(session, checker, trace=True)
    pieces = search(session, "\n".join([objective, *session.findings]), _MOST_PIECES) if not suspects else []
    listing = _within_budget(
        session, [f"{path}: {name}" for path, name in suspects[:_MOST_PIECES]]
    ) or _listing(session, pieces)
    return Survey(listing, suspects or _as_suspects(pieces), knows_where=False)


def _as_suspects(pieces: list[Piece]) -> list[Suspect]:
    return [Suspect(piece.path, piece.name) for piece in pieces if not is_test_file(piece.path)]


def _outline_of(session: Session, path: str, names: list[str]) -> list[str]:
    units = [
        unit
        for _, unit in descend(outline(path, briefing.read_text(session, path) or ""))
        if unit.is_definition
    ]
    return [
        f"{path}: {unit.header}" for unit in [unit for unit in units if unit.short_name in names] or units
    ]


def _listing(session: Session, pieces: list[Piece]) -> str:
    return _within_budget(session, [f"{piece.path}:{piece.start + 1}: {piece.header}" for piece in pieces])


def _within_budget(session: Session, lines: list[str]) -> str:
    kept, room = [], _OUTLINE_TOKENS
    for line in lines:
        if (room := room - session.model.count(line)) < 0:
            break
        kept.append(line)
    return "\n".join(["Likely places:", *kept]) if kept else ""


def _note_failures(session: Session, checker: Checker, trace: bool) -> list[Suspect]:
    """The failures that the objective is about become findings."""
    before = checker.baseline()
    with checker.site(is_current=False) as site:
        failing = [
            test
            for test in before.values()
            if test.outcome == "failed"
            and (test.suite == CHECK_COMMAND or is_wanted(site, session.objective, test, before))
        ]
        for test in failing[:2]:
            source = source_of_test(site, test)
            shown = f"\n{fenced(clip(source, 900))}" if source else ""
            session.add_finding(
                f"{test.name} fails:{shown}\n{clip(_essence(test.output) if source else test.output.strip(), 700)}"
            )
        return suspects_of(site, failing) if trace else []


def _essence(output: str) -> str:
    """With the test itself shown, pytest's account of a plain failed assertion needs only its first line."""
    is_plain = len(re.findall(r"(?m)^\S+:\d+: in ", output)) == 1
    return next(iter(re.findall(r"(?m)^E +(\S.*)", output) if is_plain else ()), output.strip())


def look(session: Session, checker: Checker, files: list[str], asked: Look) -> None:
    """Carry out one of the planner's requests. Whatever comes of it, a failure too, is a finding."""
    if asked.action == "search":
        result = _listing(session, search(session, asked.target, _MOST_PIECES)) or "Nothing was found."
    elif asked.action == "run":
        result = _run(session, checker, asked.target)
    else:
        result = _read(session, files, asked.target)
    session.inform(f"The planner looked: {asked.action} {clip(asked.target, 200)}")
    session.add_finding(
        f"Result of {asked.action} `{clip(asked.target, 200)}`:\n{fenced(clip(result, _LOOK_CHARACTERS))}"
    )


def _run(session: Session, checker: Checker, command: str) -> str:
    if (
        session.review(
            "The planner wants to look, in a copy of the playground", lambda: command, "command"
        ).action
        != "accept"
    ):
        return "The user declined."
    with checker.site() as site:
        site.reset()
        result = site.run(command.replace("\0", ""))
    return f"{result.output}\n[exit status {result.exit_code}]"


def _read(session: Session, files: list[str], target: str) -> str:
    path = resolve(re.split(r"[:\s]", target.strip())[0], files)
    name = re.split(r"[:.\s]", target.strip(" ()"))[-1]
    for home, _, unit in find_definitions(
        session.playground.root, [path] if path else files, [name] if name else []
    )[:1]:
        return f"# {home}\n" + join_lines(
            bare_lines(briefing.read_text(session, home) or "")[unit.lead : unit.end]
        )
    return (briefing.read_text(session, path) if path else None) or "There is no such file or definition."
