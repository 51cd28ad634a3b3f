"""How a task ended."""

from dataclasses import dataclass

from ..events import TaskState


@dataclass(frozen=True)
class TaskOutcome:
    state: TaskState
    reason: str = ""
    blocks: bool = True
    """False for a skipped install: the code that needs the package is still written."""
    attempts: int = 0
