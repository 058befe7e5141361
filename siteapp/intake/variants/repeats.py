"""Counting a variant once for a sample, however often a VCF lists it, in bounded memory."""

from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from siteapp.intake.streams import MIB
from siteapp.intake.variants.alleles import Changes, Spans
from siteapp.intake.variants.annotator import Bools, Ints
from siteapp.intake.variants.genome import describe_locus
from siteapp.intake.variants.problems import Remarks, refusal

MEMORY_BYTES = 16 * MIB


class _Seen(NamedTuple):
    changes: Changes
    # Variants × samples, eight samples a byte.
    carriers: NDArray[np.uint8]
    lowest_key: int
    highest_key: int

    @property
    def size(self) -> int:
        return self.carriers.nbytes + sum(column.nbytes for column in self.changes) + 1000


class Repeats:
    """Remembers the carriers of recent variants. In a sorted file, repeats lie close together."""

    def __init__(self, path: Path, remarks: Remarks) -> None:
        self._path, self._remarks = path, remarks
        self._seen: deque[_Seen] = deque()
        self._size = 0
        self._forgotten = Spans()

    def clear_repeats(self, changes: Changes, carried: Bools) -> None:
        """Clear the entries of `carried` (variants × samples) that were seen before."""
        if not len(keys := changes.key):
            return
        if self._forgotten.holds_any(changes):
            message = "The file is large and not in order of position, so repeats can't be found."
            raise refusal(self._path, "unsorted-vcf", message, "Sort it with `bcftools sort`.")
        low, high = int(keys.min()), int(keys.max())
        near = [old for old in self._seen if old.lowest_key <= high and low <= old.highest_key]
        ordered = np.sort(np.concatenate([keys, *(old.changes.key for old in near)]))
        if len(twice := ordered[1:][ordered[1:] == ordered[:-1]]):
            self._clear(changes, carried, near, twice)
        self._seen.append(_Seen(changes, np.packbits(carried, axis=1), low, high))
        self._size += self._seen[-1].size
        while self._size > MEMORY_BYTES and len(self._seen) > 2:
            oldest = self._seen.popleft()
            self._size -= oldest.size
            self._forgotten.cover(oldest.changes)

    def _clear(self, changes: Changes, carried: Bools, near: list[_Seen], twice: Ints) -> None:
        earlier: dict[int, Bools] = {}
        for old in near:
            for row in np.flatnonzero(np.isin(old.changes.key, twice)):
                carriers = np.unpackbits(old.carriers[row], count=carried.shape[1]) == 1
                key = old.changes.key[row]
                earlier[key] = carriers | earlier.get(key, False)
        repeated = []
        for row in np.flatnonzero(np.isin(changes.key, twice)):
            if (key := changes.key[row]) in earlier:
                carried[row] &= ~earlier[key]
                repeated.append(row)
            earlier[key] = carried[row] | earlier.get(key, False)
        places = [describe_locus(locus) for locus in changes.first[repeated].tolist()]
        self._remarks.add("repeated-variants", self._path, places)
