"""Finds and renames a named symbol by reading the files, so that nobody waits for the index."""

import contextlib
import re
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from ..errors import EditError
from .index import MOST_INDEXED_BYTES
from .languages import is_python, language_of, parse
from .outline import Unit, descend, outline
from .text import TextFile

if TYPE_CHECKING:
    from tree_sitter import Node

_MOST_FILES_PARSED = 200
_MEMBER_ACCESS = (
    "attribute",
    "member_expression",
    "selector_expression",
    "field_expression",
    "method_invocation",
    "field_access",
)


class Definition(NamedTuple):
    path: str
    parents: tuple[Unit, ...]
    unit: Unit


def files_using(root: Path, files: Collection[str], names: Collection[str]) -> Iterator[tuple[str, str]]:
    """The source files that hold any of the names as a word, with their text."""
    wanted = [name.encode() for name in names]
    pattern = re.compile(rb"\b(%b)\b" % b"|".join(map(re.escape, wanted)))
    for path in filter(language_of, files if wanted else ()):
        with contextlib.suppress(OSError, EditError):
            with open(f"{root}/{path}", "rb") as file:
                data = file.read(MOST_INDEXED_BYTES * 10)
            if any(name in data for name in wanted) and pattern.search(data):
                yield path, TextFile.decode(data, path).plain


def find_definitions(root: Path, files: Collection[str], names: Collection[str]) -> list[Definition]:
    # Parsing is the slow part, so files in which the name follows a keyword go first.
    declares = re.compile(
        rf"\b(def|class|fn|func|function|struct|type|const)\b[^\n=]{{0,60}}\b({'|'.join(map(re.escape, names))})\b"
    )
    using = sorted(files_using(root, files, names), key=lambda found: not declares.search(found[1]))
    return [
        Definition(path, parents, unit)
        for path, text in using[:_MOST_FILES_PARSED]
        for parents, unit in descend(outline(path, text))
        if unit.short_name in names
        and (unit.is_definition or (unit.kind == "assignment" and unit.name.isupper()))
    ]


def renamed(path: str, text: str, old: str, new: str, home: str, is_member: bool) -> str:
    """The text with each use of the symbol defined in `home` renamed. Strings and comments stay, but for `__all__`."""
    language = language_of(path)
    if language is None or is_python(path) != is_python(home):
        return text
    module = PurePosixPath(home.removesuffix("/__init__.py")).stem
    is_imported = re.search(rf"\bimport\b[^\n(]*(\([^)]*)?(\b{re.escape(old)}\b|\*)", text) is not None
    sees_bare_name = path == home or not is_python(path) or is_imported
    data, pending, places = text.encode(), [parse(language, text)], []
    while pending:
        node = pending.pop()
        pending += node.children
        is_the_name = not node.children and node.text == old.encode()
        if is_the_name and _is_a_use(node, module, text, is_member, sees_bare_name):
            places.append(node.byte_range)
    for start, end in sorted(places, reverse=True):
        data = data[:start] + new.encode() + data[end:]
    return data.decode()


def _is_a_use(node: "Node", module: str, text: str, is_member: bool, sees_bare_name: bool) -> bool:
    parent = node.parent
    assert parent is not None
    if node.type == "string_content":
        return not is_member and _ancestor_text(node, "assignment").startswith(b"__all__")
    if "identifier" not in node.type or (parent.type == "keyword_argument" and parent.children[0] == node):
        return False
    if parent.type in _MEMBER_ACCESS and parent.children[0] != node:
        owner = (parent.children[0].text or b"").decode().rpartition(".")[2]
        is_module = owner in (module, "exports") or re.search(
            rf"\b{re.escape(module)}\b.*\b{re.escape(owner)}\b|\b{re.escape(owner)}\b.*(require|from)\b.*\b{re.escape(module)}\b",
            "\n".join(re.findall(r".*(?:import|require).*", text)),
        )
        return is_member or bool(is_module) or parent.type == "selector_expression"
    if is_member:
        return parent.child_by_field_name("name") == node or parent.type == "function_declarator"
    return sees_bare_name


def _ancestor_text(node: "Node", kind: str) -> bytes:
    while node.parent and node.type != kind:
        node = node.parent
    return (node.text or b"") if node.type == kind else b""
