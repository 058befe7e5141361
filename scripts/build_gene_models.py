"""Rebuild resources/genes/refseq_BUILD.npz from UCSC's table of curated RefSeq transcripts.

    python scripts/build_gene_models.py GRCh38 ncbiRefSeqCurated.txt.gz

The table is in genePredExt format with its leading `bin` column. Build the HGNC table first:
genes are stored under their approved symbols.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from siteapp.intake.gene_names import resolve_gene
from siteapp.intake.streams import open_bytes
from siteapp.intake.variants.annotator import INTERGENIC_TIER, PRECEDENCE, TIERS
from siteapp.intake.variants.genome import ELSEWHERE, LENGTHS, POSITION_BITS, chromosome_number

SPLICE_BASES = 2
FLANK_BASES = 1000
TIER_OF_RANK = [number for number, tier in enumerate(TIERS) for _ in tier]


class Transcript(NamedTuple):
    """Intervals count from 0 and leave out their end, as UCSC's do."""

    gene: str
    chromosome: int
    forward: bool
    coding_start: int
    coding_end: int
    exons: list[tuple[int, int]]

    @property
    def coding(self) -> bool:
        return self.coding_start < self.coding_end


def read_transcripts(path: Path) -> list[Transcript]:
    with open_bytes(path) as file:
        rows = [line.decode().split("\t") for line in file if not line.startswith(b"#")]
    names = {row[12] for row in rows}
    approved = {name: resolve_gene(name) for name in names}
    # A rename must never merge two genes that RefSeq keeps apart.
    claims = Counter(approved.values())
    symbols = {name: new if new and claims[new] == 1 else name for name, new in approved.items()}
    transcripts = []
    for row in rows:
        starts, ends = (map(int, cell.rstrip(",").split(",")) for cell in row[9:11])
        exons = list(zip(starts, ends, strict=True))
        if (chromosome := chromosome_number(row[2])) != ELSEWHERE:
            coding = int(row[6]), int(row[7])
            transcripts.append(
                Transcript(symbols[row[12]], chromosome, row[3] == "+", *coding, exons)
            )
    return transcripts


def regions(transcript: Transcript) -> Iterator[tuple[str, int, int]]:
    """The transcript's stretches by class. They may overlap, or be empty."""
    start, end = transcript.exons[0][0], transcript.exons[-1][1]
    step = 1 if transcript.forward else -1
    left_flank, right_flank = ("upstream", "downstream")[::step]
    yield left_flank, max(0, start - FLANK_BASES), start
    yield right_flank, end, end + FLANK_BASES
    if not transcript.coding:
        yield "ncRNA_intronic", start, end
        for exon in transcript.exons:
            yield "ncRNA_exonic", *exon
        return
    left_utr, right_utr = ("UTR5", "UTR3")[::step]
    yield "intronic", start, end
    for low, high in transcript.exons:
        yield left_utr, low, min(high, transcript.coding_start)
        yield "exonic", max(low, transcript.coding_start), min(high, transcript.coding_end)
        yield right_utr, max(low, transcript.coding_end), high
    for (_, low), (high, _) in pairwise(transcript.exons):
        yield "splicing", low, min(high, low + SPLICE_BASES)
        yield "splicing", max(low, high - SPLICE_BASES), high


def winners(present: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Of the (rank, gene) pairs at a base, those in the first tier, one a gene."""
    ordered = sorted(present)
    best: dict[int, int] = {}
    for rank, gene in ordered:
        if TIER_OF_RANK[rank] == TIER_OF_RANK[ordered[0][0]]:
            best.setdefault(gene, rank)
    return [(rank, gene) for gene, rank in best.items()]


def pack_models(transcripts: list[Transcript]) -> dict[str, NDArray[np.generic]]:
    genes = {gene: n for n, gene in enumerate(sorted({each.gene for each in transcripts}))}
    coding_genes = {each.gene for each in transcripts if each.coding}
    changes: defaultdict[int, Counter[tuple[int, int]]] = defaultdict(Counter)
    for transcript in transcripts:
        # As in ANNOVAR, a coding gene's non-coding transcripts are left out.
        if not transcript.coding and transcript.gene in coding_genes:
            continue
        origin = (transcript.chromosome << POSITION_BITS) + 1
        for region, low, high in regions(transcript):
            if low < high:
                pair = PRECEDENCE.index(region), genes[transcript.gene]
                changes[origin + low][pair] += 1
                changes[origin + high][pair] -= 1

    edges: list[int] = [0]
    segments: list[list[tuple[int, int]]] = [[]]
    present: Counter[tuple[int, int]] = Counter()
    for locus in sorted(changes):
        present += changes[locus]
        if (entries := winners(present)) != segments[-1]:
            edges.append(locus)
            segments.append(entries)
    tiers = [TIER_OF_RANK[entries[0][0]] if entries else INTERGENIC_TIER for entries in segments]
    steps = np.diff(edges, prepend=0)
    return {
        "genes": np.array(list(genes), np.bytes_),
        "edge_steps": steps.astype(np.min_scalar_type(steps.max())),
        "tiers": np.array(tiers, np.uint8),
        "entry_counts": np.array([len(entries) for entries in segments], np.uint8),
        "entry_genes": np.array([gene for each in segments for _, gene in each], np.uint16),
        "entry_ranks": np.array([rank for each in segments for rank, _ in each], np.uint8),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", choices=list(LENGTHS))
    parser.add_argument("table", type=Path)
    options = parser.parse_args()
    arrays = pack_models(read_transcripts(options.table))
    target = Path(__file__).parents[1] / "resources" / "genes" / f"refseq_{options.build}.npz"
    np.savez_compressed(target, allow_pickle=False, **arrays)
    print(f"{target}: {len(arrays['genes'])} genes, {len(arrays['tiers'])} segments")


if __name__ == "__main__":
    main()
