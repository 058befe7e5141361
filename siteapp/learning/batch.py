"""Patients as tensors on a device."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from coordinator.contract.layout import Model, Vector
from coordinator.contract.life_table import years_in_bins
from siteapp.cohort import Cohort, Floats
from siteapp.learning.preprocessing import network_inputs

# Far past any lifetime.
_LONGEST_DAYS = 1e6


class Outcomes(NamedTuple):
    """Finite whatever the cohort holds: an outcome that isn't known is zero."""

    labelled: np.ndarray
    label: Floats
    followed: np.ndarray
    days: Floats
    event: Floats


def outcomes_of(cohort: Cohort) -> Outcomes:
    labelled = np.isin(cohort.label, (0, 1))
    followed = np.isin(cohort.event, (0, 1)) & (cohort.time_days > 0)
    return Outcomes(
        labelled,
        np.where(labelled, cohort.label, 0.0),
        followed,
        np.where(followed, np.minimum(cohort.time_days, _LONGEST_DAYS), 0.0),
        np.where(followed, cohort.event, 0.0),
    )


@dataclass(frozen=True)
class Batch:
    inputs: Tensor
    # A row a patient, in one tensor so that a batch is taken in one step.
    facts: Tensor
    # From the model's record: a typical patient's log odds, and log chance of each time bin.
    log_odds: float
    log_chances: Tensor

    @classmethod
    def of(cls, encoded: Vector, outcomes: Outcomes, model: Model, device: torch.device) -> "Batch":
        edges = model.layout.edges
        rates = np.exp(np.clip(model.log_rates, -20, 20), dtype=np.float64)
        hazard = years_in_bins(outcomes.days, edges) @ rates
        facts = np.column_stack([*outcomes, np.searchsorted(edges, outcomes.days), hazard])
        survival = np.exp(-years_in_bins(np.append(0.0, edges), edges) @ rates)
        chances = np.maximum(-np.diff(survival, append=0.0), 1e-6)
        return cls(
            torch.from_numpy(network_inputs(encoded, model)).to(device),
            torch.tensor(facts, dtype=torch.float32, device=device),
            float(model.log_odds[0]),
            torch.tensor(np.log(chances), dtype=torch.float32, device=device),
        )

    def __len__(self) -> int:
        return self.inputs.shape[0]

    def __getitem__(self, rows: Tensor | slice) -> "Batch":
        if isinstance(rows, slice) and rows.indices(len(self)) == (0, len(self), 1):
            return self
        return Batch(self.inputs[rows], self.facts[rows], self.log_odds, self.log_chances)

    @property
    def labelled(self) -> Tensor:
        return self.facts[:, 0]

    @property
    def label(self) -> Tensor:
        return self.facts[:, 1]

    @property
    def followed(self) -> Tensor:
        return self.facts[:, 2]

    @property
    def days(self) -> Tensor:
        return self.facts[:, 3]

    @property
    def event(self) -> Tensor:
        return self.facts[:, 4]

    @property
    def time_bin(self) -> Tensor:
        return self.facts[:, 5].long()

    @property
    def hazard(self) -> Tensor:
        """The events expected of a typical patient who was followed for as long."""
        return self.facts[:, 6]
