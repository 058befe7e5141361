"""The baseline hazard: one rate a year for each of the study's time bins."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
DAYS_PER_YEAR = 365.25
# Before anything is known: half the patients have the event within three years.
GUESSED_RATE = np.log(2) / 3


def years_in_bins(days: Floats, edges: Floats) -> Floats:
    """For each of these times, the years lived in each bin."""
    starts = np.append(0.0, edges)
    years: Floats = np.clip(days[:, None] - starts, 0, np.diff(starts, append=np.inf))
    return years / DAYS_PER_YEAR


def log_rates(events: Floats, years: Floats, doubt: float) -> Floats:
    """Each bin's rate, drawn towards the overall one as if by `doubt` more events."""
    overall = (events.sum() + doubt) / (years.sum() + doubt / GUESSED_RATE)
    rates: Floats = np.log((events + doubt) / (years + doubt / overall))
    return rates
