"""The steps of joining a study, of tuning its model again, and of scoring patients."""

from pathlib import Path

from msgspec.structs import replace
from PySide6.QtGui import QHideEvent, QShowEvent

from coordinator.contract.study import Study
from siteapp.gui.bridge import Worker
from siteapp.gui.pages.budget import BudgetPage
from siteapp.gui.pages.checks import ChecksPage
from siteapp.gui.pages.files import FilesPage
from siteapp.gui.pages.model import ModelPage
from siteapp.gui.pages.results import ResultsPage
from siteapp.gui.pages.review import ReviewPage
from siteapp.gui.pages.scores import ScoresPage
from siteapp.gui.pages.training import TrainingPage
from siteapp.gui.pages.tuning import TuningPage
from siteapp.gui.reading import Reading
from siteapp.gui.scoring import Scoring
from siteapp.gui.session import Session
from siteapp.gui.text import tr
from siteapp.gui.widgets.page import Flow
from siteapp.gui.worker import tasks
from siteapp.gui.worker.records import Draft


class StudyFlow(Flow):
    def __init__(self, session: Session, account_id: str) -> None:
        reading = self.reading = Reading(session, need_outcome=True)
        # Rehearsals seed torch, so they get a process of their own, away from any real study.
        rehearser = self._rehearser = Worker(session)
        rehearser.faulted.connect(session.log.error)
        super().__init__(
            {
                "review": (tr("Study"), lambda: ReviewPage(session, account_id)),
                "files": (tr("Files"), lambda: FilesPage(reading)),
                "checks": (tr("Checks"), lambda: ChecksPage(reading)),
                "budget": (tr("Budget"), lambda: BudgetPage(reading, account_id, rehearser)),
                "training": (tr("Training"), lambda: TrainingPage(session, account_id)),
                "results": (tr("Results"), lambda: ResultsPage(session, account_id)),
            }
        )
        self._session, self._id = session, account_id
        reading.paths = [Path(path) for path in self._draft.paths]
        session.changed.connect(self._follow)
        reading.changed.connect(self._keep_draft)
        self._follow()
        self.go(self.reachable()[-1] if reading.paths or self._joined else "review")

    def reachable(self) -> list[str]:
        if self._joined:
            line = self._session.line(self._id)
            return [
                "review",
                "training",
                *(["results"] if line and line.state == "finished" else []),
            ]
        return ["review", *_file_steps(self.reading, "budget")]

    def update_steps(self) -> None:
        super().update_steps()
        if self._joined:
            self._rehearser.abandon()
        elif self.isVisible():
            later = [tasks.training.attend] * (self.step != "review")
            self._session.worker.prepare(tasks.files.check, *later)
            if self.reading.usable:
                self._rehearser.launch()
                self._rehearser.prepare(tasks.rehearsal.estimate)

    def showEvent(self, event: QShowEvent) -> None:
        self.update_steps()

    def hideEvent(self, event: QHideEvent) -> None:
        self._rehearser.abandon()

    @property
    def _joined(self) -> bool:
        return self._session.has_joined(self._id)

    @property
    def _draft(self) -> Draft:
        return self._session.desk.drafts.get(self._id, Draft())

    def _follow(self) -> None:
        if offer := self._session.offer(self._id):
            self.reading.study = offer.study_file.study
        if self._joined and self.reading.paths:
            # The study has its own frozen copy of the cohort now.
            self.reading.set_paths([])
        self.update_steps()

    def _keep_draft(self) -> None:
        paths = tuple(map(str, self.reading.paths))
        if paths != self._draft.paths:
            # Terms such as permanent ids were given for the files that were there before.
            self._session.desk.drafts[self._id] = replace(self._draft, paths=paths, budget=None)
            self._session.keep_desk()
        self.update_steps()


class TuningFlow(Flow):
    def __init__(self, session: Session, account_id: str, study: Study) -> None:
        def files() -> FilesPage:
            page = FilesPage(reading)
            page.went_back.connect(lambda: session.go.study.emit(account_id))
            return page

        def tuning() -> TuningPage:
            page = TuningPage(reading, account_id)
            page.tuned.connect(finish)
            return page

        def finish() -> None:
            if self.isVisible():
                session.go.study.emit(account_id)
            reading.set_paths([])

        reading = self._reading = Reading(session, need_outcome=True)
        reading.study = study
        super().__init__(
            {
                "files": (tr("Files"), files),
                "checks": (tr("Checks"), lambda: ChecksPage(reading)),
                "tuning": (tr("Tuning"), tuning),
            }
        )
        reading.changed.connect(self.update_steps)
        self.go("files")
        session.worker.prepare(tasks.files.check, tasks.models.tune)

    def reachable(self) -> list[str]:
        return _file_steps(self._reading, "tuning")


class ScoringFlow(Flow):
    def __init__(self, session: Session) -> None:
        scoring = self.scoring = Scoring(session)
        super().__init__(
            {
                "model": (tr("Model"), lambda: ModelPage(scoring)),
                "files": (tr("Files"), lambda: FilesPage(scoring.reading)),
                "checks": (tr("Checks"), lambda: ChecksPage(scoring.reading)),
                "scores": (tr("Scores"), lambda: ScoresPage(scoring)),
            }
        )
        scoring.chosen.connect(lambda: self.go("files"))
        scoring.reading.changed.connect(self.update_steps)
        self.go("model")
        session.worker.prepare(tasks.files.check, tasks.models.score)

    def reachable(self) -> list[str]:
        return [
            "model",
            *(_file_steps(self.scoring.reading, "scores") if self.scoring.card else []),
        ]


def _file_steps(reading: Reading, last: str) -> list[str]:
    return ["files", "checks", last][: 3 if reading.ready else 2 if reading.paths else 1]
