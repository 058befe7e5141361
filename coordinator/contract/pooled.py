"""Metrics for the lead, from the sum of the sites' noisy histograms of held-out patients.

Negative counts stay in the sums: cutting them off would add patients to empty cells.
"""

import math
from collections.abc import Sequence

import numpy as np

from coordinator.contract.life_table import Floats
from coordinator.contract.study import Study

SCORE_BINS = 16
# In log odds and log hazard, against a typical patient. Private models are timid, so the bins
# are narrowest around zero.
SCORE_EDGES = np.sinh(np.linspace(-2.4, 2.4, SCORE_BINS - 1)) / 2
RISK_EDGES = np.array([-0.4, -0.12, 0.0, 0.12, 0.4])
_MOST_TIME_EDGES = 6
_RISK_GROUPS = ("Low risk", "Middle risk", "High risk")


def time_edges(study: Study) -> Floats:
    """Some of the study's edges: each further cell would bring its own noise."""
    assert study.outcome.survival is not None
    edges = study.outcome.survival.bin_edges_days
    step = math.ceil(len(edges) / _MOST_TIME_EDGES)
    return np.array(edges[step - 1 :: step])


def histogram_shapes(study: Study) -> dict[str, tuple[int, ...]]:
    """By label and score; and by event, risk and time."""
    shapes: dict[str, tuple[int, ...]] = {}
    if study.outcome.binary:
        shapes["binary"] = (2, SCORE_BINS)
    if study.outcome.survival:
        shapes["survival"] = (2, len(RISK_EDGES) + 1, len(time_edges(study)) + 1)
    return shapes


def pooled_metrics(study: Study, histogram: Sequence[float]) -> dict[str, float]:
    tables = _tables(study, histogram)
    metrics: dict[str, float] = {}
    if "survival" in tables:
        metrics |= _concordance(tables["survival"])
    if "binary" in tables:
        metrics |= _discrimination(*tables["binary"])
    return {name: float(np.clip(value, 0, 1)) for name, value in metrics.items()}


def pooled_threshold(study: Study, histogram: Sequence[float], log_odds: float) -> float | None:
    """Youden's threshold, as a predicted chance, for a model whose typical log odds are these."""
    table = _tables(study, histogram).get("binary")
    if table is None or not _discrimination(*table):
        return None
    edge = SCORE_EDGES[np.argmax(sum(_rates_by_edge(*table)))]
    return (1 + math.tanh((edge + log_odds) / 2)) / 2


def pooled_survival(study: Study, histogram: Sequence[float]) -> dict[str, dict[float, float]]:
    """Each risk group's life table: the share free of the event by day, while enough remain."""
    table = _tables(study, histogram).get("survival")
    if table is None:
        return {}
    merged = table.reshape(2, len(_RISK_GROUPS), -1, table.shape[-1]).sum(axis=2)
    curves: dict[str, dict[float, float]] = {}
    for name, censored, events in zip(_RISK_GROUPS, *merged, strict=True):
        at_risk = (censored + events)[::-1].cumsum()[::-1] - censored / 2
        share = 1.0
        for day, lost, among in zip(time_edges(study).tolist(), events, at_risk, strict=False):
            if among < 10:
                break
            share *= 1 - float(np.clip(lost / among, 0, 1))
            curves.setdefault(name, {})[day] = share
    return curves


def _tables(study: Study, histogram: Sequence[float]) -> dict[str, Floats]:
    shapes = histogram_shapes(study)
    ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
    if len(histogram) != ends[-1]:
        return {}
    parts = dict(zip(shapes, np.split(np.array(histogram, np.float64), ends[:-1]), strict=True))
    # Where no site had one of two outcomes, its table is noise beside the other.
    least = max(part.sum() for part in parts.values()) / 3
    return {name: part.reshape(shapes[name]) for name, part in parts.items() if part.sum() >= least}


def _below(counts: Floats) -> Floats:
    """Along the first axis: those in lower bins, and half of those in the same one."""
    return np.cumsum(counts, axis=0) - counts / 2


def _rates_by_edge(negatives: Floats, positives: Floats) -> tuple[Floats, Floats]:
    sensitivity = 1 - np.cumsum(positives)[:-1] / positives.sum()
    return sensitivity, np.cumsum(negatives)[:-1] / negatives.sum()


def _discrimination(negatives: Floats, positives: Floats) -> dict[str, float]:
    if min(negatives.sum(), positives.sum()) < 1:
        return {}
    sensitivity, specificity = _rates_by_edge(negatives, positives)
    best = np.argmax(sensitivity + specificity)
    return {
        "AUROC": float(positives @ _below(negatives) / (positives.sum() * negatives.sum())),
        "Sensitivity": sensitivity[best],
        "Specificity": specificity[best],
    }


def _concordance(table: Floats) -> dict[str, float]:
    """Over the pairs in which one patient's event is in an earlier bin than the other's time."""
    events, everyone = table[1], table.sum(axis=0)
    later = everyone.sum(axis=1, keepdims=True) - everyone.cumsum(axis=1)
    pairs = events.sum(axis=0) @ later.sum(axis=0)
    return {"C-index": float((events * _below(later)).sum() / pairs)} if pairs >= 1 else {}
