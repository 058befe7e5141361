"""Rebuild the shipped tables of gene names and gene lengths.

    python scripts/build_gene_names.py HGNC_ENTRIES.tsv.gz REFSEQ.genePredExt.txt.gz

The first file is a custom download from genenames.org (HGNC, CC0) with the columns used below.
The second is UCSC's ncbiRefSeqCurated table for hg38.
"""

import csv
import gzip
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from siteapp.intake.gene_names import looks_like_date

GENES = Path(__file__).parents[1] / "resources" / "genes"
# Strongest first: a name belongs to the first of these in which it appears.
RANKS = (
    ("Approved symbol", "HGNC ID", "Ensembl gene ID", "NCBI Gene ID(supplied by NCBI)"),
    ("Previous symbols",),
    ("Alias symbols",),
)


def read_rows(path: Path) -> Iterator[dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as text:
        yield from csv.DictReader(text, delimiter="\t", quoting=csv.QUOTE_NONE)


def symbols_by_name(path: Path) -> dict[str, str]:
    """Each upper-case name's approved symbol, or all its symbols joined by "|" if it is shared."""
    genes = [row for row in read_rows(path) if row["Status"] == "Approved"]
    table: dict[str, str] = {}
    for rank, columns in enumerate(RANKS):
        claims = defaultdict(set)
        for gene in genes:
            for name in ",".join(gene[column] for column in columns).upper().split(","):
                name = name.strip()
                if name and not (rank and (name.isdigit() or looks_like_date(name))):
                    claims[name].add(gene["Approved symbol"])
        table = {name: "|".join(sorted(symbols)) for name, symbols in claims.items()} | table
    return table


def lengths_by_symbol(path: Path, symbols: Mapping[str, str]) -> dict[str, str]:
    """The median length of each gene's transcripts, of the coding ones if it has any."""
    lengths: dict[str, dict[str, int]] = defaultdict(dict)
    for row in read_rows(path):
        symbol = symbols.get(row["name2"].upper(), "|")
        if "|" not in symbol:
            starts, ends = (
                map(int, row[column].rstrip(",").split(","))
                for column in ("exonStarts", "exonEnds")
            )
            lengths[symbol].setdefault(row["name"], sum(ends) - sum(starts))
    medians = {}
    for symbol, transcripts in lengths.items():
        coding = [length for name, length in transcripts.items() if name.startswith("NM_")]
        medians[symbol] = str(round(statistics.median(coding or transcripts.values())))
    return medians


def write_pairs(path: Path, pairs: Mapping[str, str]) -> None:
    text = "".join(f"{key}\t{value}\n" for key, value in sorted(pairs.items()))
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    hgnc, refseq = map(Path, sys.argv[1:])
    names = symbols_by_name(hgnc)
    write_pairs(GENES / "hgnc_names.tsv.gz", names)
    write_pairs(GENES / "hgnc_lengths.tsv.gz", lengths_by_symbol(refseq, names))
