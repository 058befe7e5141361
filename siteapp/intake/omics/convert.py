"""Converting a matrix's values to the study's unit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from coordinator.contract import units
from coordinator.contract.features import Features
from siteapp.cohort import Floats
from siteapp.intake.omics.matrix import Matrix
from siteapp.intake.omics.unit_choice import choose_unit
from siteapp.intake.omics.unit_guess import (
    MILLION,
    is_centred,
)
from siteapp.intake.omics.units import Unit, length_power, units_for
from siteapp.intake.review import Review

_CHECK = "Check them against their source."
_TOTALLED_CELLS = 1 << 22


@dataclass
class Converter:
    matrix: Matrix
    wanted: Features
    review: Review
    tick: Callable[[], None]
    # What `convert` returned its values in, where the study leaves that open.
    unit: units.Unit | None = None

    def convert(self, values: Floats, positions: list[int]) -> Floats | None:
        """`values`, of the features at `positions`, in the study's unit; None after an error."""
        if self.target == "as-given":
            if is_centred(values):
                self._warn_of_z_scores()
            return values
        unit = choose_unit(self.matrix, values, positions, self.target, self.review)
        if unit is None:
            return None
        if not (unit.convertible or self.wanted.allow_unconverted):
            return self._refuse(
                f"Its values are {unit.label}, from which {self._target_label} can't be recovered.",
                "Give the values from before that step, or correct the unit.",
            )
        peaks = np.fmax.reduce(values, axis=1)
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(peaks)
        if low < unit.lowest or high > unit.highest:
            impossible = (values < unit.lowest) | (values > unit.highest)
            if impossible.sum() > 0.05 * values.size + 1:
                message = f"Values from {low:g} to {high:g} can't be {unit.label}."
                return self._refuse(message, "Correct the unit.")
            self._blank(values, impossible, positions, unit)
        if unit.convertible:
            self._check_for_logged_samples(peaks)
        return self._to_target(unit.undo(values), positions, unit)

    def _to_target(self, values: Floats, positions: list[int], unit: Unit) -> Floats | None:
        stays = unit.linear == self.target
        if self.wanted.allow_unconverted:
            if not (stays or (unit.convertible and self.matrix.whole)):
                self._warn_of_unconverted(unit)
                stays = True
            self.unit = unit.linear if stays else units_for(self.target)[self.target].linear
        return values if stays else self._rescale(values, positions, unit)

    @property
    def target(self) -> str:
        return self.wanted.unit

    @property
    def _target_label(self) -> str:
        return units_for(self.target)[self.target].label

    def _rescale(self, values: Floats, positions: list[int], unit: Unit) -> Floats | None:
        if not self.matrix.whole:
            return self._refuse(
                f"Turning {unit.label} into {self._target_label} takes each sample's total, but "
                f"the file has only {len(self.matrix.measured):,} features.",
                f"Give the full matrix, or values that are already {self._target_label}.",
            )
        # Mature miRNAs are all about as long as each other, so their units differ only in scale.
        by_length = self.matrix.features.kind == "expression"
        weights = self.matrix.lengths ** (length_power(unit.linear, self.target) * by_length)
        counted = [at for at in self.matrix.measured if not np.isnan(weights[at])]
        totals = self._totals(counted, weights[counted], unit)
        if empty := [self.matrix.samples[at] for at in np.flatnonzero(totals == 0)]:
            message = "Samples with no reads count as unknown"
            self.review.add(
                "warning", "empty-sample", self.matrix.table.key, message, _CHECK, empty
            )
        totals[totals == 0] = np.nan
        return np.asarray(values * weights[positions] / totals[:, None] * MILLION)

    def _totals(self, features: list[int], weights: Floats, unit: Unit) -> Floats:
        totals = np.zeros(len(self.matrix.samples))
        for samples, part in self.matrix.chunks(len(features), _TOTALLED_CELLS):
            self.tick()
            values = self.matrix.read(features[part], samples)
            possible = (values >= unit.lowest) & (values <= unit.highest)
            linear = np.where(possible, unit.undo(np.where(possible, values, 0.0)), 0.0)
            totals[samples] += linear @ weights[part]
        return totals

    def _blank(
        self, values: Floats, impossible: np.ndarray, positions: list[int], unit: Unit
    ) -> None:
        names, samples = self.matrix.features.names, self.matrix.samples
        examples = [
            f"{values[at, to]:g} ({names[positions[to]]}, {samples[at]})"
            for at, to in np.argwhere(impossible)
        ]
        message = f"Values that can't be {unit.label} count as unknown"
        file = self.matrix.table.name
        self.review.add("warning", "impossible-value", file, message, _CHECK, examples)
        values[impossible] = np.nan

    def _check_for_logged_samples(self, peaks: Floats) -> None:
        """Batches pasted into one matrix may differ in unit, which no one answer can cover."""
        low = (peaks > 0) & (peaks < 20)
        if low.any() and (peaks > 500).mean() > 0.3:
            self.review.add(
                "warning",
                "odd-sample",
                self.matrix.table.key,
                "Some samples' values are all far below the others', as if logged or failed",
                "If their unit differs, give them in a file of their own.",
                [self.matrix.samples[at] for at in np.flatnonzero(low)],
            )

    def _warn_of_unconverted(self, unit: Unit) -> None:
        if unit.linear == "z-scores":
            self._warn_of_z_scores()
        self.review.add(
            "warning",
            "unit-not-converted",
            self.matrix.table.key,
            f"Its values stay {units.UNIT_LABELS[unit.linear]}, as it doesn't hold enough to give "
            f"{self._target_label}. You can join only sites whose values are the same sort.",
            f"If the others give {self._target_label}, give that, or the counts of all features.",
        )

    def _warn_of_z_scores(self) -> None:
        self.review.add(
            "warning",
            "z-scores",
            self.matrix.table.key,
            "Its values look like z-scores. They were computed across patients before loading, so "
            "each patient's values tell of the others, and that is outside the privacy promise.",
            "If you can, give the values from before they were scaled.",
        )

    def _refuse(self, message: str, fix: str) -> Floats | None:
        self.review.add("error", "unit-not-convertible", self.matrix.table.key, message, fix)
        return None
