"""One spelling for each variant, however a caller padded it."""

import zlib
from typing import NamedTuple

import numpy as np

from siteapp.intake.variants.annotator import Ints
from siteapp.intake.variants.genome import POSITION_BITS

# A key is a variant's first locus, then this many bits that stand for its bases.
KEY_BITS = 30


class Change(NamedTuple):
    """The loci that a variant changes. An insertion sits on the base before it, as in ANNOVAR."""

    key: int
    last: int
    same_length: bool


def trim(locus: int, ref: bytes, alt: bytes) -> Change | None:
    """What differs between two upper-case alleles; None unless both are plain bases.

    Joint calling pads an allele to fit other patients' alleles. Trimming the end first
    undoes that and keeps indels left-aligned.
    """
    if (ref + alt).strip(b"ACGTN") or ref == alt:
        return None
    while len(ref) > 1 and len(alt) > 1 and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    while ref and alt and ref[0] == alt[0]:
        ref, alt, locus = ref[1:], alt[1:], locus + 1
    # At a contig's start the anchor base comes last.
    if ref and alt and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    first = locus if ref else max(locus - 1, 0)
    bases = zlib.crc32(ref + b">" + alt) % (1 << KEY_BITS)
    return Change(first << KEY_BITS | bases, first + max(len(ref), 1) - 1, len(ref) == len(alt))


class Changes(NamedTuple):
    """Many of Change, a column a field."""

    key: Ints
    last: Ints
    same_length: Ints

    @classmethod
    def of(cls, changes: list[Change]) -> "Changes":
        return cls(*np.array(changes, np.int64).reshape(-1, 3).T)

    @property
    def first(self) -> Ints:
        return self.key >> KEY_BITS

    def take(self, rows: Ints) -> "Changes":
        return Changes(*(column[rows] for column in self))


class Spans:
    """The stretch of each chromosome that some variants cover, substitutions apart from indels.

    Callers often write the two to different files, or one after the other.
    """

    def __init__(self) -> None:
        self.bounds: dict[tuple[int, bool], tuple[int, int]] = {}

    def cover(self, changes: Changes) -> None:
        for group, loci in self._groups(changes).items():
            low, high = self.bounds.get(group, (loci[0], loci[0]))
            self.bounds[group] = min(low, int(loci.min())), max(high, int(loci.max()))

    @staticmethod
    def _groups(changes: Changes) -> dict[tuple[int, bool], Ints]:
        loci = changes.first
        codes = (loci >> POSITION_BITS) * 2 + changes.same_length
        present = np.flatnonzero(np.bincount(codes)).tolist()
        return {(code // 2, bool(code % 2)): loci[codes == code] for code in present}

    def holds_any(self, changes: Changes) -> bool:
        for group, loci in self._groups(changes).items() if self.bounds else ():
            low, high = self.bounds.get(group, (1, 0))
            if ((low <= loci) & (loci <= high)).any():
                return True
        return False
