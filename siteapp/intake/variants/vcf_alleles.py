"""The ALT alleles of VCF records, one entry each."""

from typing import NamedTuple

import numpy as np

from siteapp.intake.variants.alleles import KEY_BITS, Changes, trim
from siteapp.intake.variants.annotator import Bools, Ints, expand
from siteapp.intake.variants.problems import quoted
from siteapp.intake.variants.vcf_header import ALT, REF
from siteapp.intake.variants.vcf_records import Records

# No variant of its own: none at all, a gVCF's "any other allele", or an earlier deletion.
_PLACEHOLDERS = (b".", b"<NON_REF>", b"<*>", b"<X>", b"*")
# Alleles are trimmed as if they were here, then moved.
_ORIGIN = 1


class Alleles(NamedTuple):
    """`owner` indexes the rows that were asked for, and `number` is the allele's in GT."""

    owner: Ints
    number: Ints
    changes: Changes
    # For each row, its highest allele number.
    alt_counts: Ints
    # The owners of alleles that are not plain bases.
    skipped: Ints


def has_variant(records: Records) -> Bools:
    """False for a gVCF's reference blocks."""
    lengths = records.lengths(ALT)
    prefixes = records.prefixes(records.starts(ALT), lengths)
    found = np.ones(len(records), np.bool_)
    for text in _PLACEHOLDERS:
        found &= (prefixes != int.from_bytes(text[:8], "little")) | (lengths != len(text))
    return found


def read_alleles(records: Records, rows: Ints, loci: Ints) -> Alleles:
    """The alleles of the given rows, which lie at `loci`, in the file's order."""
    spellings, places = records.distinct(rows, REF, width=2)
    numbers, changes, offsets, alt_counts, unspelled = [], [], [0], [], []
    for place, spelling in enumerate(spellings):
        ref, alt = spelling.upper().partition(b"\t")[::2]
        alts = alt.split(b",")
        if not (ref.isalpha() and all(alts)) or b" " in alt:
            problem = f"has {quoted(ref)} and {quoted(alt)} in place of REF and ALT"
            raise records.bad_row(rows[places == place][0], problem)
        for number, allele in enumerate(alts, 1):
            if change := trim(_ORIGIN, ref, allele):
                numbers.append(number)
                changes.append(change)
            elif allele not in _PLACEHOLDERS:
                unspelled.append(place)
        offsets.append(len(changes))
        alt_counts.append(len(alts))
    owner, entry = expand(np.array(offsets[:-1])[places], np.array(offsets[1:])[places])
    key, last, same_length = Changes.of(changes).take(entry)
    shift = loci[owner] - _ORIGIN
    return Alleles(
        owner=owner,
        number=np.array(numbers, np.int64)[entry],
        changes=Changes(key + (shift << KEY_BITS), last + shift, same_length),
        alt_counts=np.array(alt_counts)[places],
        skipped=np.flatnonzero(np.isin(places, unspelled)),
    )
