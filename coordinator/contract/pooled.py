"""Metrics for the lead, from the sum of the sites' noisy histograms."""

from collections.abc import Sequence

import numpy as np

from coordinator.contract.layout import SCORE_BINS
from coordinator.contract.study import Study


def pooled_metrics(study: Study, histogram: Sequence[float]) -> dict[str, float]:
    if study.outcome.binary is None or len(histogram) != 2 * SCORE_BINS:
        return {}
    # Negative counts stay: cutting them off would add patients to empty bins.
    negatives, positives = np.reshape(histogram, (2, SCORE_BINS))
    if min(negatives.sum(), positives.sum()) < 1:
        return {}
    pairs_won = positives @ (np.cumsum(negatives) - negatives / 2)
    return {"AUROC": float(np.clip(pairs_won / (positives.sum() * negatives.sum()), 0, 1))}
