"""The writer: produces a new file."""

import re
from collections.abc import Mapping

from ..errors import UnusableReply
from ..llm.file_replies import fence_tag, file_text, is_settled
from ..llm.model import Model, Request
from ..llm.replies import fence_for
from ..workspace.languages import is_python, suffix_of
from ..workspace.syntax import has_syntax
from .gate import gate_new_file
from .given_code import code_to_continue, unfinished
from .imports import first_imports, with_missing_imports, without_copies
from .mentions import mentioned_names
from .plan import Task
from .prompting import Brief, Question, compose

# What a small model adds after the code that it was asked to complete.
_DEMONSTRATION = re.compile(r"^(# ?(?i:example|test|usage)|print\(|assert |if __name__)", re.MULTILINE)


def opening_fence(path: str, shown: str = "") -> str:
    """Markdown is likely to hold blocks of its own, so it gets a longer fence."""
    return fence_for(shown + ("```" if suffix_of(path) == ".md" else "")) + fence_tag(path)


def writer_question(
    model: Model, task: Task, neighbours: Mapping[str, str], is_only_file: bool, brief: Brief, label: str
) -> Question[str]:
    path = task.file_path or ""
    fence = opening_fence(path)
    wanted = set(mentioned_names(task.description))
    given = code_to_continue(brief.objective) if is_only_file and is_python(path) else ""
    start = given or first_imports(path, brief.objective, neighbours)
    opening = f"{fence}\n{start}" if suffix_of(path) != ".md" else ""

    def without_demonstration(reply: str) -> str:
        is_ours = given and model.begins_replies and reply.startswith(opening)
        found = _DEMONSTRATION.search(reply, len(opening)) if is_ours else None
        return (
            f"{reply[: found.start()].rstrip()}\n```"
            if found and "```" not in reply[len(opening) : found.start()]
            else reply
        )

    def read(reply: str) -> str:
        code = gate_new_file(path, file_text(without_demonstration(reply), path, None))
        if given and (left := unfinished(code) & unfinished(given)):
            raise UnusableReply(f"`{min(left)}` still has no body")
        return with_missing_imports(path, without_copies(path, code, neighbours), neighbours)

    def is_complete(reply: str) -> bool:
        opened_by_us = bool(opening) and model.begins_replies
        if opened_by_us and not has_syntax(path):
            return reply.count("```") >= 2
        return is_settled(without_demonstration(reply), path, wanted, opened_by_us)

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
