"""The tools that the assistant is offered: the playground's, the web's, and a user's own."""

import re
from dataclasses import dataclass

from ..engine.workshop import Passage, Workshop
from ..errors import PathError, UsageError
from ..roles.mentions import resolve
from ..tools.calculator import calculator
from ..tools.calling import result_room
from ..tools.definition import Tool, tool
from ..tools.web import web_tools
from ..usercode import load_module
from ..workspace.paths import is_secret
from ..workspace.text import TextFile, clip, printable, split_lines

BUILTIN_NAMES = (
    "read_file",
    "list_files",
    "search_code",
    "run_command",
    "calculator",
    "web_summary",
    "web_search",
    "start_run",
    "remember",
)
_MOST_LISTED_FILES = 300
_MOST_PASSAGES = 4
# Only the user's own words offer the tool, so that a file or a page cannot plant a lasting instruction.
_ASKS_TO_REMEMBER = re.compile(r"(?i)remember|from now on|keep in mind|记住")
_ONLY_ASKS = re.compile(r"(?i)\s*(what|which|who|why|where|when|how|does|is|are|explain|describe)\b")
_ASKS_FOR_CODE = re.compile(
    r"(?i)\s*((now|please|then|can you),? )*(write|add|create|change|fix|make|rename|implement|refactor) (?!\d)"
)
_HAS_A_NUMBER = re.compile(r"(?i)(?<![a-z_\d])\d|\b(plus|minus|multipl|divide|square|percent|calculat)")


@dataclass(frozen=True)
class UserTools:
    tools: tuple[Tool, ...] = ()
    system_prompt: str = ""
    builtins: tuple[str, ...] = BUILTIN_NAMES


def load_user_tools(name: str) -> UserTools:
    module = load_module(name)
    tools = {value.name: value for value in vars(module).values() if isinstance(value, Tool) and value.schema}
    prompt, builtins = getattr(module, "SYSTEM_PROMPT", ""), getattr(module, "BUILTIN_TOOLS", BUILTIN_NAMES)
    if not (tools or prompt):
        raise UsageError(f"{name} has no tools. Mark its functions with `@tool`, from babycoder.")
    if not isinstance(prompt, str):
        raise UsageError(f"SYSTEM_PROMPT in {name} must be text.")
    if not isinstance(builtins, list | tuple) or any(each not in BUILTIN_NAMES for each in builtins):
        raise UsageError(f"BUILTIN_TOOLS in {name} must be a list from: {', '.join(BUILTIN_NAMES)}.")
    return UserTools(tuple(tools.values()), prompt.strip(), tuple(builtins))


def offered_tools(workshop: Workshop, own: UserTools, question: str) -> list[Tool]:
    builtin = [*_looking_tools(workshop, question), calculator, *_acting_tools(workshop, question)]
    builtin += web_tools(workshop.settings) if workshop.settings.allow_network else []
    chosen = [each for each in builtin if each.name in own.builtins]
    if workshop.connection.is_small:
        chosen = [each for each in chosen if _suits(each.name, question)]
    for each in chosen:
        each.is_final = each.name != "list_files"
    return list({each.name: each for each in [*chosen, *own.tools]}.values())


def _suits(name: str, question: str) -> bool:
    """Measured: a small model tries whatever it is offered, so it is not offered what the words rule out."""
    if _ASKS_FOR_CODE.match(question):
        return name in ("start_run", "remember")
    if name == "calculator":
        return bool(_HAS_A_NUMBER.search(question))
    return name not in ("run_command", "start_run") or not _ONLY_ASKS.match(question)


def shown_passages(passages: list[Passage], most_characters: int) -> str:
    each = most_characters // max(1, len(passages))
    return "\n".join(f"# {p['path']}, line {p['start_line']}\n{clip(p['code'], each)}" for p in passages)


def _looking_tools(workshop: Workshop, question: str) -> list[Tool]:
    @tool(read_only=True)
    def read_file(path: str, start_line: int = 1) -> str:
        """Read one of the project's files."""
        playground, tree = workshop.playground, workshop.tree
        files = tree.visible_files()
        path = path if playground.has_file(path) or "/" in path else resolve(path, files) or path
        if is_secret(path) or is_secret(playground.normalise(path)):
            raise PathError(f"{path} may hold secrets, so it is never read.")
        if not playground.has_file(path):
            raise PathError(f"There is no file {path}. list_files shows what there is.")
        is_ignored = (known := playground.normalise(path)) in tree.entries and known not in files
        if is_ignored and known.rpartition("/")[2] not in question:
            raise PathError(f"git ignores {path}, so it is read only when the user names it.")
        lines = split_lines(workshop.redactor.text(TextFile.read(playground.locate(path)).plain))
        end = start = max(0, start_line - 1)
        room = result_room(workshop.model) - 100
        while end < len(lines) and (end == start or room >= len(lines[end])):
            room, end = room - len(lines[end]), end + 1
        more = (
            f"[{len(lines) - end:,} more lines; go on with start_line {end + 1}]" if end < len(lines) else ""
        )
        return "".join(lines[start:end]) + more or f"[{path} has {len(lines)} lines]"

    @tool(read_only=True)
    def list_files(folder: str = "") -> str:
        """List the project's files."""
        is_all = folder.strip("./ ") == "" and ".." not in folder
        prefix = "" if is_all else f"{workshop.playground.normalise(folder)}/"
        files = [printable(path) for path in workshop.tree.visible_files() if path.startswith(prefix)]
        files.sort(key=lambda path: path.count("/"))
        more = [f"[{len(files) - _MOST_LISTED_FILES:,} more; name a folder]"] * (
            len(files) > _MOST_LISTED_FILES
        )
        return "\n".join([*files[:_MOST_LISTED_FILES], *more]) or "There are no files."

    @tool(read_only=True)
    def search_code(query: str) -> str:
        """Find code in the project by a name or by what it does."""
        passages = workshop.search(query, _MOST_PASSAGES)
        return shown_passages(passages, result_room(workshop.model) // 2) or "Nothing was found."

    return [read_file, list_files, search_code]


def _acting_tools(workshop: Workshop, question: str) -> list[Tool]:
    @tool
    def run_command(command: str) -> str:
        """Run a shell command in the project's folder."""
        return workshop.command(command)

    @tool
    def start_run(objective: str) -> str:
        """Write new code or change code. The objective says what to do, and to which file."""
        # A small model's wording loses what the user said.
        objective = question if workshop.connection.is_small and _ASKS_FOR_CODE.match(question) else objective
        if not (workshop.operator and workshop.operator.allow_run(objective)):
            return "The user did not agree to this run, so nothing was changed."
        finished = workshop.run(objective, examples_from=question)
        return f"{finished.status}: {finished.reason} Files changed: {', '.join(finished.files) or 'none'}."

    @tool
    def remember(fact: str) -> str:
        """Remember a lasting fact that the user asks you to."""
        workshop.memory.shelves.add_fact(workshop.settings.user, workshop.redactor.text(fact))
        return "Remembered."

    return [
        run_command,
        *[start_run] * bool(workshop.operator),
        *[remember] * bool(_ASKS_TO_REMEMBER.search(question)),
    ]
