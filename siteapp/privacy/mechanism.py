"""The Gaussian mechanism, metered so that it can't be used more often than was paid for."""

import numpy as np
from numpy.typing import NDArray

from coordinator.contract.layout import Vector
from siteapp.privacy.randomness import BLOCK, Randomness

# Released values are multiples of the sensitivity over this, so that low bits say nothing.
GRID_STEPS = 1 << 12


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

    def add_noise(self, total: Vector, *, sensitivity: float) -> None:
        """Make private, in place, a sum that one patient can move by at most `sensitivity`."""
        if self.uses_left == 0:
            raise RuntimeError("This mechanism has had all the uses that were charged for")
        self.uses_left -= 1
        grid = sensitivity / GRID_STEPS
        for start in range(0, len(total), BLOCK):
            block = total[start : start + BLOCK]
            noisy = self._randomness.normal(len(block))
            noisy *= self.noise_multiplier * sensitivity
            noisy += block
            # Adding zero turns -0.0 into 0.0, whose sign would otherwise survive rounding.
            block[:] = np.rint(noisy / grid) * grid + 0.0
