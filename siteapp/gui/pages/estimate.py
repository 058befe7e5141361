"""The budget page's estimate of what ε costs in accuracy."""

from PySide6.QtGui import QHideEvent

from coordinator.contract.study import Study
from siteapp.federation.records import Budget
from siteapp.gui.bridge import Job, Worker
from siteapp.gui.text import tr
from siteapp.gui.widgets.basics import Figure
from siteapp.gui.worker import tasks
from siteapp.learning.results import Forecast

_SMALLEST_SHOWN = 0.01


class AccuracyEstimate(Figure):
    def __init__(self, rehearser: Worker) -> None:
        super().__init__(tr("Cost in accuracy (an estimate)"))
        self._worker = rehearser
        self._job: Job[Forecast | None] | None = None

    def forget(self) -> None:
        if self._job:
            self._job.drop()
        self.display("—")

    def estimate(self, study: Study, patients: int, budget: Budget) -> None:
        self.forget()
        if self.isVisible():
            self.display("…", tr("Estimating on synthetic patients. You need not wait for it."))
            self._worker.launch()
            self._job = self._worker.call(tasks.rehearsal.estimate, study, patients, budget)
            self._job.then(self._show).on_failure(lambda why: self.display("—", why.message))

    def hideEvent(self, event: QHideEvent) -> None:
        self.forget()

    def _show(self, forecast: Forecast | None) -> None:
        assert forecast is not None
        expected = forecast.expected[0].value
        loss = forecast.without_noise - expected
        headline = tr("About {:.2f} {}").format(loss, forecast.metric)
        if loss < _SMALLEST_SHOWN:
            headline = tr("Under {:.2f} {}").format(_SMALLEST_SHOWN, forecast.metric)
        figures = tr("{:.2f} with this noise, and {:.2f} without.")
        self.display(
            headline, f"{figures.format(expected, forecast.without_noise)} {forecast.caption}"
        )
