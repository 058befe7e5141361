"""The GT field of many samples at once."""

import re

import numpy as np
from numpy.typing import NDArray

from siteapp.intake.variants.annotator import Bools, Ints
from siteapp.intake.variants.problems import quoted
from siteapp.intake.variants.vcf_header import FIRST_SAMPLE, FORMAT
from siteapp.intake.variants.vcf_records import Records

MISSING, ABSENT = -1, -2
MAX_PLOIDY = 64
# VCF 4.4 allows a phase mark before the first allele.
_GENOTYPE = re.compile(rb"[/|]?(?:\.|\d{1,4})(?:[/|](?:\.|\d{1,4})){0,%d}" % (MAX_PLOIDY - 1))
_ALLELE = re.compile(rb"\.|\d+")
_PASSING = (b"PASS", b".", b"")
_UNUSUAL = -3
_HAPLOID = 64


def _two_byte_table(offsets: dict[bytes, int]) -> NDArray[np.int8]:
    """For two bytes read as one number: the allele in the first, plus the second's offset."""
    table = np.full(1 << 16, _UNUSUAL, np.int8)
    for allele, character in enumerate(b".0123456789", MISSING):
        for followers, offset in offsets.items():
            table[[character | follower << 8 for follower in followers]] = allele + offset
    return table


_FIRST = _two_byte_table({b"/|": 0, b":\t\n": _HAPLOID})
_SECOND = _two_byte_table({b":\t\n": 0})


def passes(verdict: bytes) -> bool:
    """Whether a FILTER or FT value lets a call stand."""
    return verdict.strip().rstrip(b";").upper() in _PASSING


def has_genotypes(records: Records, rows: Ints) -> Bools:
    formats, places = records.distinct(rows, FORMAT)
    leading = [text.partition(b":")[0] == b"GT" for text in formats]
    for place, text in enumerate(formats):
        if not leading[place] and b"GT" in text.upper().replace(b" ", b"").split(b":"):
            problem = f"has the FORMAT {quoted(text)}, which must start with GT"
            raise records.bad_row(rows[places == place][0], problem)
    return np.array(leading, np.bool_)[places]


def read_genotypes(records: Records, rows: Ints, samples: Ints) -> NDArray[np.int16]:
    """Allele numbers, as ploidy × rows × samples, of rows that have genotypes.

    A `.` is MISSING, and calls with fewer alleles than others are padded with ABSENT.
    """
    separators = records.ends[rows, FORMAT:-1]
    if len(samples) < separators.shape[1]:
        separators = np.ascontiguousarray(separators[:, samples])
    # Nearly all calls are `a/b` or `a`, so their first four bytes say everything.
    halves = records.words(4)[1:][separators].view("<u2")
    alleles = np.empty((2, *separators.shape), np.int16)
    alleles[0] = _FIRST.take(halves[:, 0::2])
    alleles[1] = _SECOND.take(halves[:, 1::2])
    if (haploid := alleles[0] >= _HAPLOID + MISSING).any():
        alleles[0][haploid] -= _HAPLOID
        alleles[1][haploid] = ABSENT
    if alleles.min(initial=0) > _UNUSUAL:
        return alleles

    row, sample = np.nonzero((alleles == _UNUSUAL).any(axis=0))
    columns = FIRST_SAMPLE + samples[sample]
    bounds = (separators[row, sample] + 1).tolist(), records.ends[rows[row], columns].tolist()
    texts = [records.data[a:b].partition(b":")[0] for a, b in zip(*bounds, strict=True)]
    calls = {text: parse_genotype(text) for text in dict.fromkeys(texts)}
    for text, call in calls.items():
        if not call:
            problem = f"has {quoted(text)} in place of a genotype"
            raise records.bad_row(rows[row[texts.index(text)]], problem)
    ploidy = max(2, *map(len, calls.values()))
    padded = {text: call + [ABSENT] * (ploidy - len(call)) for text, call in calls.items()}
    alleles = np.pad(alleles, ((0, ploidy - 2), (0, 0), (0, 0)), constant_values=ABSENT)
    alleles[:, row, sample] = np.array([padded[text] for text in texts]).T
    return alleles


def parse_genotype(text: bytes) -> list[int]:
    """The allele numbers of one call; none if the text is not a genotype."""
    text = text.strip() or b"."
    if not _GENOTYPE.fullmatch(text):
        return []
    return [MISSING if allele == b"." else int(allele) for allele in _ALLELE.findall(text)]


def drop_failed_calls(records: Records, rows: Ints, samples: Ints, carried: Bools) -> None:
    """Clear the entries of `carried` (rows × samples) whose own filter, FT, failed."""
    formats, places = records.distinct(rows, FORMAT)
    for place, keys in enumerate(text.split(b":") for text in formats):
        if b"FT" in keys:
            for entry, sample in np.argwhere(carried & (places == place)[:, None]).tolist():
                values = records.text(rows[entry], FIRST_SAMPLE + samples[sample]).split(b":")
                carried[entry, sample] = all(map(passes, values[keys.index(b"FT") :][:1]))
