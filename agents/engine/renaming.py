"""A rename is carried through every caller by the program, which cannot forget one."""

import keyword
import re
from typing import NamedTuple

from ..errors import EditError
from ..roles.mentions import existing_mentions, prose
from ..roles.proposal import Proposal, read_if_present
from ..workspace.symbols import Definition, files_using, find_definitions, is_ambiguous, renamed
from ..workspace.syntax import new_syntax_error
from .session import Session

_KIND = r"(?:the )?(?:(?:function|method|class|constant|type|struct) )?"
_RENAME = re.compile(
    rf"\brename {_KIND}`?(?:\w+\.)?(?P<old>[A-Za-z_]\w*)(?:\(\))?`?(?: (?:function|method|class))?"
    r"(?: in `?[\w./-]+`?)? (?:to|as|->) `?(?P<new>[A-Za-z_]\w*)(?!\.?\w)(?:\(\))?`?",
    re.IGNORECASE,
)
_ONLY_CALLERS = re.compile(
    r"(?i)(?:[\s,.]|[\w/]+\.\w+|\b(?:and|in|update|fix|including|with|all|every|everywhere|its|the|of|it|callers?|calls?|uses?|usages?|"
    r"references?|imports?|across|throughout|files|project|codebase|too|please)\b)*+"
)


class Rename(NamedTuple):
    old: str
    new: str
    is_all: bool
    """Whether the text asks for nothing else."""


def find_rename(text: str) -> Rename | None:
    text = prose(text[:20_000])
    found = _RENAME.search(text)
    rest = text[: found.start()] + text[found.end() :] if found else ""
    return Rename(found["old"], found["new"], bool(_ONLY_CALLERS.fullmatch(rest))) if found else None


def subject_of(session: Session, rename: Rename) -> Definition | None:
    """The one definition, under its old name or already under its new one. With several, a model must decide."""
    files = session.list_again().visible_files()
    found = find_definitions(session.playground.root, files, [rename.old, rename.new])
    named = existing_mentions(session.objective, files)
    if len(found) != 1 or (named and found[0].path not in named) or keyword.iskeyword(rename.new):
        return None
    (subject,) = found
    if subject.parents:
        # `.get` and `.add` are called on many things that are not ours.
        is_unsafe = any(hasattr(kind, rename.old) for kind in (dict, list, set, str))
    else:
        users = files_using(session.playground.root, files, [rename.old])
        is_unsafe = any(is_ambiguous(path, text, rename.old, subject.path) for path, text in users)
    return None if is_unsafe else subject


def carry_through(
    session: Session, rename: Rename, subject: Definition, owner: str, task_id: int | None
) -> bool:
    """Return False if the user declined."""
    root, is_member = session.playground.root, bool(subject.parents) or "." in subject.unit.name
    proposals, doubtful = [], []
    for path, _ in files_using(root, session.tree.visible_files(), [rename.old]):
        if basis := read_if_present(session.playground, path):
            shown = session.redactor.text(basis.plain)
            text = renamed(path, shown, rename.old, rename.new, subject.path, is_member)
            if error := new_syntax_error(path, shown, text):
                raise EditError(f"The new name would break {path} at {error}.")
            proposals += [Proposal.of(path, basis, text, session.redactor)] if text != shown else []
            doubtful += [path] if re.search(rf"\b{rename.old}\b", text) else []
    if doubtful and proposals:
        session.warn(
            f"`{rename.old}` was left where it seems to mean something else: {', '.join(doubtful[:10])}."
        )
    if not proposals:
        return True
    if (
        session.review(
            f"Rename {rename.old} to {rename.new}", lambda: "".join(p.diff() for p in proposals), "diff"
        ).action
        != "accept"
    ):
        return False
    session.record("renamed", {"paths": [proposal.path for proposal in proposals]})
    with session.step(owner, task_id, [proposal.path for proposal in proposals]):
        for proposal in proposals:
            if proposal.is_current(session.playground):
                proposal.write(session.playground)
    return True


def finish_rename(session: Session) -> None:
    """After the tasks: if they renamed the definition, see to the callers that they missed."""
    rename = find_rename(session.objective)
    subject = subject_of(session, rename) if rename else None
    if rename and subject and subject.unit.short_name == rename.new:
        carry_through(session, rename, subject, "rename", None)
        session.settle(["rename"])
