"""The scores of new patients, and each one's survival curve."""

from functools import partial
from pathlib import Path

from coordinator.contract.features import DAYS_PER_MONTH
from siteapp.gui.bridge import Job
from siteapp.gui.scoring import Scoring
from siteapp.gui.text import patients_text, tr
from siteapp.gui.widgets.basics import Banner, Button, Label, Meter
from siteapp.gui.widgets.dialogs import choose_target
from siteapp.gui.widgets.layouts import add, row
from siteapp.gui.widgets.page import Page
from siteapp.gui.widgets.table import Cell, Table
from siteapp.gui.worker import tasks
from siteapp.gui.worker.protocol import Failure
from siteapp.learning.results import Predictions


class ScoresPage(Page):
    def __init__(self, scoring: Scoring) -> None:
        from siteapp.gui.widgets.plot import Plot

        super().__init__(tr("Scores"), tr("For research use only, not for decisions about care."))
        self._scoring, self._session = scoring, scoring.session
        self._scores: Predictions | None = None
        self._job: Job[Predictions] | None = None
        self._token = ""
        self._meter, self._notes, self._meaning = Meter(tr("Scoring")), Banner(), Label()
        self.table = Table(tr("Scores"))
        self.table.selectionModel().currentRowChanged.connect(lambda at, _: self._draw(at.row()))
        self.table.model().modelReset.connect(lambda: self.table.selectRow(0))
        self._plot = Plot("", tr("Months"), tr("Chance of being free of the event"))
        self.survival_line = self._plot.line("")
        views = row((self.table, 3), (self._plot, 2))
        add(self.body, self._meter, self._notes, self._meaning, (views, 1))
        self._exports = [
            Button(tr("Export as CSV…"), partial(self._export, "scores.csv")),
            Button(tr("Export for Excel…"), partial(self._export, "scores.xlsx"), "primary"),
        ]
        self.set_footer(self.back_button(), None, *self._exports)

    def refresh(self) -> None:
        card, token = self._scoring.card, self._scoring.reading.token
        assert card is not None
        if token != self._token:
            if self._job:
                self._job.drop()
            self._token = token
            self._display(None)
            self._job = self._session.worker.start(tasks.models.score, card.source, token)
            self._job.then(self._display).on_failure(self._refused)

    def _refused(self, failure: Failure) -> None:
        self._token = ""
        self._meter.hide()
        self.fail(failure)

    def _display(self, scores: Predictions | None) -> None:
        self._scores = scores
        self.banner.hide()
        self._meter.fill(None if scores is None else 0)
        self._meter.setVisible(scores is None)
        self._plot.setVisible(bool(scores and scores.survival))
        self._notes.say("warning", "\n".join(scores.notes if scores else ()))
        for button in self._exports:
            button.setEnabled(scores is not None)
        if scores is None:
            self._meaning.setText(tr("Scoring…"))
            self.table.display([], [])
            return
        scored = tr("Scored {}. {}")
        self._meaning.setText(
            scored.format(patients_text(len(scores.scores)), scores.score_meaning)
        )
        columns: dict[str, tuple[Cell, ...]] = {
            tr("Patient"): scores.patient_ids,
            tr("Score"): scores.scores,
        }
        if scores.survival and scores.probabilities:
            columns[tr("Chance of “yes”")] = scores.probabilities
        columns[tr("Inputs missing (%)")] = tuple(round(100 * share) for share in scores.missing)
        self.table.display(list(columns), list(zip(*columns.values(), strict=True)))

    def _draw(self, shown_row: int) -> None:
        if self._scores and self._scores.survival and shown_row >= 0:
            patient = str(self.table.rows[shown_row][0])
            chances = self._scores.survival[self._scores.patient_ids.index(patient)]
            months = [day / DAYS_PER_MONTH for day in self._scores.days]
            self._plot.heading.setText(tr("Predicted survival of {}").format(patient))
            self.survival_line.setData([0, *months], [1, *chances])
            self._plot.span(y=(0, 1))

    def _export(self, name: str) -> None:
        def save(path: Path) -> None:
            if self._scores:
                job = self._session.worker.start(tasks.files.export_scores, self._scores, path)
                self.report_saving(job, path)

        choose_target(self, tr("Export the scores"), self._session.file_name(name), save)
