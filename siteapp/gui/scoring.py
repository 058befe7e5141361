"""The model that is chosen for scoring, and the files that it is to score."""

from PySide6.QtCore import QObject, Signal

from siteapp.gui.reading import Reading
from siteapp.gui.session import Session
from siteapp.gui.worker import tasks
from siteapp.gui.worker.protocol import Failure
from siteapp.gui.worker.records import ModelCard, ModelSource


class Scoring(QObject):
    chosen = Signal()
    refused = Signal(Failure)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self.reading = Reading(session, need_outcome=False)
        self.card: ModelCard | None = None

    def use(self, source: ModelSource) -> None:
        job = self.session.worker.start(tasks.files.model_card, source)
        job.then(self._keep).on_failure(self.refused.emit)

    def _keep(self, card: ModelCard) -> None:
        self.card, self.reading.study = card, card.study
        self.reading.reset()
        self.chosen.emit()
