"""The study's genes, and the columns in which a variant counts."""

from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coordinator.contract.features import REGION_CLASSES, Build, Features
from siteapp.intake.gene_names import resolve_gene
from siteapp.intake.variants.alleles import Changes, Spans
from siteapp.intake.variants.annotator import TIERS, Bools, GeneModels, Ints, gene_models
from siteapp.intake.variants.genome import ALL_CHROMOSOMES, POSITION_BITS
from siteapp.intake.variants.problems import Remarks, refusal

VariantKind = Literal["variants", "mutations"]
MAX_VALUES = 500_000_000
_EXONIC = REGION_CLASSES.index("exonic")
_CODING = [REGION_CLASSES.index(region) for region in TIERS[0]]


class Counted(NamedTuple):
    """A variant counts in a column; if `unless_synonymous`, its effect must be known first."""

    variant: Ints
    column: Ints
    unless_synonymous: Bools


class Targets:
    """Each study gene has a slot, which two names for one gene share."""

    def __init__(self, kind: VariantKind, features: Features) -> None:
        self.kind = kind
        self.build = features.build
        self.names = features.names
        self.drops_synonymous = features.drop_synonymous or kind == "mutations"
        self.slots: dict[str, int] = {}
        symbols = [(resolve_gene(name) or name).upper() for name in features.names]
        self.slot_of_name = np.array([self.slots.setdefault(s, len(self.slots)) for s in symbols])
        self.slot_width = len(REGION_CLASSES) if kind == "variants" else 1
        self.width = len(self.slots) * self.slot_width
        self._placed: dict[Build, PlacedTargets] = {}
        self._lock = Lock()

    def on(self, build: Build) -> "PlacedTargets":
        with self._lock:
            if build not in self._placed:
                self._placed[build] = PlacedTargets(self, gene_models(build))
            return self._placed[build]

    def check_size(self, samples: int, path: Path) -> None:
        if samples * self.width > MAX_VALUES:
            message = (
                f"{samples:,} samples with {self.width:,} features each are more than the limit "
                f"of {MAX_VALUES:,} values."
            )
            raise refusal(path, "too-large", message, "Load fewer samples.")


class PlacedTargets:
    """The study's genes on one build."""

    def __init__(self, targets: Targets, models: GeneModels) -> None:
        self._targets, self._models = targets, models
        self.slot_of_gene = np.array(
            [targets.slots.get(gene.upper(), -1) for gene in models.genes.tolist()]
        )
        slots = self.slot_of_gene[models.entry_genes]
        wanted = np.flatnonzero(slots >= 0)
        segments = np.searchsorted(models.entry_offsets, wanted, side="right") - 1
        # For each slot, a bit for each chromosome that the gene is on.
        self.chromosomes = np.zeros(len(targets.slots), np.int64)
        bits = 1 << (models.edges[segments] >> POSITION_BITS)
        np.bitwise_or.at(self.chromosomes, slots[wanted], bits)
        # A gene that loses every base to others, as inside an exon, has counts of 0, not unknown.
        modelled = np.isin(np.arange(len(targets.slots)), self.slot_of_gene)
        self.chromosomes[modelled & (self.chromosomes == 0)] = ALL_CHROMOSOMES
        # Neighbouring segments join into one stretch, which keeps the first search short.
        edges = np.append(models.edges, np.iinfo(np.int64).max)
        self._starts = edges[segments[np.diff(segments, prepend=-2) > 1]]
        self._stops = edges[segments[np.diff(segments, append=len(edges) + 1) > 1] + 1]

    def may_hold(self, first: Ints, last: Ints) -> Bools:
        """Whether each stretch touches a study gene."""
        begun = np.searchsorted(self._starts, last, side="right")
        return begun > np.searchsorted(self._stops, first, side="right")

    def count(self, changes: Changes) -> Counted:
        variant, gene, region = self._models.annotate(changes.first, changes.last)
        slot = self.slot_of_gene[gene]
        keep, column = slot >= 0, slot * len(REGION_CLASSES) + region
        if self._targets.kind == "mutations":
            keep, column = keep & np.isin(region, _CODING), slot
        # An indel in a coding exon is never synonymous.
        doubtful = (region == _EXONIC) & (changes.same_length[variant] == 1)
        return Counted(variant[keep], column[keep], doubtful[keep] & self._targets.drops_synonymous)


@dataclass
class FileCounts:
    """What one file says of its samples."""

    path: Path
    samples: list[str]
    # Columns × samples.
    counts: NDArray[np.int32]
    # For each sample, whether the file says anything of it.
    called: Bools
    remarks: Remarks
    # None if the file was read by gene name, not by position.
    build: Build | None = None
    spans: Spans = field(default_factory=Spans)
    records: int = 0
    # A bit for each chromosome that has a record.
    chromosomes: int = 0
    # (column, sample) pairs that are unknown unless something counts there.
    doubts: list[tuple[int, int]] = field(default_factory=list)

    @classmethod
    def zeros(
        cls, path: Path, samples: list[str], targets: Targets, remarks: Remarks
    ) -> "FileCounts":
        targets.check_size(len(samples), path)
        counts = np.zeros((targets.width, len(samples)), np.int32)
        return cls(path, samples, counts, np.zeros(len(samples), np.bool_), remarks)

    @classmethod
    def without_samples(cls, path: Path, targets: Targets) -> "FileCounts":
        result = cls.zeros(path, [], targets, Remarks())
        result.remarks.add("no-samples", path, [path.name])
        return result

    def note_no_variants(self, targets: Targets) -> None:
        self.remarks.add("no-variants", self.path, [self.path.name])
        # A tumour can be free of mutations, but nobody is free of variants.
        self.called[:] = targets.kind == "mutations"
