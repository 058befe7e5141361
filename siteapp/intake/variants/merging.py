"""One row for each sample, from all the files that hold it."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from siteapp.intake.findings import Finding
from siteapp.intake.variants.annotator import Bools
from siteapp.intake.variants.genome import CHROMOSOMES, ELSEWHERE
from siteapp.intake.variants.problems import Remarks
from siteapp.intake.variants.targets import FileCounts, Targets

# With this many records, a chromosome that has none was left out; it isn't just quiet.
DENSE_RECORDS = 1000
_Y = 1 << CHROMOSOMES.index("Y")


@dataclass(frozen=True)
class VariantCounts:
    """`values` is samples × the study's columns, with NaN where a value is not known."""

    samples: list[str]
    values: NDArray[np.float64]
    findings: list[Finding]


@dataclass
class _Sample:
    counts: NDArray[np.int32]
    files: list[int]
    doubts: list[int]
    called: bool = False


class Merger:
    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self._remarks = Remarks()
        self._files: list[FileCounts] = []
        self._samples: dict[str, _Sample] = {}

    def add(self, file: FileCounts) -> None:
        new = sum(name not in self._samples for name in file.samples)
        self._targets.check_size(len(self._samples) + new, file.path)
        # A file of one chromosome touches few of the columns.
        touched = np.flatnonzero(file.counts.any(axis=1))
        counts = file.counts[touched].T
        for column, name in enumerate(file.samples):
            if name not in self._samples:
                self._samples[name] = _Sample(np.zeros(self._targets.width, np.int32), [], [])
            sample = self._samples[name]
            sample.counts[touched] += counts[column]
            sample.called |= bool(file.called[column])
            sample.files.append(len(self._files))
        for column, number in file.doubts:
            self._samples[file.samples[number]].doubts.append(column)
        self._remarks.absorb(file.remarks)
        self._files.append(replace(file, samples=[], counts=np.empty(0, np.int32)))

    def finish(self) -> VariantCounts:
        targets = self._targets
        width = targets.slot_width
        columns = (targets.slot_of_name[:, None] * width + np.arange(width)).ravel()
        values = np.empty((len(self._samples), len(columns)))
        # Samples of a joint-called cohort share their files, so each set is judged once.
        groups: dict[tuple[int, ...], list[str]] = {}
        for name, sample in self._samples.items():
            groups.setdefault(tuple(sample.files), []).append(name)
        unknown = {key: self._judge(key, names) for key, names in groups.items()}
        for row, (name, sample) in enumerate(self._samples.items()):
            counts = sample.counts.astype(np.float64)
            if targets.kind == "mutations":
                counts = np.minimum(counts, 1)
            doubtful = np.repeat(unknown[tuple(sample.files)], width)
            doubtful[sample.doubts] = True
            counts[doubtful & (counts == 0)] = np.nan
            if not sample.called:
                counts[:] = np.nan
                self._remarks.add("no-calls", self._files[sample.files[0]].path, [name])
            values[row] = counts[columns]
        self._note_whole_genes(values)
        return VariantCounts(list(self._samples), values, self._remarks.findings())

    def _judge(self, numbers: tuple[int, ...], samples: list[str]) -> Bools:
        """Check a set of files that hold the same samples; say which genes they leave unknown."""
        files = [self._files[number] for number in numbers]
        spans = [(*span, n) for n, file in enumerate(files) for span in file.spans.bounds.items()]
        for (group, (_, high), one), (next_group, (low, _), other) in pairwise(sorted(spans)):
            if group == next_group and low <= high:
                both = f"{samples[0]} in {files[one].path.name} and {files[other].path.name}"
                self._remarks.add(
                    "overlapping-variant-files", files[one].path, [both], len(samples)
                )
                break
        build = files[0].build
        if build is None or not all(file.build for file in files):
            return np.zeros(len(self._targets.slots), np.bool_)

        homes = self._targets.on(build).chromosomes
        # Women have no Y, and that is no gap.
        covered = int(np.bitwise_or.reduce([file.chromosomes for file in files]))
        gaps: Bools = ((homes & covered) == 0) & (homes != _Y)
        absent = int(np.bitwise_or.reduce(homes[gaps])) & ~_Y
        names = [name for number, name in enumerate(CHROMOSOMES) if absent >> number & 1]
        only_other_contigs = covered == 1 << ELSEWHERE
        if only_other_contigs or sum(file.records for file in files) >= DENSE_RECORDS:
            self._remarks.add("chromosomes-unknown", files[0].path, names)
            return gaps
        if self._targets.kind == "variants":
            self._remarks.add("chromosomes-empty", files[0].path, names)
        unplaced: Bools = homes == 0
        return unplaced

    def _note_whole_genes(self, values: NDArray[np.float64]) -> None:
        targets, names = self._targets, np.array(self._targets.names)
        for build, file in {file.build: file for file in reversed(self._files)}.items():
            if build:
                unplaced = targets.on(build).chromosomes[targets.slot_of_name] == 0
                self._remarks.add("genes-not-in-refseq", file.path, names[unplaced].tolist())
        if targets.kind == "mutations" and len(values):
            never = (values == 0).any(axis=0) & ~(values == 1).any(axis=0)
            self._remarks.add("genes-never-mutated", self._files[0].path, names[never].tolist())
