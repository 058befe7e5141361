"""From a cohort's values to the network's inputs, alike in training and prediction.

Each step uses one patient's own values, facts fixed by the study, or the pooled centre.
"""

import numpy as np

from coordinator.contract.features import Features
from coordinator.contract.layout import Layout, Vector
from siteapp.cohort import Cohort, Floats

# Inputs stop at this many scales from the centre, so that an outlier can't swamp a score.
INPUT_LIMIT = 6.0


def encode(cohort: Cohort, layout: Layout) -> Vector:
    """A row a patient and a column for each of the layout's inputs; NaN where unknown."""
    blocks = [_encode(cohort.features[kind], each) for kind, each in layout.study.features.items()]
    values = np.concatenate(blocks, axis=1)
    return np.clip(values, -1e30, 1e30).astype(np.float32)


def standardise(encoded: Vector, centre: Vector, scale: Vector) -> Vector:
    """An unknown value is taken to be at the centre."""
    with np.errstate(over="ignore"):
        inputs: Vector = np.clip((encoded - centre) / scale, -INPUT_LIMIT, INPUT_LIMIT)
    return np.nan_to_num(inputs, copy=False)


def _encode(values: Floats, block: Features) -> Floats:
    if not block.categories and not block.ranges:
        return _transform(values, block)
    columns = []
    for name, column in zip(block.names, np.hsplit(values, len(block.names)), strict=True):
        if levels := block.categories.get(name):
            columns.append(np.where(np.isnan(column), np.nan, column == np.arange(len(levels))))
        elif name in block.ranges:
            columns.append(np.clip(column, *block.ranges[name]))
        else:
            columns.append(_transform(column, block))
    return np.concatenate(columns, axis=1)


def _transform(values: Floats, block: Features) -> Floats:
    if block.transform == "log2":
        values = np.log2(np.maximum(values, 0) + 1)
    elif block.transform == "signed-log":
        values = np.copysign(np.log2(np.abs(values) + 1), values)
    return values
