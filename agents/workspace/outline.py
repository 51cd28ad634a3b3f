"""A source file as a list of units: its imports, definitions and statements, with their lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from .languages import language_of, parse

if TYPE_CHECKING:
    from tree_sitter import Node

Kind = Literal["function", "container", "assignment", "import", "guard", "statement", "comment"]

_NODE_TYPES: dict[Kind, str] = {
    "function": "function_definition function_declaration generator_function_declaration method_definition "
    "method_declaration constructor_declaration function_item function_signature_item function_signature "
    "method_signature abstract_method_signature macro_definition preproc_function_def",
    "container": "class_definition class_declaration abstract_class_declaration interface_declaration "
    "enum_declaration record_declaration type_declaration type_alias_declaration struct_item enum_item "
    "trait_item impl_item mod_item type_item class_specifier struct_specifier enum_specifier type_definition "
    "namespace_definition preproc_ifdef",
    "assignment": "assignment assignment_expression lexical_declaration variable_declaration const_declaration "
    "var_declaration const_item static_item field_declaration field_definition public_field_definition "
    "declaration preproc_def",
    "import": "import_statement import_from_statement future_import_statement import_declaration "
    "package_clause package_declaration use_declaration extern_crate_declaration preproc_include "
    "using_declaration",
    "comment": "comment line_comment block_comment hash_bang_line string",
}
_KIND_OF_TYPE = {name: kind for kind, names in _NODE_TYPES.items() for name in names.split()}
_WRAPPERS = ("decorated_definition", "export_statement", "template_declaration", "expression_statement")
_DECORATORS = ("attribute_item", "decorator")
_GUARD = re.compile(r"if\W+(__name__\s*==|require\.main\s*==)")
_DEEPEST = 6


@dataclass(frozen=True)
class Unit:
    """Lines are 0-based and half-open."""

    kind: Kind
    name: str
    lead: int
    """The first line of the comments directly above, or `start`."""
    start: int
    """The first line, decorators included."""
    end: int
    header: str = ""
    members: tuple["Unit", ...] = ()

    @property
    def is_definition(self) -> bool:
        return self.kind in ("function", "container")

    @property
    def short_name(self) -> str:
        return re.split(r"[.:\s]+", self.name)[-1]


def outline(path: str, text: str) -> tuple[Unit, ...]:
    """Empty for a language that is not parsed."""
    language = language_of(path)
    return _units(parse(language, text).named_children, 0) if language else ()


def descend(units: Sequence[Unit], parents: tuple[Unit, ...] = ()) -> Iterator[tuple[tuple[Unit, ...], Unit]]:
    """Every unit at every depth, with the containers around it."""
    for unit in units:
        yield parents, unit
        yield from descend(unit.members, (*parents, unit))


def defined_names(path: str, text: str) -> set[str]:
    return {unit.short_name for _, unit in descend(outline(path, text)) if unit.is_definition}


def signatures(path: str, text: str) -> str:
    """What a caller needs to know of a file: its public definitions, without their bodies."""
    lines = []
    for parents, unit in descend(outline(path, text)):
        is_public = not any(re.match(r"_(?!_init__)", each.name) for each in (*parents, unit))
        if is_public and (unit.is_definition or (unit.kind == "assignment" and _is_interface(unit, parents))):
            lines.append("    " * len(parents) + unit.header)
    return "\n".join(lines)


def _is_interface(assignment: Unit, parents: tuple[Unit, ...]) -> bool:
    return bool(parents) or assignment.name.isupper() or "exports" in assignment.name


def _text(node: "Node | None") -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def _units(nodes: Sequence["Node"], depth: int) -> tuple[Unit, ...]:
    units: list[Unit] = []
    decorated_from: int | None = None
    for node in nodes:
        if node.type in _DECORATORS:
            decorated_from = node.start_point[0] if decorated_from is None else decorated_from
            continue
        unit = _unit(node, depth)
        if decorated_from is not None:
            unit, decorated_from = replace(unit, lead=decorated_from, start=decorated_from), None
        last = units[-1] if units else None
        if last and unit.start < last.end:
            # Units are edited by the line, so those that share one count as one.
            units[-1] = replace(last, end=max(last.end, unit.end))
        elif last and last.kind == unit.kind == "comment" and last.end == unit.start:
            units[-1] = replace(last, end=unit.end)
        elif last and last.kind == "comment" and last.end == unit.start and unit.is_definition and last.name:
            units[-1] = replace(unit, lead=last.start)
        else:
            units.append(unit)
    return tuple(units)


def _unit(node: "Node", depth: int) -> Unit:
    start, end = node.start_point[0], node.end_point[0] + bool(node.end_point[1])
    inner = node
    while inner.type in _WRAPPERS and inner.named_children:
        inner = inner.named_children[-1]
    kind = _KIND_OF_TYPE.get(inner.type, "statement")
    if kind == "comment":
        # Only a named comment attaches to the definition below; a docstring or a #! line belongs to the file.
        attaches = "comment" in inner.type and not _text(inner).startswith("#!")
        return Unit(kind, "comment" if attaches else "", start, start, end)
    source = node.text or b""
    if kind == "statement" and _GUARD.match(source[:80].decode("utf-8", "replace")):
        return Unit("guard", "__main__", start, start, end)
    if kind == "assignment" and re.match(rb"(const|let|var)\b[^=]*=\s*require\(", source):
        kind = "import"
    elif kind == "assignment" and re.match(
        rb"[^=]*=\s*(async\s*)?(function\b|(\([^)]*\)[^=]*|\w+\s*)=>)", source
    ):
        kind = "function"
    name = _name(inner) if kind not in ("import", "statement") else ""
    if not name:
        return Unit("import" if kind == "import" else "statement", "", start, start, end)
    body = inner.child_by_field_name("body")
    header = source[: body.start_byte - node.start_byte] if body else source.partition(b"\n")[0]
    members = _members(inner, body, depth) if kind == "container" and depth < _DEEPEST else ()
    return Unit(kind, name, start, start, end, _one_line(header), members)


def _one_line(header: bytes) -> str:
    return " ".join(re.sub(r"\n\s*#.*", "", header[:600].decode("utf-8", "replace")).split())[:240]


def _members(container: "Node", body: "Node | None", depth: int) -> tuple[Unit, ...]:
    if container.type == "preproc_ifdef":
        return _units(container.named_children[1:], depth + 1)
    members = _units(body.named_children, depth + 1) if body else ()
    return members if members and members[0].start > container.start_point[0] else ()


def _name(node: "Node") -> str:
    if node.type == "impl_item":
        trait, target = (_text(node.child_by_field_name(part)) for part in ("trait", "type"))
        return f"impl {trait} for {target}" if trait else f"impl {target}"
    if receiver := node.child_by_field_name("receiver"):
        owner = re.findall(r"\w+", re.sub(r"\[.*", "", _text(receiver)))[-1:]
        return ".".join([*owner, _text(node.child_by_field_name("name"))])
    if named := node.child_by_field_name("name") or node.child_by_field_name("left"):
        return _text(named)
    if declarator := node.child_by_field_name("declarator") or node.child_by_field_name("property"):
        return _name(declarator) or _text(declarator).lstrip("&* ").partition("(")[0]
    for child in node.named_children:
        if child.type in ("variable_declarator", "type_spec", "type_alias", "const_spec", "var_spec"):
            return _name(child)
    return ""
