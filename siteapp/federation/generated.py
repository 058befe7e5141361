"""Synthetic patients for any study, with a signal planted in the first of its features."""

from collections.abc import Collection

import numpy as np
from scipy.special import expit

from coordinator.contract.features import KINDS, REGION_CLASSES, DataRequest, Features, Kind
from siteapp.cohort import Cohort, Floats

_BIOLOGY_SEED = 7
_MOST_CAUSAL = 40
_MEDIAN_DAYS = 700
_FOLLOW_UP_DAYS = (200, 2500)
# Variants that a person carries in a gene, on average.
VARIANT_RATES = {"exonic": 0.5, "intronic": 0.5, "UTR3": 0.1}


def synthetic_cohort(
    request: DataRequest,
    patients: int,
    site: int,
    *,
    planted: Collection[Kind] = KINDS,
    strength: float = 1.4,
) -> Cohort:
    """Sites share their biology and differ by a batch effect. Only `planted` kinds matter.

    `strength` is the standard deviation of the true log odds.
    """
    chance = np.random.default_rng([1, site])
    features, causes = {}, []
    for kind, block in request.features.items():
        features[kind], cause = _values(kind, block, patients, chance)
        if kind in planted:
            causes.append(cause)
    outlook = strength * sum(causes, np.zeros(patients)) / np.sqrt(max(len(causes), 1))
    label = days = event = np.full(patients, np.nan)
    if request.outcome.binary:
        label = (outlook + chance.logistic(size=patients) > 0).astype(float)
    if request.outcome.survival:
        lifetime = chance.exponential(_MEDIAN_DAYS / np.log(2) * np.exp(-0.6 * outlook))
        followed = chance.uniform(*_FOLLOW_UP_DAYS, patients)
        days, event = np.ceil(np.minimum(lifetime, followed)), (lifetime <= followed).astype(float)
    ids = tuple(f"SYNTHETIC-{site}-{number:04}" for number in range(1, patients + 1))
    return Cohort(ids, features, label, days, event)


def _values(
    kind: Kind, block: Features, patients: int, chance: np.random.Generator
) -> tuple[Floats, Floats]:
    """The kind's matrix, and the standardised cause of the outcome that it shows."""
    count = len(block.names)
    causal = np.arange(count) < np.clip(count // 3, 1, _MOST_CAUSAL)
    if kind == "variants":
        rates = [VARIANT_RATES.get(region, 0.0) for region in REGION_CLASSES]
        counts = chance.poisson(rates, (patients, count, len(rates))).astype(float)
        expected = rates[0] * causal.sum()
        burden = counts[:, causal, 0].sum(axis=1)
        return counts.reshape(patients, -1), (burden - expected) / np.sqrt(expected)
    cause = chance.normal(size=patients)
    shown = np.outer(cause, 1.3 * causal)[:, :, None]
    if kind == "timeline":
        # The signal is a trend: it isn't there at the start.
        shown = shown * np.linspace(1, 0, block.landmark_month + 1)[::-1]
    deviations = shown + chance.normal(0, 0.3, (count, 1)) + chance.normal(0, 0.2, shown.shape)
    deviations += chance.normal(0, 0.7, (patients, count, 1))
    usual = np.random.default_rng([_BIOLOGY_SEED, KINDS.index(kind)]).uniform(3, 7, (count, 1))
    if kind == "mutations":
        values = (chance.random(shown.shape) < expit(1.5 * deviations - usual / 3)).astype(float)
    elif kind == "methylation":
        values = expit(usual - 5 + deviations / 2).round(3)
    else:
        values = np.exp2(usual + deviations * (1 if kind in ("expression", "mirna") else 0.4))
        # Within a lifespan, in case the feature is an age.
        values = (np.minimum(values, 110) if kind == "clinical" else values).round(2)
    for at, name in enumerate(block.names):
        position = expit(deviations[:, at])
        if levels := block.categories.get(name):
            values[:, at] = np.floor(position * len(levels))
        elif name in block.ranges:
            low, high = block.ranges[name]
            values[:, at] = low + position * (high - low)
    return values.reshape(patients, -1), cause
