"""Settling a matrix's unit with the officer, and converting its values to the study's."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coordinator.contract import units
from coordinator.contract.features import Features
from siteapp.cohort import Floats
from siteapp.intake.gene_names import gene_length
from siteapp.intake.omics.matrix import Matrix
from siteapp.intake.omics.unit_guess import (
    MILLION,
    Proposal,
    is_centred,
    propose_abundance,
    propose_methylation,
)
from siteapp.intake.omics.units import ABUNDANCE_UNITS, METHYLATION_UNITS, Unit, length_power
from siteapp.intake.review import Review

# With fewer features than this, a sample's total is not its library's.
WHOLE_PROFILE = {"expression": 5000, "mirna": 200}

# The lines that HTSeq and STAR add to the genes.
_SUMMARY = re.compile(
    r"__.+|N_(unmapped|multimapping|noFeature|ambiguous)|no_feature|ambiguous|too_low_aQual"
    r"|not_aligned|alignment_not_unique|",
    re.IGNORECASE,
)
_CHECK = "Check them against their source."
_PROFILED_SAMPLES = 6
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
        unit = self._settle_unit(self._propose(values, positions))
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
            if not (stays or (unit.convertible and self._whole)):
                self._warn_of_unconverted(unit)
                stays = True
            self.unit = unit.linear if stays else self._units[self.target].linear
        return values if stays else self._rescale(values, positions, unit)

    @property
    def target(self) -> str:
        return self.wanted.unit

    @property
    def _units(self) -> dict[str, Unit]:
        return METHYLATION_UNITS if self.target == "beta" else ABUNDANCE_UNITS

    @property
    def _target_label(self) -> str:
        return self._units[self.target].label

    @cached_property
    def _measured(self) -> list[int]:
        """The positions of real features, as against totals and clinical columns."""
        features = self.matrix.features
        if self.matrix.sample_columns is None:
            return features.recognised()
        return [at for at, name in enumerate(features.names) if not _SUMMARY.fullmatch(name)]

    @property
    def _whole(self) -> bool:
        return len(self._measured) >= WHOLE_PROFILE.get(self.matrix.features.kind, np.inf)

    @cached_property
    def _lengths(self) -> Floats:
        return np.array([gene_length(symbol or "") for symbol in self.matrix.features.symbols])

    def _settle_unit(self, proposal: Proposal) -> Unit | None:
        file = self.matrix.table.key
        chosen = self.review.ask(
            file,
            "unit",
            f"What are its values? They look like {self._units[proposal.unit].label}.",
            {name: unit.label for name, unit in self._units.items()},
            proposal.unit,
            sure=proposal.sure,
            code="unit-unclear",
            prominent=True,
        )
        if chosen is None:
            return None
        unit = self._units[chosen]
        fix = "If that is wrong, choose the unit in the app or in a mapping file."
        if self.review.choices.get(file, "unit") is None:
            if proposal.doubt:
                message = f"Its values were taken as {unit.label}, but could be {proposal.doubt}."
                self.review.add("warning", "unit-assumed", file, message, fix)
            elif unit.convertible:
                self.review.add("note", "unit", file, f"Its values were read as {unit.label}.", fix)
        elif chosen != proposal.unit and proposal.sure and not proposal.doubt:
            looks = self._units[proposal.unit].label
            message = f"Its values were read as {unit.label}, as chosen, but look like {looks}."
            self.review.add("warning", "unit-doubtful", file, message, fix)
        return unit

    def _propose(self, values: Floats, positions: list[int]) -> Proposal:
        if self.matrix.unit in self._units:
            return Proposal(self.matrix.unit, True)
        if self.target == "beta":
            return propose_methylation(values)
        read = set(positions)
        rest = [at for at in self._measured if at not in read]
        profiles = np.empty((len(values[:_PROFILED_SAMPLES]), len(self.matrix.features.names)))
        profiles[:, positions] = values[:_PROFILED_SAMPLES]
        profiles[:, rest] = self.matrix.read(rest, slice(_PROFILED_SAMPLES))
        return propose_abundance(
            values,
            profiles[:, self._measured],
            self._lengths[self._measured],
            whole=self._whole,
            title=f"{self.matrix.table.name.rpartition('/')[2]} {self.matrix.table.preamble}",
            target=self.target,
        )

    def _rescale(self, values: Floats, positions: list[int], unit: Unit) -> Floats | None:
        if not self._whole:
            return self._refuse(
                f"Turning {unit.label} into {self._target_label} takes each sample's total, but "
                f"the file has only {len(self._measured):,} features.",
                f"Give the full matrix, or values that are already {self._target_label}.",
            )
        # Mature miRNAs are all about as long as each other, so their units differ only in scale.
        by_length = self.matrix.features.kind == "expression"
        weights = self._lengths ** (length_power(unit.linear, self.target) * by_length)
        counted = [at for at in self._measured if not np.isnan(weights[at])]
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
