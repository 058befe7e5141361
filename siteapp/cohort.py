"""A site's patients as a study sees them: one row each."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from coordinator.contract.features import Kind
from coordinator.contract.units import Units

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Cohort:
    """Values as read and matched, in the study's units, before logs and scaling.

    Each matrix has the columns of `Features.columns`. NaN means unknown, and a category is
    its position in the study's list. A row depends on that patient's own records alone.
    """

    patient_ids: tuple[str, ...]
    features: dict[Kind, Floats]
    label: Floats
    # Counted from the study's landmark.
    time_days: Floats
    event: Floats
    units: Units = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.patient_ids)

    def select(self, keep: NDArray[np.bool_]) -> "Cohort":
        return Cohort(
            patient_ids=tuple(self.patient_ids[row] for row in np.flatnonzero(keep)),
            features={kind: values[keep] for kind, values in self.features.items()},
            label=self.label[keep],
            time_days=self.time_days[keep],
            event=self.event[keep],
            units=self.units,
        )
