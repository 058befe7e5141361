"""Accounting for Poisson-sampled steps, on Opacus's PRV accountant (Gopi et al. 2021).

The ledger needs the smallest μ whose δ(ε) curve bounds the accountant's everywhere. The
central-limit μ is only a first guess here: it is not a bound.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from opacus.accountants.analysis import prv
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import ndtr, ndtri

from coordinator.contract.messages import DELTA
from siteapp.privacy.gaussian_dp import SLACK_PER_SAMPLED_STUDY

Floats = NDArray[np.float64]
# Half the slack covers the accountant's own error: rounding, and the tails that it cuts.
_DELTA_ERROR = SLACK_PER_SAMPLED_STUDY / 2
_MAX_POINTS = 1 << 22
_TAIL_NATS = math.log(8 / _DELTA_ERROR)
# No step's noise goes beyond this many σ but once in 10²³.
_SIGMAS = 10.0
# The accountant's error in ε, as a share of μ: for the charge, and for the live curve.
_CHARGE_ERROR = 0.005
_DISPLAY_ERROR = 0.02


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


class _Composition:
    """The total loss of up to `planned` steps, after Gaussian releases of μ² `gaussian`."""

    def __init__(self, step: _Removal, planned: int, gaussian: float, error_share: float) -> None:
        rough_mu = math.sqrt(
            gaussian + planned * step.sample_rate**2 * math.expm1(min(step.noise_multiplier**-2, 9))
        )
        # Chernoff's bound. Removal's Rényi divergence bounds addition's (Mironov et al. 2019).
        reach = min(
            planned * step.rdp(order) + order * gaussian / 2 + _TAIL_NATS / (order - 1)
            for order in {max(2, int(min(2 + 7 / rough_mu, 900) * 0.6**n)) for n in range(7)}
        )
        error_per_mesh = math.sqrt(planned * math.log(12 / _DELTA_ERROR) / 2)
        wanted = reach * error_per_mesh / (error_share * min(rough_mu, reach / 7))
        self._half = next_fast_len(int(min(wanted, _MAX_POINTS / 2)) + 2, real=True)
        self._mesh = reach / (self._half - 1)
        # How far the accountant's ε can be from the true one.
        self.error = self._mesh * error_per_mesh

        # One step's loss covers little of the grid, so only that part is discretised.
        extremes = step.loss(np.array([-_SIGMAS]), 0), step.loss(np.array([_SIGMAS]), 1)
        side = min(int(np.abs(extremes).max() / self._mesh) + 2, self._half - 1)
        window = prv.Domain(-side * self._mesh, (side + 1) * self._mesh, 2 * side + 2)
        one_step = prv.discretize(step, window)
        self._shift = one_step.domain.shifts
        chances = np.zeros(2 * self._half)
        chances[np.arange(-side, side + 2)] = one_step.pmf
        self._step = rfft(chances)
        self._size = np.abs(self._step)
        self._gaussian = gaussian

    def after(self, steps: int) -> tuple[Floats, Floats]:
        """Each total loss from just below zero upwards, and its chance."""
        # Powers are slow, and nearly all of them vanish.
        live = np.flatnonzero(self._size > 1e-30 ** (1 / steps))
        frequencies = live * (np.pi / (self._half * self._mesh))
        spectrum = np.zeros_like(self._step)
        spectrum[live] = self._step[live] ** steps * np.exp(
            -self._gaussian * frequencies * (frequencies + 1j) / 2
        )
        shift = steps * self._shift
        first = max(-int((self.error + shift) / self._mesh) - 2, -self._half)
        # Opacus wants an even number of points.
        places = np.arange(first - (self._half - first) % 2, self._half)
        return places * self._mesh + shift, irfft(spectrum)[places]


def _bounding_mu(step: _Removal, steps: int) -> float:
    """The least μ whose trade-off curve is below every test between the two neighbours."""
    total = _Composition(step, steps, 0.0, _CHARGE_ERROR)
    losses, chances = (each[::-1] for each in total.after(steps))
    power = np.cumsum(chances) - (SLACK_PER_SAMPLED_STUDY - _DELTA_ERROR)
    false_alarms = np.cumsum(chances * np.exp(-losses - total.error))
    tests = power > 0
    alarms = np.maximum(false_alarms[tests], 1e-300)
    return float(np.max(ndtri(np.minimum(power[tests], 1)) - ndtri(alarms)))


@lru_cache(maxsize=1024)
def noise_multiplier_for(*, mu_squared: float, rate: float, steps: int) -> float:
    """Noise at which these steps together are μ-GDP, up to the slack."""
    mu = math.sqrt(mu_squared)
    without_sampling = math.sqrt(steps) / mu
    if rate == 1:
        return without_sampling

    def central_limit_sigma(aim: float) -> float:
        return 1 / math.sqrt(math.log1p(aim**2 / (steps * rate**2)))

    enough, aim, too_low, too_high = [], 0.992 * mu, 0.0, math.inf
    for _ in range(12):
        sigma = central_limit_sigma(aim)
        reached = _bounding_mu(_Removal(rate, sigma), steps)
        if reached <= mu:
            enough.append(sigma)
            too_low = aim
            if reached >= 0.996 * mu:
                break
        else:
            too_high = aim
        aim *= 0.998 * mu / reached
        if not too_low < aim < too_high:
            aim = (too_low + too_high) / 2
    both_ways = (s for s in sorted(enough) if _bounding_mu(_Addition(rate, s), steps) <= mu)
    return min(next(both_ways, math.inf), without_sampling)


@lru_cache(maxsize=4)
def _composition(gaussian: float, rate: float, sigma: float, planned: int) -> _Composition:
    return _Composition(_Removal(rate, sigma), planned, gaussian, _DISPLAY_ERROR)


@lru_cache(maxsize=1024)
def epsilon_so_far(
    *, gaussian: float, rate: float, sigma: float, steps: int, planned: int
) -> float:
    """The accountant's upper bound after Gaussian releases of that μ² and some of the steps."""
    total = _composition(gaussian, rate, sigma, planned)
    losses, chances = total.after(steps)
    domain = prv.Domain(losses[0], losses[-1], len(losses))
    return float(
        prv.DiscretePRV(chances, domain).compute_epsilon(DELTA, _DELTA_ERROR, total.error)[2]
    )
