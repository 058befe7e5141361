"""The Gaussian mechanism, metered so that it can't be used more often than was paid for."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from coordinator.contract.layout import Vector
from siteapp.privacy.randomness import BLOCK, Randomness

# Released values are rounded to a grid this fine or up to twice, so low bits say nothing.
GRID_STEPS_PER_SIGMA = 32
# The values that one thread takes at a time.
_PART = 1 << 20


class Mechanism:
    """`uses` noisy sums, each over a fresh sample of one patient in `one_in`."""

    def __init__(
        self, randomness: Randomness, *, noise_multiplier: float, uses: int = 1, one_in: int = 1
    ) -> None:
        self.noise_multiplier = noise_multiplier
        self.uses = uses
        self.one_in = one_in
        self.uses_left = uses
        self._randomness = randomness

    def sample(self, patients: int) -> NDArray[np.intp]:
        """The rows for one use: each patient independently, as the accountant assumes."""
        return np.flatnonzero(self._randomness.below(self.one_in, patients) == 0)

    def assign(self, patients: int, groups: int) -> NDArray[np.int64]:
        """Each patient's group, drawn independently, so that one patient changes one group."""
        return self._randomness.below(groups, patients)

    def uniform(self, count: int) -> NDArray[np.float64]:
        """For dropout. If its draws could be known, one patient would shift all the others'."""
        return np.asarray(self._randomness.below(1 << 53, count) * 2.0**-53)

    def add_noise(self, total: Vector, *, sensitivity: float) -> None:
        """Make private, in place, a sum that one patient can move by at most `sensitivity`."""
        if self.uses_left == 0:
            raise RuntimeError("This mechanism has had all the uses that were charged for")
        self.uses_left -= 1
        if not self.noise_multiplier:
            return
        # A power of two, so that a site's share of pooled noise is uploaded without rounding.
        step = 2.0 ** math.floor(math.log2(self.noise_multiplier / GRID_STEPS_PER_SIGMA))
        add = partial(_add_noise, sigma=self.noise_multiplier / step, grid=step * sensitivity)
        if len(total) <= _PART:
            add(total, self._randomness)
            return
        parts = [total[start : start + _PART] for start in range(0, len(total), _PART)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(add, parts, [self._randomness.fork() for _ in parts]))


def _add_noise(total: Vector, randomness: Randomness, *, sigma: float, grid: float) -> None:
    """`sigma` is in steps of the grid."""
    for start in range(0, len(total), BLOCK):
        block = total[start : start + BLOCK]
        steps = randomness.normal(len(block), sigma)
        block *= 1 / grid
        steps += block
        np.rint(steps, out=block)
        block *= grid
        # Turns -0.0 into 0.0, whose sign would otherwise survive rounding.
        block += 0.0
