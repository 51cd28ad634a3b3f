"""Python that the objective gives with a function's body left open."""

import ast

from ..workspace.syntax import syntax_error
from ..workspace.text import bare_lines, join_lines
from .mentions import code_blocks


def _bodiless(code: str) -> list[ast.FunctionDef]:
    def is_filler(statement: ast.stmt) -> bool:
        return isinstance(statement, ast.Pass) or (
            isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        )

    return [
        node
        for node in ast.parse(code).body
        if isinstance(node, ast.FunctionDef) and all(map(is_filler, node.body))
    ]


def unfinished(code: str) -> set[str]:
    return {node.name for node in _bodiless(code)}


def code_to_continue(objective: str) -> str:
    """Code that the objective gives with a body left open, up to that body.

    Beginning the reply with it spares the model from copying it, and keeps the user's names and helpers.
    """
    for block in code_blocks(objective):
        stubs = _bodiless(block) if len(block) < 4000 and syntax_error("given.py", block) is None else []
        if stubs and ast.get_docstring(stubs[0]):
            return join_lines(bare_lines(block)[: stubs[0].body[0].end_lineno])
    return ""
