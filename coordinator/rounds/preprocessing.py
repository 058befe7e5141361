"""From the census's noisy means to the model's centres, scales and baselines.

Each estimate leans on the study's public guess as far as the noise calls for.
"""

import math
from functools import cache

import numpy as np

from coordinator.contract.census import BLANKS, FREQUENCIES, SENSITIVITY, Part
from coordinator.contract.layout import Model, Vector
from coordinator.contract.life_table import Floats
from coordinator.rounds.baseline import baseline_log_rates

# The key in the coordinator's memory for the noise on a mean of sensitivity 1.
CENSUS_NOISE = "census noise"
# The centres, scales and shares of known values that a feature might have, in spreads.
_CENTRES = np.arange(-4, 7, 0.01)
_SCALES = np.geomspace(0.008, 2, 12)
_SHARES_KNOWN = np.array([1, 0.8, 0.55, 0.3])
_FEATURES_AT_ONCE = 32
# However alike patients seem, a kind's scale is at least this share of its values' size.
_LEAST_SCALE = 0.25


def apply_census(model: Model, means: Vector, mass: float, memory: dict[str, Vector]) -> None:
    layout = model.layout
    if not layout.study.recipe.centre_share:
        return
    blank = float(np.sqrt(np.mean(np.square(means[-BLANKS:], dtype=np.float64))))
    memory[CENSUS_NOISE] = np.array([blank / SENSITIVITY], np.float32)
    start = 0
    for part, factor in layout.census.parts:
        found = means[start : start + part.size].astype(np.float64) / factor
        start += part.size
        _apply_part(model, part, found, blank / factor, mass)
    # Sums of junk can spoil a model, but never make it non-finite.
    np.clip(model.record, -1e15, 1e15, out=model.record)


def _apply_part(model: Model, part: Part, found: Floats, noise: float, mass: float) -> None:
    layout, columns = model.layout, part.columns
    typical, spread = layout.typical[columns], layout.spread[columns]
    match part.statistic:
        case "offsets":
            assert part.kind is not None
            if layout.study.features[part.kind].scaling != "fixed":
                level = _shrunk(found.mean(keepdims=True), noise / math.sqrt(len(found)))
                found = level + _shrunk(found - level, noise)
            model.centre[columns] = typical + spread * found
        case "size":
            size = max(found[0], noise, 0.02)
            explained = np.mean(((model.centre[columns] - typical) / spread) ** 2)
            model.scale[columns] = spread * math.sqrt(
                max(size**2 - explained, (_LEAST_SCALE * size) ** 2)
            )
        case "waves":
            waves = found.reshape(len(columns), -1)
            centre, scale = _locate(waves, math.sqrt(noise**2 + 0.5 / mass))
            model.centre[columns], model.scale[columns] = typical + spread * centre, spread * scale
            alike = np.flatnonzero(np.isin(layout.measured_at, columns))
            for values in (model.centre, model.scale):
                values[alike] = values[layout.measured_at[alike]]
        case "label":
            lean = found[0] * 0.2 / (0.2 + noise**2)
            model.log_odds[:] = 2 * np.arctanh(np.clip(lean, -0.96, 0.96))
        case "times":
            model.log_rates[:] = baseline_log_rates(found, noise, mass, layout.edges)
        case "known":
            model.known[:] = np.clip(found, 0.01, 1)


def _shrunk(found: Floats, noise: float) -> Floats:
    """Towards zero, by the share of their variance that is noise (James and Stein 1961)."""
    return found * max(0.0, 1 - noise**2 / (float(np.mean(found**2)) + 1e-12))


@cache
def _candidates() -> tuple[Floats, Floats, Floats, Floats]:
    """For each scale and share: the waves' expected length, its doubt, and the log prior.

    Last come the waves of a single value at each centre.
    """
    decay = np.exp(-np.square(np.outer(_SCALES, FREQUENCIES)) / 2)
    lengths = (_SHARES_KNOWN[:, None, None] * decay).reshape(-1, len(FREQUENCIES))
    # Past the frequency that its scale resolves, a feature that isn't normal can show anything.
    doubt = np.tile(0.05 + 0.4 * (1 - decay), (len(_SHARES_KNOWN), 1))
    prior = 2 * np.log(_SHARES_KNOWN)[:, None] - np.log(_SCALES / 0.25) ** 2 / 3
    prior = prior.reshape(-1, 1) - _CENTRES**2 / (1 + np.abs(_CENTRES))
    angles = np.outer(FREQUENCIES, _CENTRES)
    return (
        np.tile(lengths, 2),
        np.tile(doubt, 2),
        prior,
        np.vstack([np.cos(angles), np.sin(angles)]),
    )


def _locate(waves: Floats, noise: float) -> tuple[Floats, Floats]:
    """Each feature's posterior centre, and a scale that also covers the doubt about it."""
    lengths, doubt, prior, unit_waves = _candidates()
    precision = 1 / (noise**2 + doubt**2)
    constant = (np.log(precision) - precision * lengths**2 / 2).sum(axis=1) / 2
    centres, scales = [], []
    for some in np.array_split(waves, math.ceil(len(waves) / _FEATURES_AT_ONCE)):
        fit = (some[:, None] * precision * lengths) @ unit_waves + prior
        fit += (constant - some**2 @ precision.T / 2)[:, :, None]
        belief = np.exp((fit - fit.max(axis=(1, 2), keepdims=True)).astype(np.float32))
        belief /= belief.sum(axis=(1, 2), keepdims=True)
        by_centre = belief.sum(axis=1)
        centre = by_centre @ _CENTRES
        error = 1.25 * (by_centre * np.abs(_CENTRES - centre[:, None])).sum(axis=1)
        scale = np.exp(belief.sum(axis=2) @ np.log(np.tile(_SCALES, len(_SHARES_KNOWN))))
        centres.append(centre)
        scales.append(np.hypot(scale, error))
    return np.concatenate(centres), np.concatenate(scales)
