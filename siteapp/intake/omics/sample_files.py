"""Quantifiers' output that holds one sample a file: STAR, RSEM, HTSeq, Salmon and the like."""

from typing import NamedTuple

from siteapp.intake.tables.table import Table
from siteapp.intake.vocabulary import find_column


class ValueColumn(NamedTuple):
    position: int
    # Empty if the column's name doesn't say.
    unit: str


# Best first: a quantifier's own TPM knows the lengths of the transcripts that were expressed.
_UNITS = {
    "tpmunstranded": "tpm",
    "tpm": "tpm",
    "readspermillionmirnamapped": "cpm",
    **dict.fromkeys(("unstranded", "expectedcount", "readcount", "rawcount"), "counts"),
    **dict.fromkeys(("numreads", "estcounts", "count", "counts"), "counts"),
    **dict.fromkeys(("fpkm", "rpkm"), "fpkm"),
    "cpm": "cpm",
    "betavalue": "beta",
    **dict.fromkeys(("value", "expression"), ""),
}


def value_column(table: Table) -> ValueColumn | None:
    """The column to read, if the table is one sample's."""
    if not any(table.header):
        # STAR's own four columns start with the unstranded count.
        return ValueColumn(1, "counts" if table.rows[0].startswith(b"N_unmapped") else "")
    index = find_column(table.names, list(_UNITS))
    return None if index is None else ValueColumn(index, _UNITS[table.names[index]])
