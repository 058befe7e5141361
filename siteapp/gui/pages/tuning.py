"""Tuning a finished study's model again, on the files that were just checked."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QApplication

from siteapp.gui.reading import Reading
from siteapp.gui.text import patients_text, tr
from siteapp.gui.widgets.basics import Button, Card, Meter, bullets
from siteapp.gui.widgets.layouts import add
from siteapp.gui.widgets.page import Page
from siteapp.gui.worker import tasks
from siteapp.gui.worker.protocol import Failure


class TuningPage(Page):
    tuned = Signal()

    def __init__(self, reading: Reading, account_id: str) -> None:
        super().__init__(tr("Tune the model"), tr("Tuning sends nothing and spends no budget."))
        self._reading, self._id = reading, account_id
        self._meter = Meter(tr("Tuning"))
        self._meter.fill(None)
        self._busy = Card(tr("Tuning… A large network takes minutes."), self._meter)
        steps = [
            tr("A copy of the federated model is adjusted to these patients."),
            tr(
                "Some are held out to judge it, the same ones as in the study if their ids are "
                "the same. Patients who have withdrawn are left out."
            ),
            tr(
                "The new tuned model and its results replace the earlier ones. The federated "
                "model and the privacy report stay as they are."
            ),
        ]
        add(self.body, Card(tr("What happens"), bullets(steps)), self._busy, None)
        self._start = Button("", self._tune, "primary")
        self.set_footer(self.back_button(), None, self._start)
        self._set_busy(False)

    def refresh(self) -> None:
        assert self._reading.report is not None
        self._start.setText(tr("Tune with {}").format(patients_text(self._reading.report.patients)))
        # The button is where the last page's Continue was, and a double click must not reach it.
        self._start.setEnabled(False)
        wait = QApplication.doubleClickInterval()
        QTimer.singleShot(wait, self, lambda: self._start.setEnabled(self._busy.isHidden()))

    def _tune(self) -> None:
        def done() -> None:
            self._set_busy(False)
            self.tuned.emit()

        def refused(failure: Failure) -> None:
            self._set_busy(False)
            self.fail(failure)

        session = self._reading.session
        self._set_busy(True)
        self.banner.hide()
        job = session.worker.start(tasks.models.tune, self._id, self._reading.token)
        job.then(lambda _: session.refresh(done)).on_failure(refused)

    def _set_busy(self, busy: bool) -> None:
        self._busy.setVisible(busy)
        self._start.setEnabled(not busy)
