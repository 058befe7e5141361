"""How the finished model does on this site's held-out patients."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QHeaderView, QWidget

from siteapp.gui.exports import save_model, save_privacy_report
from siteapp.gui.pages.tuned_view import TunedView
from siteapp.gui.session import Session
from siteapp.gui.text import tr
from siteapp.gui.widgets.basics import Banner, Button, Figure, Label
from siteapp.gui.widgets.layouts import add, column, group, refill, row
from siteapp.gui.widgets.page import Page, Tabs, one_by_one
from siteapp.gui.widgets.table import Table
from siteapp.gui.worker import tasks
from siteapp.gui.worker.records import Joined, KeptModel
from siteapp.learning.results import Chart, Estimate, Influence, Metric, Results

_FEATURES_SHOWN = 12
_FIGURES_WIDTH = 230


class ResultsPage(Page):
    def __init__(self, session: Session, account_id: str) -> None:
        super().__init__(tr("Results"))
        self._session, self._id, federated = session, account_id, KeptModel(account_id)
        save = partial(save_model, self, session, federated)
        self.set_footer(
            Button(tr("Privacy report…"), lambda: save_privacy_report(self, session, account_id)),
            Button(tr("Score new patients"), lambda: session.go.score.emit(federated)),
            None,
            Button(tr("Save the federated model…"), save, "primary"),
        )
        self._verdict, self._content = Banner(), row(column(None))
        add(self.body, self._verdict, (self._content, 1))
        self._shown: Results | None = None
        self._tabs: Tabs | None = None
        session.changed.connect(self.refresh_if_shown)

    def refresh(self) -> None:
        job = self._session.worker.call(tasks.site.joined, self._id)
        job.then(self._display).on_failure(self.fail)

    def _display(self, joined: Joined) -> None:
        results = joined.results
        if results is None or results == self._shown:
            return
        self._shown = results
        local = tr("{}. These figures are exact, so they stay on this computer.")
        self.subtitle.setText(local.format(joined.study_file.study.title))
        self._verdict.say("good" if results.better_than_chance else "warning", results.describe())
        parts: dict[str, tuple[Callable[[Any], QWidget], object]] = {
            tr("Survival"): (_charts, [each for each in results.charts if each.steps]),
            tr("ROC and calibration"): (_charts, [c for c in results.charts if not c.steps]),
            tr("Tuned here"): (partial(TunedView, self, self._session, self._id), joined),
            tr("Features that matter"): (_features, results.features),
            tr("All measures"): (_measures, results.metrics),
            tr("Notes ({})").format(len(results.notes)): (_notes, results.notes),
        }
        views = {title: partial(view, shown) for title, (view, shown) in parts.items() if shown}
        figures = group(*_headline(results.metrics[0]) if results.metrics else (), None)
        figures.setFixedWidth(_FIGURES_WIDTH if results.metrics else 0)
        self._tabs = Tabs(tr("Results"), views, replaces=self._tabs)
        refill(self._content, figures, (self._tabs, 1))


def _headline(metric: Metric) -> list[Figure]:
    def figure(name: str, estimate: Estimate, form: str = ".2f") -> Figure:
        interval = tr("95% interval: {} to {}")
        low, high = (format(end, form) for end in (estimate.low, estimate.high))
        return Figure(name, format(estimate.value, form), interval.format(low, high))

    figures = [figure(tr("{}, federated").format(metric.name), metric.federated)]
    if metric.local and metric.difference:
        figures.append(figure(tr("{}, this site alone").format(metric.name), metric.local))
        figures.append(figure(tr("Federated minus alone"), metric.difference, "+z.2f"))
    if metric.tuned:
        figures.append(figure(tr("{}, tuned here").format(metric.name), metric.tuned))
    return figures


def _charts(charts: Sequence[Chart]) -> QWidget:
    return one_by_one([partial(_chart, each) for each in charts])


def _chart(chart: Chart) -> QWidget:
    from siteapp.gui.widgets.plot import Plot

    plot = Plot(chart.title, chart.x_label, chart.y_label)
    plot.explain(chart.caption)
    if chart.diagonal:
        plot.guide("", (0, 1), (0, 1))
    for curve in chart.curves:
        plot.line(curve.label, curve.x, curve.y, steps=chart.steps)
    plot.span(y=(0, 1))
    return plot


def _features(features: Sequence[Influence]) -> QWidget:
    from siteapp.gui.widgets.plot import Plot

    plot = Plot(
        tr("Right of zero, more of it makes the outcome likelier. This is no proof of a cause."),
        tr("Change in log odds or log hazard, for one standard deviation more"),
    )
    strongest = features[:_FEATURES_SHOWN]
    plot.ranking([each.name for each in strongest], [each.effect for each in strongest])
    return plot


def _measures(metrics: Sequence[Metric]) -> QWidget:
    table = Table(tr("All measures"), sortable=False)
    table.setWordWrap(True)
    table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    models = [tr("Federated"), tr("This site alone"), tr("Tuned here")]
    table.display(
        [tr("Measure"), *models, tr("Meaning")],
        [
            [
                each.name,
                *(str(value or "—") for value in (each.federated, each.local, each.tuned)),
                each.meaning,
            ]
            for each in metrics
        ],
    )
    return table


def _notes(notes: Sequence[str]) -> QWidget:
    return group(*map(Label, notes), None)
