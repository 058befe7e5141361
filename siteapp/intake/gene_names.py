"""Gene symbols, previous symbols, aliases and ids, resolved through the shipped HGNC table."""

import re
from functools import cache
from importlib.resources import files

from isal import isal_zlib

_MONTH = "(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEPT?|OCT|NOV|DEC)"
_DATE = re.compile(
    rf"\d\d?[-. ]+{_MONTH}(?:[-. ]\d+)?|{_MONTH}[- ]\d\d?|\d+[-/.]\d\d?[-/.]\d+(?: [\d:]+)?",
    re.IGNORECASE,
)
# "TP53|7157" (TCGA), "TP53 (7157)" (DepMap) and "ENSG00000141510_TP53" (RSEM).
_TWO_NAMES = re.compile(r"(.+)\|(.+)|(.+) \((.+)\)|(ENSG[\d.]+)_(?!PAR_Y)(.+)")
_LOST_DASH = re.compile(r"([A-Z][A-Z\d]*)[._ ]([A-Z][A-Z\d]*)")


def resolve_gene(name: str) -> str | None:
    """The approved symbol, or None if the name is unknown or could be several genes.

    An approved symbol or an id beats a previous symbol, which beats an alias.
    """
    if _pairs("hgnc_names").get(name) == name:
        return name
    symbols = possible_genes(name)
    return symbols[0] if len(symbols) == 1 else None


def possible_genes(name: str) -> list[str]:
    """Every approved symbol that the name could stand for."""
    table = _pairs("hgnc_names")
    name = name.strip().upper()
    if found := table.get(name.partition(".")[0] if name.startswith("ENSG") else name):
        # The Y copy of a pseudoautosomal gene is all zeros and would repeat the X copy.
        return [] if name.endswith("_PAR_Y") else found.split("|")
    if both := _TWO_NAMES.fullmatch(name):
        readings = [set(possible_genes(part)) for part in both.groups() if part]
        return sorted(readings[0] & readings[1] or readings[0] | readings[1])
    # R and databases turn HLA-DRA into HLA.DRA or HLA_DRA.
    dashed = _LOST_DASH.fullmatch(name)
    return possible_genes("-".join(dashed.groups())) if dashed else []


def looks_like_date(name: str) -> bool:
    """Whether a spreadsheet has turned a gene such as MARCH1 into a date."""
    return _DATE.fullmatch(name) is not None


def gene_length(symbol: str) -> float:
    """The median length of the gene's RefSeq transcripts, in bases; NaN if it has none."""
    return float(_pairs("hgnc_lengths").get(symbol, "nan"))


@cache
def _pairs(table: str) -> dict[str, str]:
    packed = (files("cohortium_resources") / "genes" / f"{table}.tsv.gz").read_bytes()
    text = isal_zlib.decompress(packed, wbits=31).decode()
    cells = iter(text.replace("\n", "\t").split("\t"))
    return dict(zip(cells, cells, strict=False))
