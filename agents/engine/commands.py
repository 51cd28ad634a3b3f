"""Carries out one command task."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..events import CommandFinished
from ..roles.command import command_question
from ..roles.plan import Task
from ..roles.prompting import Brief, ask_until_usable
from ..sandbox.process import CommandResult
from ..workspace.text import clip
from ..workspace.tree import changed_since, walk
from . import briefing
from .outcome import TaskOutcome
from .planning import attempts
from .session import Session
from .shell import is_install

_MOST_LISTED_FILES = 30


def carry_out_command(session: Session, task: Task) -> TaskOutcome:
    owner, command = f"task {task.id}", task.command
    notes: list[str] = []
    # The user's literal command runs as written; one from the planner is a first attempt like any other.
    may_retry = command is None or not session.journal.header.get("plan")
    labels = attempts(owner, 2 if command else 1, session.settings.attempts)
    tried: list[str] = []
    while True:
        command = command or _ask(session, task, notes, labels)
        decision = session.review(f"Task {task.id}: {task.description}", partial(str, command), "command")
        if decision.action == "skip":
            return TaskOutcome("skipped", "you skipped it")
        if decision.action == "correct":
            task = replace(task, description=f"{task.description} The user adds: {decision.correction}")
            notes, command, may_retry, tried = [f"You proposed: {command}"], None, True, []
            labels = attempts(
                f"{owner}, correction {len(session.journal.all('feedback'))}", 1, session.settings.attempts
            )
            continue
        result = run_as_step(session, owner, task.id, command)
        excuse = session.shell.excuse(command, result)
        if excuse and is_install(command):
            if not (
                session.shell.is_offline and session.operator and session.operator.allow_network(command)
            ):
                session.warn(f"Not installed: {excuse}")
                return TaskOutcome("skipped", excuse, blocks=False)
            session.roll_back([owner], keep_copies=True)
            result, excuse = run_as_step(session, owner, task.id, command, network=True), None
        if result.exit_code == 0:
            return TaskOutcome("done")
        tried.append(command)
        problem = excuse or f"`{clip(command, 200)}` " + (
            "timed out" if result.timed_out else f"exited with {result.exit_code}"
        )
        if not may_retry or tried.count(command) > 1 or len(tried) >= session.settings.attempts:
            return TaskOutcome("failed", problem)
        session.drop(f"{owner}, attempt {len(tried)}", problem.rstrip("."))
        session.roll_back([owner], keep_copies=True)
        notes, command = (
            [
                f"This command failed{', and was undone' * (not session.is_shared)}: "
                f"{command}\n{clip(result.output, 1500)}\n{excuse or ''}".rstrip()
            ],
            None,
        )


def _ask(session: Session, task: Task, notes: list[str], labels: Iterator[str]) -> str:
    files = session.list_again().visible_files()
    background = [
        briefing.machine(session),
        briefing.file_list(files, (), _MOST_LISTED_FILES),
        *reversed(session.findings),
    ]
    brief = Brief(session.objective, [*background, briefing.house_rules(session)], notes, 0.5 if notes else 0)
    return ask_until_usable(
        session.model, brief, labels, partial(command_question, session.model, task), session.drop
    )


def run_as_step(
    session: Session, owner: str, task_id: int | None, command: str, network: bool = False
) -> CommandResult:
    root = session.playground.root
    before = walk(root)
    with session.step(owner, task_id) as changes:
        began = time.time_ns()
        result = session.shell.run(command, network=network)
        session.emit(CommandFinished(task_id=task_id, command=command, **vars(result)))
    if session.is_shared:
        session.maybe_the_users.update(change.path for change in changes)
    after = walk(root)
    touched = {
        path for path in {*before.dependencies, *after.dependencies} if changed_since(root / path, began)
    }
    if touched := touched | (set(before.repositories) ^ set(after.repositories)):
        session.warn(
            f"Undo cannot restore {', '.join(sorted(touched))}: snapshots leave out dependencies and .git."
        )
    return result
