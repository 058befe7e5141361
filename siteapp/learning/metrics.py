"""How well scores separate patients."""

import numpy as np
from scipy.stats import rankdata

from siteapp.cohort import Floats


def auroc(labels: Floats, scores: Floats) -> float | None:
    """Over the patients with a label; None unless both outcomes occur."""
    known = ~np.isnan(labels)
    positive = labels[known] == 1
    positives, negatives = int(positive.sum()), int((~positive).sum())
    if not positives or not negatives:
        return None
    rank_sum = rankdata(scores[known])[positive].sum()
    return float((rank_sum - positives * (positives + 1) / 2) / (positives * negatives))
