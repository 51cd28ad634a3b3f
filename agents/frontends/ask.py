"""`babycoder ask`: one answer, or a conversation."""

import argparse
import contextlib
import io
import secrets
import sys
from collections.abc import Iterator

from ..announcing.announcement import Announcement
from ..announcing.announcer import Announcer
from ..assistant.conversation import Conversation, mood_of
from ..assistant.toolset import UserTools, load_user_tools
from ..engine.verdict import verdict_on
from ..engine.workshop import Workshop, open_workshop
from ..errors import BabycoderError, UsageError
from ..settings import Settings
from ..userfiles import checked_objective, read_typed_stream
from .asking import TerminalOperator
from .notices import RunsView, note, open_announcer, options_of, project_hint, without_resume
from .signals import rearm_signals
from .speech import SpeechPrinter

_FAREWELLS = ("exit", "quit", "/exit", "/quit")


def ask(settings: Settings, arguments: argparse.Namespace) -> int:
    question = arguments.question
    if question == "-":
        question = read_typed_stream(sys.stdin.buffer, "The question")
    if question is not None and not question.strip():
        raise UsageError('The question is empty. Ask one: babycoder ask "What does main.py do?"')
    own = load_user_tools(arguments.tools) if arguments.tools else UserTools()
    session = arguments.session or (secrets.token_hex(4) if question is None else None)
    conversation = Conversation(own, session)
    # In a piped conversation the next line is a question, not an answer to ours.
    can_be_asked = question is not None or sys.stdin.isatty()
    if "read_file" in own.builtins and (hint := project_hint(settings)):
        note(hint)
    with (
        contextlib.closing(RunsView(sys.stderr, shows_diffs=not settings.feedback)) as view,
        open_announcer(settings) as announcer,
        open_workshop(
            options_of(arguments), view, TerminalOperator(view) if can_be_asked else None
        ) as workshop,
    ):
        if question is not None:
            return answer(conversation, workshop, question, announcer)
        status = 0
        for question in _questions(workshop, session or ""):
            try:
                status = max(status, answer(conversation, workshop.anew(), question, announcer))
            except KeyboardInterrupt:
                if not (sys.stdin.isatty() and rearm_signals()):
                    raise
                note("Interrupted.")
        return 0 if sys.stdin.isatty() else status


def answer(
    conversation: Conversation, workshop: Workshop, question: str, announcer: Announcer, label: str = ""
) -> int:
    """Shows the answer and announces it. Returns the exit status."""
    details = {"trigger": label} if label else {}
    try:
        question = checked_objective(question, "The question")
        workshop.connection.reach()
        with contextlib.closing(SpeechPrinter()) as printer:
            text = conversation.answer(workshop, question, printer.add, printer.show_call, printer.wait)
    except BabycoderError as error:
        note(f"babycoder: {without_resume(str(error))}", "31")
        announcer(Announcement("answer", str(error), "sad", details))
        return verdict_on(error, has_begun=False).exit_code
    mood = mood_of(workshop.model, text) if announcer.shows_moods else ""
    announcer(Announcement("answer", text, mood, details))
    # The model may call a failed run a success.
    return workshop.last_run.exit_code if workshop.last_run else 0


def _questions(workshop: Workshop, session: str) -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    for line in _typed_lines(workshop, session) if sys.stdin.isatty() else iter(sys.stdin.readline, ""):
        if line.strip().lower() in _FAREWELLS:
            return
        if line.strip():
            yield line


def _typed_lines(workshop: Workshop, session: str) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import InMemoryHistory

    said = workshop.memory.short_term(workshop.settings.user, session).get("messages", [])
    prompt: PromptSession[str] = PromptSession(
        history=InMemoryHistory([m["content"] for m in said if m["role"] == "user"])
    )
    note(f"Ctrl-D leaves. To go on another time: babycoder ask --session {session}")
    while True:
        try:
            yield prompt.prompt([("bold", "\n> ")])
        except KeyboardInterrupt:
            if not rearm_signals():
                raise
        except EOFError:
            return
