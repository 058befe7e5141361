"""A set of the officer's files, as checked against one study."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from coordinator.contract.study import Study
from siteapp.gui.bridge import Job
from siteapp.gui.session import Session
from siteapp.gui.worker import tasks
from siteapp.gui.worker.protocol import Failure
from siteapp.gui.worker.records import Checked
from siteapp.intake.choices import Choices
from siteapp.intake.report import Decision, Report, answer


class Reading(QObject):
    changed = Signal()
    progressed = Signal(float, str)

    def __init__(self, session: Session, *, need_outcome: bool) -> None:
        super().__init__(session)
        self.session, self.need_outcome = session, need_outcome
        self.study: Study | None = None
        self.paths: list[Path] = []
        self.report: Report | None = None
        self.problem = ""
        # What each view of the report was last showing.
        self.bookmarks: dict[str, str] = {}
        # Names the cohort in the worker. Each check gets a new one, so that what is joined is
        # what the officer saw.
        self.token = ""
        self._choices = Choices()
        self._job: Job[Any] | None = None
        session.worker.crashed.connect(self.reset)

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def usable(self) -> bool:
        return not self.busy and self.report is not None and self.report.ok

    @property
    def unconfirmed_units(self) -> list[Decision]:
        return [
            decision
            for decision in (self.report.decisions if self.report else [])
            if decision.key == "unit" and self._choices.get(decision.file, "unit") is None
        ]

    @property
    def ready(self) -> bool:
        return self.usable and not self.unconfirmed_units

    def set_paths(self, paths: Sequence[Path]) -> None:
        self.paths = list(dict.fromkeys(paths))
        self.reset()

    def reset(self) -> None:
        self._let_go()
        self.report = None
        self.changed.emit()

    def check(self) -> None:
        assert self.study is not None
        self._let_go()
        self.token = uuid.uuid4().hex
        self._job = (
            self.session.worker.start(
                tasks.files.check, self.token, self.study, self.paths, self.need_outcome
            )
            .on_news(lambda news: self.progressed.emit(*news))
            .then(self._keep)
            .on_failure(self._fail)
        )
        self.changed.emit()

    def answer(self, decisions: Sequence[Decision], value: str) -> None:
        for decision in decisions:
            self._choices = answer(self._choices, decision, value)
        self._save_and_check()

    def forget_answers(self) -> None:
        self._choices = Choices()
        self._save_and_check()

    def confirm_units(self) -> None:
        """The cohort was read with these very proposals, so it needs no new check."""
        for decision in self.unconfirmed_units:
            self._choices = answer(self._choices, decision, decision.value)
        self.session.worker.call(tasks.files.save_choices, self.paths, self._choices)
        self.changed.emit()

    def _save_and_check(self) -> None:
        self._let_go()
        self._job = self.session.worker.call(tasks.files.save_choices, self.paths, self._choices)
        self._job.then(lambda _: self.check()).on_failure(self._fail)
        self.changed.emit()

    def _let_go(self) -> None:
        if self._job:
            self._job.drop()
        if self.token:
            self.session.worker.call(tasks.files.forget, self.token)
        self._job, self.token, self.problem = None, "", ""

    def _keep(self, checked: Checked) -> None:
        self._job, self.report, self._choices = None, checked.report, checked.choices
        self.changed.emit()

    def _fail(self, failure: Failure) -> None:
        self._job, self.report, self.problem = None, None, failure.message
        self.changed.emit()
