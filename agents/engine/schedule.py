"""Steps 3 and 4 for the whole plan. Model calls run at once; this thread alone writes and runs commands."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import asdict

from ..errors import EditError, PathError, PromptTooLong, Stopped, UnusableReply
from ..events import TaskFinished, TaskStarted
from ..roles.plan import Task, prerequisites
from ..roles.proposal import Proposal
from ..roles.router import agent_for_file
from ..workspace.text import clip
from . import briefing
from .commands import carry_out_command
from .outcome import TaskOutcome
from .proposing import FileJob
from .renaming import carry_through, find_rename, subject_of
from .session import Session

_TASK_FAULTS = (UnusableReply, EditError, PathError, PromptTooLong)
_RETRY_TEMPERATURE = 0.7


class Schedule:
    def __init__(self, session: Session, tasks: list[Task]) -> None:
        self._session, self.tasks = session, tasks
        self._waits = prerequisites(tasks)
        self.outcomes = {
            entry["task_id"]: TaskOutcome(**entry["outcome"]) for entry in session.journal.all("task_outcome")
        }
        self._asking: dict[Future[Proposal], FileJob] = {}
        self._files = session.tree.visible_files()
        self._unchanged: set[int] = set()

    def run(self) -> None:
        session = self._session
        is_first_plan = session.journal.last("replanned") is None
        for task in self.tasks:
            if is_first_plan and (outcome := self.outcomes.get(task.id)):
                session.listener(TaskFinished(task_id=task.id, status=outcome.state, reason=outcome.reason))
        self._width = 1 if session.settings.feedback else session.model.connection.jobs
        self._pool = ThreadPoolExecutor(self._width)
        try:
            self._drive()
        except BaseException:
            session.model.budget.cancel()
            raise
        finally:
            self._pool.shutdown(cancel_futures=True)

    def job_for(self, task: Task, after_all: bool = False) -> FileJob:
        """With `after_all`, the job sees every task's work, as a repair must."""
        session = self._session
        earlier = [other for other in self.tasks if other.id in self._waits[task.id] or after_all]
        other_files = [
            other.file_path for other in self.tasks if other.file_path and other.file_path != task.file_path
        ]
        job = FileJob(session, task, briefing.neighbours(session, task, earlier, self._files), other_files)
        job.corrections = [
            entry["text"] for entry in session.journal.all("correction") if entry["task_id"] == task.id
        ]
        return job

    def _drive(self) -> None:
        stop: Stopped | None = None
        while self._asking or (stop is None and any(task.id not in self.outcomes for task in self.tasks)):
            # The pool holds calls to its width. A queue behind it keeps it busy while this thread writes.
            most = 1 if self._width == 1 else self._width * 2
            if stop is None and len(self._asking) < most and (task := self._next_ready()):
                self._session.model.budget.check()
                self._start(task)
                continue
            for future in wait(self._asking, return_when=FIRST_COMPLETED).done:
                job = self._asking.pop(future)
                # The calls in flight are paid for, so they are seen through before the run stops.
                if isinstance(error := future.exception(), Stopped):
                    stop = stop or error
                    self._asking = {other: job for other, job in self._asking.items() if not other.cancel()}
                    continue
                try:
                    self._apply(job, future.result())
                except _TASK_FAULTS as fault:
                    self._finish(job.task, TaskOutcome("failed", _reason(fault), attempts=job.used))
        if stop:
            raise stop

    def _next_ready(self) -> Task | None:
        started = {*self.outcomes, *(job.task.id for job in self._asking.values())}
        ready = (
            task
            for task in self.tasks
            if task.id not in started and self._waits[task.id] <= self.outcomes.keys()
        )
        return next((task for task in ready if not (self._asking and _works_alone(task))), None)

    def _start(self, task: Task) -> None:
        session = self._session
        for other in sorted(self._waits[task.id]):
            outcome = self.outcomes[other]
            if outcome.state == "failed" or (
                outcome.state == "skipped" and outcome.blocks and other in task.depends_on
            ):
                self._finish(
                    task, TaskOutcome("skipped", f"it waits for task {other}, which did not succeed")
                )
                return
        agent = "command" if task.is_command else agent_for_file(task.file_path or "", session.playground)
        session.emit(
            TaskStarted(task_id=task.id, agent=agent, description=task.description, file_path=task.file_path)
        )
        rename = None if task.is_command else find_rename(task.description)
        subject = subject_of(session, rename) if rename and rename.is_all else None
        if not (task.is_command or subject):
            self._ask(self.job_for(task))
            return
        try:
            if rename and subject:
                is_done = carry_through(session, rename, subject, f"task {task.id}", task.id)
                outcome = TaskOutcome("done") if is_done else TaskOutcome("skipped", "you skipped it")
            else:
                outcome = carry_out_command(session, task)
        except _TASK_FAULTS as fault:
            outcome = TaskOutcome("failed", _reason(fault))
        self._finish(task, outcome)
        self._files = session.list_again().visible_files()

    def _ask(self, job: FileJob, *notes: str, temperature: float = 0) -> None:
        # Here rather than in a worker, so that Ctrl-C can end a download of the model.
        self._session.model.connection.reach()
        self._asking[self._pool.submit(job.propose, notes, temperature)] = job

    def _apply(self, job: FileJob, proposal: Proposal) -> None:
        session, task = self._session, job.task
        if proposal.changes_nothing:
            self._handle_no_change(job)
            return
        decision = session.review(f"Task {task.id}: {task.description}", proposal.diff, "diff")
        if decision.action == "skip":
            self._finish(task, TaskOutcome("skipped", "you skipped it"))
        elif decision.action == "correct":
            job.correct(decision.correction)
            session.record("correction", {"task_id": task.id, "text": decision.correction})
            self._ask(job, f"You proposed this, which was not applied:\n{clip(proposal.diff(), 3000)}")
        elif write_if_current(session, proposal, f"task {task.id}", task.id):
            self._finish(task, TaskOutcome("done", attempts=job.used))
        else:
            session.drop(job.label, f"{proposal.path} was edited while the model was working")
            if not job.has_attempts_left:
                raise UnusableReply(f"{proposal.path} was edited while the model was working")
            self._ask(job)

    def _handle_no_change(self, job: FileJob) -> None:
        """Small models echo a file. If the model twice finds nothing to change, the checks decide."""
        if job.task.id in self._unchanged or not job.has_attempts_left:
            self._finish(
                job.task, TaskOutcome("done", f"the model left {job.path} as it was", attempts=job.used)
            )
            return
        self._unchanged.add(job.task.id)
        self._session.drop(job.label, "it changed nothing")
        self._ask(job, "Your last reply changed nothing. Make the change.", temperature=_RETRY_TEMPERATURE)

    def _finish(self, task: Task, outcome: TaskOutcome) -> None:
        session = self._session
        self.outcomes[task.id] = outcome
        with session.history.store.transaction():
            session.record("task_outcome", {"task_id": task.id, "outcome": asdict(outcome)})
            session.settle([f"task {task.id}"])
        session.emit(TaskFinished(task_id=task.id, status=outcome.state, reason=outcome.reason))


def write_if_current(session: Session, proposal: Proposal, owner: str, task_id: int | None) -> bool:
    with session.step(owner, task_id, [proposal.path]):
        if is_current := proposal.is_current(session.playground):
            proposal.write(session.playground)
    return is_current


def _works_alone(task: Task) -> bool:
    """A command or a rename may touch any file, so no call may be in flight."""
    rename = find_rename(task.description)
    return task.is_command or (rename is not None and rename.is_all)


def _reason(fault: Exception) -> str:
    return f"no reply was usable; the last: {fault}" if isinstance(fault, UnusableReply) else str(fault)
