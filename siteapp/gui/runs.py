"""The studies that the worker is taking part in, as the window sees them."""

import time
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal

from siteapp.federation.records import Progress, RosterQuestion
from siteapp.gui.bridge import Job, Worker
from siteapp.gui.worker import tasks
from siteapp.gui.worker.protocol import Failure

_ROUNDS_TIMED = 20


@dataclass
class Run:
    job: Job[None] | None = None
    progress: Progress | None = None
    question: RosterQuestion | None = None
    failure: Failure | None = None
    stopping: bool = False
    # When each of the latest rounds was first seen.
    marks: list[tuple[int, float]] = field(default_factory=list)

    @property
    def seconds_left(self) -> float | None:
        if not (self.job and self.progress) or len(self.marks) < 2:
            return None
        (first, began), (last, ended) = self.marks[0], self.marks[-1]
        return (self.progress.rounds - last) * (ended - began) / (last - first)


class Runs(QObject):
    changed = Signal(str)
    ended = Signal(str)

    def __init__(self, worker: Worker) -> None:
        super().__init__(worker)
        self._worker = worker
        self._runs: dict[str, Run] = {}

    def of(self, account_id: str) -> Run:
        return self._runs.setdefault(account_id, Run())

    @property
    def live(self) -> list[str]:
        return [account_id for account_id, run in self._runs.items() if run.job]

    def start(self, account_id: str) -> None:
        if self.of(account_id).job:
            return
        run = self._runs[account_id] = Run()
        run.job = (
            self._worker.start(tasks.training.attend, account_id)
            .on_news(lambda progress: self._note(account_id, progress))
            .on_question(lambda question: self._ask(account_id, question))
            .then(lambda _: self._end(account_id, None))
            .on_failure(lambda failure: self._end(account_id, failure))
        )
        self.changed.emit(account_id)

    def stop(self, account_id: str) -> None:
        run = self.of(account_id)
        if run.job:
            run.stopping = True
            run.job.stop()
            self.changed.emit(account_id)

    def confirm_roster(self, account_id: str) -> None:
        run = self.of(account_id)
        if run.job and run.question:
            run.job.answer(True)
            self._ask(account_id, None)

    def _note(self, account_id: str, progress: Progress) -> None:
        run = self.of(account_id)
        run.progress = progress
        if progress.round > (run.marks[-1][0] if run.marks else 0):
            run.marks = [*run.marks[-_ROUNDS_TIMED:], (progress.round, time.monotonic())]
        self.changed.emit(account_id)

    def _ask(self, account_id: str, question: RosterQuestion | None) -> None:
        self.of(account_id).question = question
        self.changed.emit(account_id)

    def _end(self, account_id: str, failure: Failure | None) -> None:
        run = self.of(account_id)
        run.failure = None if run.stopping else failure
        run.job, run.question, run.stopping = None, None, False
        self.ended.emit(account_id)
        self.changed.emit(account_id)
