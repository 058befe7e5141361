"""Between (ε, δ) and the ledger's currency, the μ² of Gaussian differential privacy.

The conversion is Corollary 2.13 of Dong, Roth and Su 2022. μ² adds up exactly, even when
later mechanisms are chosen after seeing earlier ones (Smith and Thakurta 2022).
"""

import math
from collections.abc import Callable
from functools import lru_cache

from coordinator.contract.messages import DELTA

# A sampled study's curve may pass its Gaussian bound by this much, which comes out of δ.
SLACK_PER_SAMPLED_STUDY = 1e-10
MAX_SAMPLED_STUDIES = 1000
GAUSSIAN_DELTA = DELTA - MAX_SAMPLED_STUDIES * SLACK_PER_SAMPLED_STUDY
_LARGEST_EPSILON = 600.0
_ROOT_HALF = math.sqrt(0.5)


def delta_at(epsilon: float, mu: float) -> float:
    ratio = epsilon / mu
    below, above = (ratio - mu / 2) * _ROOT_HALF, (ratio + mu / 2) * _ROOT_HALF
    return (math.erfc(below) - math.exp(epsilon) * math.erfc(above)) / 2


def _boundary(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """The last point on the way from `inside` to `outside` at which `holds` is true."""
    for _ in range(60):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside


@lru_cache(maxsize=4096)
def mu_squared_for(epsilon: float) -> float:
    """The most μ² that is still (ε, δ)-private."""
    if epsilon in (0, math.inf):
        return epsilon
    return _boundary(lambda mu: delta_at(epsilon, mu) <= GAUSSIAN_DELTA, 0.0, 40.0) ** 2


@lru_cache(maxsize=4096)
def epsilon_for(mu_squared: float) -> float:
    """The least ε that this μ² gives, to nine decimals."""
    if mu_squared <= 0:
        return 0.0
    if mu_squared > mu_squared_for(_LARGEST_EPSILON):
        return math.inf
    mu = math.sqrt(mu_squared)
    return round(_boundary(lambda e: delta_at(e, mu) <= GAUSSIAN_DELTA, _LARGEST_EPSILON, 0.0), 9)


def best_guess(epsilon: float) -> float:
    """How often anyone can rightly guess, from even odds, whether a patient took part."""
    return math.erfc(-math.sqrt(mu_squared_for(epsilon)) / 2 * _ROOT_HALF) / 2
