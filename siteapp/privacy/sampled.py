"""Accounting for Poisson-sampled steps, on Opacus's PRV accountant (Gopi et al. 2021).

The ledger needs the smallest μ whose δ(ε) curve bounds the accountant's everywhere. The
central-limit μ is only a first guess here: it is not a bound.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from opacus.accountants.analysis import prv
from scipy.fft import next_fast_len
from scipy.special import ndtr, ndtri

from coordinator.contract.messages import DELTA
from siteapp.privacy.gaussian_dp import SLACK_PER_SAMPLED_STUDY

Floats = NDArray[np.float64]
# Half the slack covers the accountant's own error: rounding, and the tails that it cuts.
_DELTA_ERROR = SLACK_PER_SAMPLED_STUDY / 2
_MAX_POINTS = 1 << 22
# The accountant's error in ε, as a share of μ.
_ERROR_SHARE = 0.005


class _Removal(prv.PoissonSubsampledGaussianPRV):  # type: ignore[misc]
    """The privacy loss of one step when a patient is removed."""

    def loss(self, standard_normal: Floats, centre: float) -> Floats:
        sigma, rate = self.noise_multiplier, self.sample_rate
        log_ratio = (2 * (centre + sigma * standard_normal) - 1) / (2 * sigma**2)
        losses: Floats = np.logaddexp(math.log1p(-rate), math.log(rate) + log_ratio)
        return losses

    def expected_loss(self, centre: float) -> float:
        points = np.linspace(-12, 12, 4801)
        density = np.exp(-(points**2) / 2)
        return float(self.loss(points, centre) @ density / density.sum())

    def mean(self) -> float:
        rate: float = self.sample_rate
        return (1 - rate) * self.expected_loss(0) + rate * self.expected_loss(1)


class _Addition(_Removal):
    """The same when a patient is added, which Opacus does not cover."""

    def cdf(self, loss: Floats) -> Floats:
        sigma, rate = self.noise_multiplier, self.sample_rate
        ratio = np.maximum(np.expm1(-loss) / rate + 1, 1e-300)
        below: Floats = ndtr(-sigma * np.log(ratio) - 1 / (2 * sigma))
        return below

    def mean(self) -> float:
        return -self.expected_loss(0)


@dataclass(frozen=True)
class _Gaussian:
    mu_squared: float

    def cdf(self, loss: Floats) -> Floats:
        below: Floats = ndtr((loss - self.mean()) / math.sqrt(self.mu_squared))
        return below

    def mean(self) -> float:
        return self.mu_squared / 2


def _domain(step: _Removal, steps: int, gaussian: float, mu: float) -> tuple[Any, float]:
    """A grid that holds the total loss, and the error in ε that its mesh allows."""
    # Chernoff's bound. Removal's Rényi divergence also bounds addition's (Mironov et al. 2019).
    best_order = min(2 + 7 / mu, 900)
    reach = min(
        steps * step.rdp(order) + order * gaussian / 2 + math.log(8 / _DELTA_ERROR) / (order - 1)
        for order in {max(2, int(best_order * 0.7**power)) for power in range(10)}
    )
    error_per_mesh = math.sqrt((steps + 1) * math.log(12 / _DELTA_ERROR) / 2)
    wanted = min(reach * error_per_mesh / (_ERROR_SHARE * mu), _MAX_POINTS / 2)
    half = next_fast_len(int(wanted) + 2, real=True)
    mesh = reach / (half - 1)
    return prv.Domain(-reach, reach + mesh, 2 * half), mesh * error_per_mesh


def _bounding_mu(step: _Removal, steps: int, rough_mu: float) -> float:
    """The least μ whose trade-off curve is below every test between the two neighbours."""
    domain, error = _domain(step, steps, 0.0, rough_mu)
    total = prv.compose_heterogeneous([prv.discretize(step, domain)], [steps])
    losses = total.domain.ts
    relevant = losses >= -error - domain.dt
    losses, chances = losses[relevant][::-1], total.pmf[relevant][::-1]
    power = np.cumsum(chances) - (SLACK_PER_SAMPLED_STUDY - _DELTA_ERROR)
    false_alarms = np.cumsum(chances * np.exp(-losses - error))
    tests = (power > 0) & (false_alarms > 0)
    return float(np.max(ndtri(np.minimum(power[tests], 1)) - ndtri(false_alarms[tests])))


@lru_cache(maxsize=1024)
def noise_multiplier_for(*, mu_squared: float, rate: float, steps: int) -> float:
    """Noise at which these steps together are μ-GDP, up to the slack."""
    mu = math.sqrt(mu_squared)
    without_sampling = math.sqrt(steps) / mu
    if rate == 1:
        return without_sampling

    def central_limit_sigma(aim: float) -> float:
        return 1 / math.sqrt(math.log1p(aim**2 / (steps * rate**2)))

    best, aim, too_low, too_high = without_sampling, 0.985 * mu, 0.0, math.inf
    for _ in range(12):
        sigma = central_limit_sigma(aim)
        reached = _bounding_mu(_Removal(rate, sigma), steps, mu)
        if reached <= mu and _bounding_mu(_Addition(rate, sigma), steps, mu) <= mu:
            best, too_low = min(best, sigma), aim
            if reached >= 0.996 * mu:
                break
        else:
            too_high = aim
        aim *= 0.998 * mu / reached
        if not too_low < aim < too_high:
            aim = (too_low + too_high) / 2
    return best


@lru_cache(maxsize=2)
def _discretised(gaussian: float, rate: float, sigma: float, steps: int) -> tuple[Any, Any, float]:
    step = _Removal(rate, sigma)
    rough_mu = math.sqrt(gaussian + steps * rate**2 * math.expm1(sigma**-2))
    domain, error = _domain(step, steps, gaussian, rough_mu)
    return prv.discretize(_Gaussian(gaussian), domain), prv.discretize(step, domain), error


@lru_cache(maxsize=1024)
def epsilon_so_far(
    *, gaussian: float, rate: float, sigma: float, steps: int, planned: int
) -> float:
    """The accountant's upper bound after Gaussian releases of that μ² and some of the steps."""
    before, step, error = _discretised(gaussian, rate, sigma, planned)
    total = prv.compose_heterogeneous([before, step], [1, steps])
    return float(total.compute_epsilon(DELTA, _DELTA_ERROR, error)[2])
