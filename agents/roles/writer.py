"""The writer: produces a new file."""

import ast
from collections.abc import Mapping

from ..errors import UnusableReply
from ..llm.file_replies import fence_tag, file_text, is_settled
from ..llm.model import Model, Request
from ..llm.replies import fence_for
from ..workspace.languages import is_python, suffix_of
from ..workspace.syntax import has_syntax, syntax_error
from ..workspace.text import bare_lines, join_lines
from .gate import gate_new_file
from .imports import with_missing_imports
from .mentions import code_blocks, mentioned_names
from .plan import Task
from .prompting import Brief, Question, compose


def opening_fence(path: str, shown: str = "") -> str:
    """Markdown is likely to hold blocks of its own, so it gets a longer fence."""
    return fence_for(shown + ("```" if suffix_of(path) == ".md" else "")) + fence_tag(path)


def writer_question(
    model: Model, task: Task, neighbours: Mapping[str, str], is_only_file: bool, brief: Brief, label: str
) -> Question[str]:
    path = task.file_path or ""
    fence = opening_fence(path)
    wanted = set(mentioned_names(task.description))
    given = _code_to_continue(brief.objective) if is_only_file and is_python(path) else ""
    opening = f"{fence}\n{given}" if suffix_of(path) != ".md" else ""

    def read(reply: str) -> str:
        code = gate_new_file(path, file_text(reply, path, None))
        if given and is_python(path) and _unfinished(code) & _unfinished(given):
            raise UnusableReply(f"`{min(_unfinished(code) & _unfinished(given))}` still has no body")
        return with_missing_imports(path, code, neighbours)

    def is_complete(reply: str) -> bool:
        opened_by_us = bool(opening) and model.connection.is_embedded
        if opened_by_us and not has_syntax(path):
            return reply.count("```") >= 2
        return is_settled(reply, path, wanted, opened_by_us)

    prompt = compose(model, "writer", brief, path=path, task=task.description, fence=fence)
    request = Request(
        label,
        prompt,
        task_id=task.id,
        temperature=brief.temperature,
        opening=opening,
        is_complete=is_complete,
    )
    return Question(request, read)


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


def _unfinished(code: str) -> set[str]:
    return {node.name for node in _bodiless(code)}


def _code_to_continue(objective: str) -> str:
    """Code that the objective gives with a body left open, up to that body.

    Beginning the reply with it spares the model from copying it, and keeps the user's names and helpers.
    """
    for block in code_blocks(objective):
        stubs = _bodiless(block) if len(block) < 4000 and syntax_error("given.py", block) is None else []
        if stubs and ast.get_docstring(stubs[0]):
            return join_lines(bare_lines(block)[: stubs[0].body[0].end_lineno])
    return ""
