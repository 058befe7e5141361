"""Telling variant files from others, by name or by their first lines."""

import re
from pathlib import Path
from typing import Literal

from siteapp.intake.streams import READ_ERRORS, open_bytes
from siteapp.intake.vocabulary import squashed

ANNOVAR_REGIONS = re.compile(r"func(?:refgene|ensgene|knowngene|wgencodegencode)\w*")
_HEAD_BYTES = 1 << 16
_HEAD_LINES = 20
_HEADER_CELLS = 300
_VCF_NAME = re.compile(r"\.(?:g?vcf|bcf)(?:\.b?gz)?$", re.IGNORECASE)
_TABLE_NAME = re.compile(r"(?:\.maf|_multianno)(?:\.(?:txt|csv|tsv|xlsx))?(?:\.b?gz)?$", re.I)
_VCF_TEXT = re.compile(rb"\A\W*##fileformat=VCF|^#CHROM\tPOS\tID\tREF\tALT\tQUAL", re.MULTILINE)


def variant_format(path: Path) -> Literal["vcf", "table"] | None:
    if _VCF_NAME.search(path.name):
        return "vcf"
    try:
        with open_bytes(path) as stream:
            head = stream.read(_HEAD_BYTES)
    except READ_ERRORS:
        # Whichever reader gets the file will explain.
        head = b""
    if _VCF_TEXT.search(head):
        return "vcf"
    lines = [line for line in head.splitlines() if line.strip() and not line.startswith(b"#")]
    if _TABLE_NAME.search(path.name) or any(map(_is_variant_header, lines[:_HEAD_LINES])):
        return "table"
    return None


def is_variant_file(path: Path) -> bool:
    """Whether this is a VCF, a MAF or an ANNOVAR table, plain or compressed."""
    return variant_format(path) is not None


def _is_variant_header(line: bytes) -> bool:
    if not re.search(rb"(?i)hugo|classification|func", line):
        return False
    cells = re.split(r"[\t,;|]", line.decode(errors="replace"), maxsplit=_HEADER_CELLS)
    names = {squashed(cell) for cell in cells}
    maf = {"hugosymbol", "variantclassification", "tumorsamplebarcode"}
    return len(maf & names) >= 2 or (
        "start" in names and any(map(ANNOVAR_REGIONS.fullmatch, names))
    )
