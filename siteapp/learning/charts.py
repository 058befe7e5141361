"""The charts of a model's results on held-out patients."""

import numpy as np

from coordinator.contract.features import DAYS_PER_MONTH
from siteapp.cohort import Floats
from siteapp.learning import metrics
from siteapp.learning.results import Chart, Curve

_PATIENTS_A_POINT = 10
_RISK_GROUPS = {2: ("Lower risk", "Higher risk"), 3: ("Low risk", "Middle risk", "High risk")}


def roc_chart(labels: Floats, scores: dict[str, Floats]) -> Chart:
    curves = []
    for name, each in scores.items():
        counts = metrics.once_each(len(labels))
        _, [true], [false] = metrics.calls_by_threshold(labels, each, counts)
        curves.append(_curve(name, false / false[-1], true / true[-1]))
    return Chart(
        title="ROC curve",
        caption="The further a curve lies above the diagonal, the better the model.",
        x_label="1 − specificity",
        y_label="Sensitivity",
        curves=tuple(curves),
        diagonal=True,
    )


def calibration_chart(labels: Floats, scores: dict[str, Floats]) -> Chart:
    points = int(np.clip(len(labels) // _PATIENTS_A_POINT, 2, 10))
    curves = []
    for name, each in scores.items():
        groups = _by_quantile(each, each, points)
        predicted = np.array([each[rows].mean() for rows in groups.values()])
        observed = np.array([labels[rows].mean() for rows in groups.values()])
        curves.append(_curve(name, predicted, observed))
    return Chart(
        title="Calibration",
        caption="On the diagonal, a predicted chance matches how often the outcome occurred.",
        x_label="Predicted chance",
        y_label="Observed share",
        curves=tuple(curves),
        diagonal=True,
    )


def survival_chart(days: Floats, event: Floats, risk: Floats, training_risk: Floats) -> Chart:
    names = _RISK_GROUPS[3 if len(days) >= 6 * _PATIENTS_A_POINT else 2]
    curves = []
    reference = training_risk if len(training_risk) else risk
    for group, rows in _by_quantile(risk, reference, len(names)).items():
        times, survival = metrics.kaplan_meier(days[rows], event[rows])
        curves.append(_curve(f"{names[group]} ({len(rows)})", times / DAYS_PER_MONTH, survival))
    return Chart(
        title="Survival by risk group",
        caption="Kaplan-Meier curves by the federated model's score. The groups' limits "
        "divide this site's training patients evenly.",
        x_label="Months",
        y_label="Share free of the event",
        curves=tuple(curves),
        steps=True,
    )


def _by_quantile(scores: Floats, reference: Floats, groups: int) -> dict[int, np.ndarray]:
    """The rows of each group that is not empty."""
    group_of = np.searchsorted(np.quantile(reference, np.arange(1, groups) / groups), scores)
    return {int(group): np.flatnonzero(group_of == group) for group in np.unique(group_of)}


def _curve(label: str, x: Floats, y: Floats) -> Curve:
    return Curve(label, tuple(x.tolist()), tuple(y.tolist()))
