"""The gene and region class of a variant, by ANNOVAR's rules, on the shipped RefSeq models."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coordinator.contract.features import REGION_CLASSES, Build

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# Among genes, all those in the first tier that applies get the variant. Within a gene, the
# first class does.
TIERS = (
    ("exonic", "splicing"),
    ("ncRNA_exonic",),
    ("ncRNA_intronic",),
    ("UTR5", "UTR3"),
    ("intronic",),
    ("upstream", "downstream"),
)
PRECEDENCE = tuple(region for tier in TIERS for region in tier)
CODING_TIER, INTERGENIC_TIER = 0, len(TIERS)
_REGION_OF_RANK = np.array([REGION_CLASSES.index(region) for region in PRECEDENCE])


class Hits(NamedTuple):
    """One entry for each pair of a variant and a gene. `region` indexes REGION_CLASSES."""

    variant: Ints
    gene: Ints
    region: Ints


@dataclass(frozen=True)
class GeneModels:
    """The genome, cut into segments within which every base has the same annotation."""

    genes: NDArray[np.str_]
    # For each segment: its first locus, its tier and its slice of the entries.
    edges: Ints
    tiers: NDArray[np.uint8]
    entry_offsets: Ints
    # For each entry: a gene and a place in PRECEDENCE.
    entry_genes: NDArray[np.uint16]
    entry_ranks: NDArray[np.uint8]

    def segment_of(self, loci: Ints) -> Ints:
        return np.searchsorted(self.edges, loci, side="right") - 1

    def annotate(self, first: Ints, last: Ints) -> Hits:
        """Annotate variants that change the loci from `first` to `last`, both included."""
        variant, segment = expand(self.segment_of(first), self.segment_of(last) + 1)
        tiers = self.tiers[segment]
        best = np.full(len(first), INTERGENIC_TIER, np.uint8)
        np.minimum.at(best, variant, tiers)
        winning = tiers == best[variant]
        variant, segment = variant[winning], segment[winning]

        owner, entry = expand(self.entry_offsets[segment], self.entry_offsets[segment + 1])
        pairs = variant[owner] * len(self.genes) + self.entry_genes[entry]
        pairs, ranks = np.divmod(
            np.sort(pairs * len(PRECEDENCE) + self.entry_ranks[entry]), len(PRECEDENCE)
        )
        leading = np.diff(pairs, prepend=-1) != 0
        variant, gene = np.divmod(pairs[leading], len(self.genes))
        return Hits(variant, gene, _REGION_OF_RANK[ranks[leading]])


def expand(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every value of the given ranges, with the number of the range that it came from."""
    sizes = stops - starts
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (stops - np.cumsum(sizes))[owner]


def unpack_models(arrays: dict[str, NDArray[np.generic]]) -> GeneModels:
    """Models from the arrays that scripts/build_gene_models.py writes."""
    return GeneModels(
        genes=arrays["genes"].astype(np.str_),
        edges=np.cumsum(arrays["edge_steps"], dtype=np.int64),
        tiers=np.asarray(arrays["tiers"], np.uint8),
        entry_offsets=np.append(0, np.cumsum(arrays["entry_counts"], dtype=np.int64)),
        entry_genes=np.asarray(arrays["entry_genes"], np.uint16),
        entry_ranks=np.asarray(arrays["entry_ranks"], np.uint8),
    )


@cache
def gene_models(build: Build) -> GeneModels:
    resource = files("cohortium_resources") / "genes" / f"refseq_{build}.npz"
    with resource.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return unpack_models(dict(arrays))
