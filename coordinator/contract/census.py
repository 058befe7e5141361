"""What the census sums. Its parts are clipped apart and share one Gaussian release."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from coordinator.contract.features import Kind

if TYPE_CHECKING:
    from coordinator.contract.layout import Layout

# A whole number keeps the noise's grid on the upload's.
SENSITIVITY = 4.0
# The mean of exp(iωx) gives a feature's centre by its angle and its scale by its length. These
# ω, in units of the study's spread, find both in one round over three orders of magnitude.
FREQUENCIES = np.array([0.5, 1.75, 6.0, 21.0, 75.0])
# Sums of nothing, at the end, from which the coordinator reads the size of the noise.
BLANKS = 128
# A wide kind gains little from a finer centre, and mustn't starve the other parts.
_LARGEST_CLAIM = 100
_TIME_DETAIL = 3.0

# For each patient. "offsets": values less the typical one, in spreads. "size": the root mean
# square of those. "waves": their cosines and sines. "label": -1, 0 or 1. "times": the code of the
# time bin and event. "known": whether the label and the time are known.
Statistic = Literal["offsets", "size", "waves", "label", "times", "known"]


@dataclass(frozen=True)
class Part:
    statistic: Statistic
    kind: Kind | None
    # The inputs that it is about.
    columns: NDArray[np.intp]
    size: int
    # Each patient's row is cut to this length.
    bound: float


def time_codes(bins: int) -> NDArray[np.float64]:
    """A row of length 1 for each time bin, first if censored and then with the event.

    Neighbouring bins' codes are alike, so the noise falls on detail and spares the curve's shape.
    """
    distance = np.abs(np.subtract.outer(np.arange(bins), np.arange(bins)))
    codes = np.linalg.cholesky(np.exp(-_TIME_DETAIL * distance / bins))
    return np.asarray(np.kron(np.eye(2), codes), np.float64)


class Census:
    def __init__(self, layout: "Layout") -> None:
        parts = [*_feature_parts(layout), *_outcome_parts(layout)]
        claims = np.sqrt([min(part.size, _LARGEST_CLAIM) for part in parts])
        shares = claims / claims.sum()
        # Each sum is sent times its factor, so that the bounds' squares add up to SENSITIVITY².
        self.parts = [
            (part, SENSITIVITY * math.sqrt(share) / part.bound)
            for part, share in zip(parts, shares, strict=True)
        ]
        self.size = sum(part.size for part in parts) + BLANKS


def _feature_parts(layout: "Layout") -> list[Part]:
    parts = []
    for kind, place in layout.blocks.items():
        columns = np.arange(place.start, place.stop)
        plain = columns[layout.measured_at[place] < 0]
        measured = columns[layout.measured_at[place] == columns]
        parts.append(Part("offsets", kind, plain, len(plain), math.sqrt(len(plain))))
        if layout.study.features[kind].scaling == "pooled":
            parts.append(Part("size", kind, plain, 1, 2.0))
        waves = len(measured) * len(FREQUENCIES)
        parts.append(Part("waves", kind, measured, 2 * waves, math.sqrt(waves)))
    return [part for part in parts if part.size]


def _outcome_parts(layout: "Layout") -> list[Part]:
    study, none = layout.study, np.empty(0, np.intp)
    parts = []
    # A study that fixes all its scales asks the census for as little as it can.
    if study.outcome.binary and any(b.scaling != "fixed" for b in study.features.values()):
        parts.append(Part("label", None, none, 1, 1.0))
    if study.outcome.survival:
        parts.append(Part("times", None, none, 2 * layout.bins, 1.0))
    if study.outcome.binary and study.outcome.survival:
        parts.append(Part("known", None, none, 2, math.sqrt(2)))
    return parts
