"""The baseline hazard that best explains the census's noisy follow-up times."""

import numpy as np

from coordinator.contract.census import time_codes
from coordinator.contract.life_table import DAYS_PER_YEAR, GUESSED_RATE, Floats

# Prior standard deviations of a log rate's level, and of its change over all the bins. Follow-up
# often ends abruptly, so censoring has more freedom than events.
_CENSORING_DOUBT, _EVENT_DOUBT = (2.0, 4.0), (1.5, 2.5)
# The same for the share of patients whose time is known, which the noisy count blurs too.
_SHARE_DOUBT = 0.4
_STEPS, _NUDGE = 25, 1e-5


def baseline_log_rates(found: Floats, noise: float, patients: float, edges: Floats) -> Floats:
    """The posterior mode of the rates of censoring and of the event, by Fisher scoring."""
    bins = len(edges) + 1
    codes, precision = time_codes(bins), _prior_precision(bins)
    years = np.diff(edges, prepend=0.0) / DAYS_PER_YEAR
    # Log rates less the guess, censoring first, and then the log share.
    offsets = np.zeros(2 * bins + 1)
    nudges = _NUDGE * np.eye(len(offsets) + 1, len(offsets), k=-1)
    for _ in range(_STEPS):
        cells = _cell_shares(offsets + nudges, years)
        expected = cells @ codes
        slopes = (expected[1:] - expected[0]) / _NUDGE
        covariance = (codes.T * cells[0]) @ codes / patients
        covariance += (noise**2 + 1e-8) * np.eye(2 * bins)
        weighted = np.linalg.solve(covariance, slopes.T).T
        pull = weighted @ (found - expected[0]) - precision @ offsets
        step = np.linalg.solve(weighted @ slopes.T + precision, pull)
        offsets += 0.6 * step / max(1.0, np.abs(step).max())
    return np.asarray(np.log(GUESSED_RATE) + offsets[bins:-1])


def _cell_shares(offsets: Floats, years: Floats) -> Floats:
    """For each row: the share of patients who are censored, or have the event, in each bin."""
    rates = GUESSED_RATE * np.exp(offsets[:, :-1]).reshape(len(offsets), 2, -1)
    leaving = rates.sum(axis=1)
    remaining = np.exp(-np.cumsum(leaving[:, :-1] * years, axis=1))
    left = -np.diff(remaining, prepend=1.0, append=0.0)
    cells = rates * (left / leaving)[:, None]
    return np.asarray(cells.reshape(len(offsets), -1) * np.exp(offsets[:, -1:]))


def _prior_precision(bins: int) -> Floats:
    """Each log rate is a random walk over the bins."""
    walked = np.minimum.outer(np.arange(bins), np.arange(bins)) / bins
    covariance = np.diag(np.append(np.zeros(2 * bins), _SHARE_DOUBT**2))
    for start, (level, change) in ((0, _CENSORING_DOUBT), (bins, _EVENT_DOUBT)):
        covariance[start : start + bins, start : start + bins] = level**2 + change**2 * walked
    return np.linalg.inv(covariance)
