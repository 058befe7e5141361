"""Counting a variant once for a sample, however often a VCF lists it, in bounded memory."""

from pathlib import Path

import numpy as np

from siteapp.intake.streams import MIB
from siteapp.intake.variants.alleles import Changes, Spans
from siteapp.intake.variants.annotator import Bools
from siteapp.intake.variants.genome import describe_locus
from siteapp.intake.variants.problems import Remarks, refusal

MEMORY_BYTES = 16 * MIB
_BYTES_AN_ENTRY = 160


class Repeats:
    """Remembers the carriers of recent variants. In a sorted file, repeats lie close together."""

    def __init__(self, path: Path, samples: int, remarks: Remarks) -> None:
        self._path, self._remarks = path, remarks
        self._capacity = max(2000, MEMORY_BYTES // (_BYTES_AN_ENTRY + samples // 8))
        self._carriers: dict[int, bytes] = {}
        self._remembered: list[Changes] = []
        self._forgotten = Spans()

    def clear_repeats(self, changes: Changes, carried: Bools) -> None:
        """Clear the entries of `carried` (variants × samples) that were seen before."""
        if self._forgotten.holds_any(changes):
            message = "The file is large and not in order of position, so repeats can't be found."
            raise refusal(self._path, "unsorted-vcf", message, "Sort it with `bcftools sort`.")
        packed = np.ascontiguousarray(np.packbits(carried, axis=1))
        rows = packed.view(f"V{packed.shape[1]}").ravel().tolist()
        carriers, repeated = self._carriers, []
        for row, (key, bits) in enumerate(zip(changes.key.tolist(), rows, strict=True)):
            if key in carriers:
                earlier = np.frombuffer(carriers[key], np.uint8)
                carried[row] &= np.unpackbits(earlier, count=carried.shape[1]) == 0
                bits = (earlier | packed[row]).tobytes()
                repeated.append(row)
            carriers[key] = bits
        places = [describe_locus(locus) for locus in changes.first[repeated].tolist()]
        self._remarks.add("repeated-variants", self._path, places)
        self._remembered.append(changes)
        if sum(len(each.key) for each in self._remembered) > self._capacity:
            self._forget_older_half()

    def _forget_older_half(self) -> None:
        everything = Changes(*map(np.concatenate, zip(*self._remembered, strict=True)))
        older, newer = np.split(np.arange(len(everything.key)), [-(self._capacity // 2)])
        self._forgotten.cover(everything.take(older))
        self._remembered = [everything.take(newer)]
        self._carriers = {key: self._carriers[key] for key in everything.key[newer].tolist()}
