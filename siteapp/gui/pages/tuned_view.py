"""The results page's view of the model that was tuned on this site's patients."""

from PySide6.QtWidgets import QWidget

from siteapp.gui.exports import save_model
from siteapp.gui.session import Session
from siteapp.gui.text import patients_text, tr
from siteapp.gui.widgets.basics import Button, Card, Label
from siteapp.gui.widgets.layouts import column, row
from siteapp.gui.widgets.page import Page
from siteapp.gui.worker.records import Joined, KeptModel
from siteapp.learning.results import Metric, Results


class TunedView(QWidget):
    def __init__(self, page: Page, session: Session, account_id: str, joined: Joined) -> None:
        super().__init__()
        self._session, self._id = session, account_id
        results, study = joined.results, joined.study_file.study
        assert results is not None
        self._patients, self._text = results.training_patients, Label()
        tuned = KeptModel(account_id, tuned=True)
        self._uses = [
            Button(tr("Score with the tuned model"), lambda: session.go.score.emit(tuned)),
            Button(tr("Save the tuned model…"), lambda: save_model(page, session, tuned)),
        ]
        again = Button(tr("Tune on other files"), lambda: session.go.tune.emit(account_id, study))
        main = results.metrics[0] if results.metrics else None
        comparison = (_comparison(main, results), 1) if main and main.tuned else None
        self.setLayout(column(Card("", self._text, row(*self._uses, again, None)), comparison))
        session.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        assert self._session.overview is not None
        kept = self._id in self._session.overview.tuned
        what = tr(
            "Cohortium adjusted a copy of the federated model to {} of this site, and to none of "
            "those held out. That sent nothing and cost no budget. The tuned model has no ε and "
            "can reveal those patients, so keep it at this site."
        )
        gone = tr(
            "There is no tuned model. Either this site had too few patients, or one who tuned it "
            "has since withdrawn and it was deleted."
        )
        self._text.setText(what.format(patients_text(self._patients)) if kept else gone)
        for button in self._uses:
            button.setVisible(kept)


def _comparison(metric: Metric, results: Results) -> QWidget:
    from siteapp.gui.widgets.plot import Plot

    verdict = tr("Too few patients were held out to compare the models.")
    if results.tuned_comparison and (gain := metric.tuning_gain):
        change = tr("Difference: {:+z.2f} ({:+z.2f} to {:+z.2f}).")
        verdict = f"{results.tuned_comparison} {change.format(gain.value, gain.low, gain.high)}"
    axis = tr("{} on held-out patients, with its 95% interval. The dotted line is chance.")
    plot = Plot(verdict, axis.format(metric.name))
    models = {
        tr("Federated"): metric.federated,
        tr("This site alone"): metric.local,
        tr("Tuned here"): metric.tuned,
    }
    known = {name: estimate for name, estimate in models.items() if estimate}
    plot.guide("", (0.5, 0.5), (1, -len(known)))
    plot.intervals(known)
    plot.span(x=(min(0.45, *(each.low for each in known.values())), 1))
    return plot
