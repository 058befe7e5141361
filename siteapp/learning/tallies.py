"""The clipped sums of the census and of the evaluation, before their noise."""

import numpy as np
import torch

from coordinator.contract import pooled
from coordinator.contract.census import BLANKS, FREQUENCIES, Part, time_codes
from coordinator.contract.layout import Layout, Vector
from siteapp.learning.batch import Outcomes
from siteapp.learning.prediction import Scores
from siteapp.learning.preprocessing import standardise
from siteapp.privacy.clipping import clipped_sum


def census_sum(layout: Layout, encoded: Vector, outcomes: Outcomes) -> Vector:
    """One patient moves it by at most `census.SENSITIVITY`."""
    sums = []
    for part, factor in layout.census.parts:
        rows = _rows(layout, part, encoded, outcomes).astype(np.float32, copy=False)
        sums.append(factor * clipped_sum(torch.from_numpy(rows), part.bound).numpy())
    return np.concatenate([*sums, np.zeros(BLANKS)], dtype=np.float32)


def _rows(layout: Layout, part: Part, encoded: Vector, outcomes: Outcomes) -> np.ndarray:
    values = encoded.take(part.columns, axis=1)
    offsets = standardise(values, layout.typical[part.columns], layout.spread[part.columns])
    match part.statistic:
        case "offsets":
            return offsets
        case "size":
            return np.asarray(np.sqrt(np.square(offsets).mean(axis=1, keepdims=True)))
        case "waves":
            angles = offsets[:, :, None] * FREQUENCIES.astype(np.float32)
            waves = np.concatenate([np.cos(angles), np.sin(angles)], axis=2)
            waves[np.isnan(values)] = 0
            return waves.reshape(len(values), part.size)
        case "label":
            return np.asarray(outcomes.labelled * (2 * outcomes.label - 1))[:, None]
        case "times":
            cells = np.searchsorted(layout.edges, outcomes.days) + layout.bins * outcomes.event
            return np.where(
                outcomes.followed[:, None], time_codes(layout.bins)[cells.astype(int)], 0
            )
        case "known":
            return np.column_stack([outcomes.labelled, outcomes.followed])


def histograms(layout: Layout, scores: Scores, outcomes: Outcomes) -> list[Vector]:
    """One for each outcome. A patient adds 1 to at most one cell of each."""
    counted = []
    for name, shape in pooled.histogram_shapes(layout.study).items():
        if name == "binary":
            known = outcomes.labelled
            axes = [outcomes.label, np.searchsorted(pooled.SCORE_EDGES, scores.log_odds_ratio)]
        else:
            known = outcomes.followed
            risk = np.searchsorted(pooled.RISK_EDGES, scores.risk)
            time = np.searchsorted(pooled.time_edges(layout.study), outcomes.days)
            axes = [outcomes.event, risk, time]
        counts = np.zeros(shape, np.float32)
        np.add.at(counts, tuple(axis[known].astype(int) for axis in axes), 1)
        counted.append(counts.ravel())
    return counted
