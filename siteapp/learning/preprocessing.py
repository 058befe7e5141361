"""From a cohort's values to the network's inputs, alike in training and prediction.

Each step uses one patient's own values, facts fixed by the study, or the census's record.
"""

import numpy as np

from coordinator.contract.features import Features
from coordinator.contract.layout import Layout, Model, Vector
from siteapp.cohort import Cohort, Floats

# Inputs stop at this many scales from the centre, so that an outlier can't swamp a score.
_LIMIT = 6.0
# Rare variants lie much further out than that, and are no outliers.
_COUNT_LIMIT = 100.0
_LARGEST = 1e30


def encode(cohort: Cohort, layout: Layout) -> Vector:
    """A row a patient and a column for each of the layout's inputs; NaN where unknown."""
    encoded = np.empty((len(cohort), layout.width), np.float32)
    for kind, block in layout.study.features.items():
        values = _one_hot(transform(cohort.features[kind], block), block)
        np.clip(values, -_LARGEST, _LARGEST, out=encoded[:, layout.blocks[kind]])
    return encoded


def standardise(encoded: Vector, centre: Vector, scale: Vector, limit: float = _LIMIT) -> Vector:
    """An unknown value is taken to be at the centre."""
    with np.errstate(all="ignore"):
        inputs: Vector = encoded - centre
        inputs /= scale
    np.clip(inputs, -limit, limit, out=inputs)
    inputs[np.isnan(inputs)] = 0
    return inputs


def network_inputs(encoded: Vector, model: Model) -> Vector:
    inputs = standardise(encoded, model.centre, model.scale, _COUNT_LIMIT)
    for kind, place in model.layout.blocks.items():
        if kind != "variants":
            np.clip(inputs[:, place], -_LIMIT, _LIMIT, out=inputs[:, place])
    inputs *= model.layout.gain
    return inputs


def transform(values: Floats, block: Features) -> Floats:
    """A feature with a range is cut to it and not transformed; nor is a category."""
    changed = values
    if block.transform == "log2":
        changed = np.log2(np.maximum(values, 0) + 1)
    elif block.transform == "signed-log":
        changed = np.copysign(np.log2(np.abs(values) + 1), values)
    elif block.transform == "rank":
        changed = _normal_scores(values)
    if not block.ranges and not block.categories:
        return changed
    each = values.shape[1] // len(block.names)
    plain = [name in block.ranges or name in block.categories for name in block.names]
    limits = [block.ranges.get(name, (-np.inf, np.inf)) for name in block.names]
    low, high = np.repeat(limits, each, axis=0).T
    return np.where(np.repeat(plain, each), np.clip(values, low, high), changed)


def _normal_scores(values: Floats) -> Floats:
    """Ranks within each patient are the same in TPM, in counts per million and in their logs."""
    # Slow to load, and most studies take no ranks.
    from scipy.special import ndtri
    from scipy.stats import rankdata

    unknown = np.isnan(values)
    ranks = rankdata(np.where(unknown, np.inf, np.minimum(values, _LARGEST)), axis=1)
    known = np.maximum((~unknown).sum(axis=1, keepdims=True), 1)
    return np.where(unknown, np.nan, ndtri((ranks - 0.5) / known))


def _one_hot(values: Floats, block: Features) -> Floats:
    if not block.categories:
        return values
    columns = []
    for name, column in zip(block.names, np.hsplit(values, len(block.names)), strict=True):
        if levels := block.categories.get(name):
            column = np.where(np.isnan(column), np.nan, column == np.arange(len(levels)))
        columns.append(column)
    return np.concatenate(columns, axis=1)
