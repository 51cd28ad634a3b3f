"""The gate: a reply becomes a file's new text here, or never reaches the disk."""

import ast
import re
import textwrap
from collections.abc import Collection

from ..errors import EditError, UnusableReply
from ..workspace.languages import is_python, language_of
from ..workspace.merge import merge_by_name
from ..workspace.syntax import new_syntax_error, syntax_error
from ..workspace.text import MOST_EDITED_BYTES, bare_lines, join_lines
from .elision import find_elision
from .selection import View


def gate_new_file(path: str, code: str) -> str:
    _require_syntax(path, None, code)
    if is_python(path) and (body := ast.parse(code).body) and all(_is_inert(statement) for statement in body):
        raise UnusableReply("it held no code")
    return code


def gate_change(path: str, old: str, view: View, code: str, remove: Collection[str], may_shrink: bool) -> str:
    """The file's whole text after the change."""
    if not code.strip() and not (remove and view.by_name):
        raise UnusableReply("its code block was empty")
    if placeholder := find_elision(view.text, code):
        raise UnusableReply(
            f"it has `{placeholder[:80]}` in place of code; send every line of what you change"
        )
    if view.by_name:
        try:
            new = merge_by_name(path, old, _standing_alone(path, old, view, code), view.lines, remove)
        except EditError as error:
            raise UnusableReply(str(error)) from None
    else:
        if not may_shrink and _is_fragment(view.text, code):
            raise UnusableReply("it left out much of what was shown; send all of it, changed")
        lines, shown = bare_lines(old), view.lines
        new = (
            code
            if shown is None
            else join_lines([*lines[: min(shown)], *bare_lines(code), *lines[max(shown) + 1 :]])
        )
    _require_syntax(path, old, new)
    return new


def _is_inert(statement: ast.stmt) -> bool:
    """A word or a JSON object parses as Python, but is no program."""
    return isinstance(statement, ast.Expr) and isinstance(
        statement.value, ast.Name | ast.Dict | ast.List | ast.Tuple
    )


def _require_syntax(path: str, old: str | None, new: str) -> None:
    if "\0" in new or re.search("[\ud800-\udfff]", new) or len(new) > MOST_EDITED_BYTES:
        raise UnusableReply("it was not text that a file can hold")
    if error := new_syntax_error(path, old, new):
        raise UnusableReply(
            f"it has a syntax error at {error}" if language_of(path) else f"it does not parse: {error}"
        )


def _standing_alone(path: str, old: str, view: View, code: str) -> str:
    """A method sent without its class parses only once it is dedented, or put back inside the class."""
    dedented = textwrap.dedent(code) if code.lstrip("\n")[:1] in " \t" else code
    if is_python(path):
        return gate_new_file(path, dedented) if syntax_error(path, old) is None else dedented
    if syntax_error(path, dedented) and view.container:
        wrapped = f"{view.container} {{\n{textwrap.indent(dedented, '    ')}}}\n"
        if syntax_error(path, wrapped) is None:
            return wrapped
    _require_syntax(path, old, dedented)
    return dedented


def _is_fragment(shown: str, code: str) -> bool:
    before, after = ([line.strip() for line in bare_lines(text) if line.strip()] for text in (shown, code))
    lost = len(set(before) - set(after))
    return lost >= 2 and lost * 2 > len(set(before)) and len(after) * 3 < len(before) * 2
