"""How well scores separate patients.

Each function takes `counts`, with a row for each resample that says how often it holds each
patient, and gives a value a row: NaN where the row has too few patients to tell.
"""

import math

import numpy as np

from siteapp.cohort import Floats

_PAIRS_AT_ONCE = 1 << 22


def once_each(patients: int) -> Floats:
    return np.ones((1, patients))


def resamples(patients: int, draws: int) -> Floats:
    """The patients as they are, then bootstrap draws, which are the same for every model."""
    drawn = np.random.default_rng(0).multinomial(patients, [1 / patients] * patients, draws)
    return np.vstack([once_each(patients), drawn])


def ratio(above: Floats, below: Floats) -> Floats:
    shares: Floats = above / np.where(below > 0, below, np.nan)
    return shares


def calls_by_threshold(
    labels: Floats, scores: Floats, counts: Floats
) -> tuple[Floats, Floats, Floats]:
    """Falling thresholds, from one that calls nobody, with the true and false calls at each."""
    order = np.argsort(-scores)
    last_of_ties = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    true, false = (
        np.pad(np.cumsum((counts * side)[:, order], axis=1)[:, last_of_ties], ((0, 0), (1, 0)))
        for side in (labels, 1 - labels)
    )
    return np.append(np.inf, scores[order][last_of_ties]), true, false


def auroc(labels: Floats, scores: Floats, counts: Floats) -> Floats:
    _, true, false = calls_by_threshold(labels, scores, counts)
    return ratio(np.asarray(np.trapezoid(true, false)), true[:, -1] * false[:, -1])


def auprc(labels: Floats, scores: Floats, counts: Floats) -> Floats:
    """Average precision."""
    _, true, false = calls_by_threshold(labels, scores, counts)
    precision = np.nan_to_num(ratio(true, true + false))[:, 1:]
    return ratio((np.diff(true) * precision).sum(axis=1), true[:, -1])


def brier(labels: Floats, scores: Floats, counts: Floats) -> Floats:
    return ratio(counts @ (scores - labels) ** 2, counts.sum(axis=1))


def youden_threshold(labels: Floats, scores: Floats) -> float:
    """The score from which calling yes gives the most sensitivity plus specificity."""
    if len(np.unique(labels)) < 2:
        return 0.5
    thresholds, [true], [false] = calls_by_threshold(labels, scores, once_each(len(labels)))
    return float(thresholds[1 + np.argmax((true / true[-1] - false / false[-1])[1:])])


def call_metrics(labels: Floats, calls: Floats, counts: Floats) -> dict[str, Floats]:
    hit, missed = counts @ (labels * calls), counts @ (labels * (1 - calls))
    alarm, cleared = counts @ ((1 - labels) * calls), counts @ ((1 - labels) * (1 - calls))
    margins = (hit + alarm) * (hit + missed) * (cleared + alarm) * (cleared + missed)
    return {
        "Sensitivity": ratio(hit, hit + missed),
        "Specificity": ratio(cleared, cleared + alarm),
        "Precision": ratio(hit, hit + alarm),
        "F1": ratio(2 * hit, 2 * hit + alarm + missed),
        "MCC": np.nan_to_num(ratio(hit * cleared - alarm * missed, np.sqrt(margins))),
    }


def delong_p_value(labels: Floats, first: Floats, second: Floats) -> float | None:
    """Two-sided, for the difference of two AUROCs on the same patients (DeLong et al. 1988)."""
    positive = labels == 1
    if min(positive.sum(), (~positive).sum()) < 2:
        return None

    def placements(scores: Floats, side: np.ndarray) -> Floats:
        others = np.sort(scores[~side])
        below, up_to = (np.searchsorted(others, scores[side], end) for end in ("left", "right"))
        return np.asarray((below + up_to) / 2 / len(others))

    gaps = [placements(first, side) - placements(second, side) for side in (positive, ~positive)]
    variance = sum(gap.var(ddof=1) / len(gap) for gap in gaps)
    return math.erfc(abs(gaps[0].mean()) / math.sqrt(2 * variance)) if variance > 0 else None


def concordance(
    days: Floats, event: Floats, risks: Floats, edges: Floats, counts: Floats
) -> Floats:
    """The share of comparable pairs in which the patient with the earlier event had more risk.

    `risks` has a column for each of the rising `edges`, and a pair is judged at the end of the
    earlier event's bin (Antolini et al. 2005). With one column this is Harrell's C-index.
    """
    columns = np.minimum(np.searchsorted(edges, days), risks.shape[1] - 1)
    right, comparable = np.zeros(len(counts)), np.zeros(len(counts))
    events = np.flatnonzero(event == 1)
    for rows in np.array_split(events, 1 + len(events) * len(days) // _PAIRS_AT_ONCE):
        when = days[rows, None]
        outlived = (days > when) | ((days == when) & (event == 0))
        lead = risks[rows, columns[rows], None] - risks[:, columns[rows]].T
        right += (counts[:, rows] @ (outlived * (np.sign(lead) + 1) / 2) * counts).sum(axis=1)
        comparable += (counts[:, rows] @ outlived.astype(float) * counts).sum(axis=1)
    return ratio(right, comparable)


def harrell(days: Floats, event: Floats, risk: Floats, counts: Floats) -> Floats:
    return concordance(days, event, risk[:, None], np.empty(0), counts)


def kaplan_meier(days: Floats, event: Floats) -> tuple[Floats, Floats]:
    """Day 0 and each observed day, with the share still free of the event."""
    times, position = np.unique(days, return_inverse=True)
    at_risk = np.bincount(position)[::-1].cumsum()[::-1]
    survival = np.cumprod(1 - np.bincount(position, event) / at_risk)
    return np.append(0.0, times), np.append(1.0, survival)
