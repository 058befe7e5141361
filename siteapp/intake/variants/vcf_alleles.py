"""The ALT alleles of VCF records, one entry each."""

from typing import NamedTuple

import numpy as np

from siteapp.intake.variants.alleles import KEY_BITS, Changes, trim
from siteapp.intake.variants.annotator import Bools, Ints
from siteapp.intake.variants.problems import quoted
from siteapp.intake.variants.vcf_header import ALT, REF
from siteapp.intake.variants.vcf_records import Records

# No variant of its own: none at all, a gVCF's "any other allele", or an earlier deletion.
_PLACEHOLDERS = (b".", b"<NON_REF>", b"<*>", b"<X>", b"*")
_BASES = np.zeros(256, np.int64)
_BASES[list(b"ACGTNacgtn")] = list(b"ACGTN" * 2)


class Alleles(NamedTuple):
    """`owner` indexes the rows that were asked for, and `number` is the allele's in GT."""

    owner: Ints
    number: Ints
    changes: Changes
    # For each row, its highest allele number.
    alt_counts: Ints
    # The owners of alleles that are not plain bases.
    skipped: list[int]


def has_variant(records: Records) -> Bools:
    """False for a gVCF's reference blocks."""
    prefixes, lengths = records.prefixes(ALT), records.lengths(ALT)
    found = np.ones(len(records), np.bool_)
    for text in _PLACEHOLDERS:
        found &= (prefixes != int.from_bytes(text[:8], "little")) | (lengths != len(text))
    return found


def read_alleles(records: Records, rows: Ints, loci: Ints) -> Alleles:
    """The alleles of the given rows, which lie at `loci`, in the file's order."""
    ref, alt = (_BASES[records.bytes[records.starts(column)[rows]]] for column in (REF, ALT))
    short = (records.lengths(REF)[rows] == 1) & (records.lengths(ALT)[rows] == 1)
    simple = short & (ref > 0) & (alt > 0) & (ref != alt)
    snvs, others = np.flatnonzero(simple), np.flatnonzero(~simple)
    ones = np.ones(len(snvs), np.int64)
    snv_table = np.stack([snvs, ones, loci[snvs] << KEY_BITS | alt[snvs], loci[snvs], ones], axis=1)

    entries, skipped = [], []
    alt_counts = np.ones(len(rows), np.int64)
    texts = records.texts(rows[others], REF), records.texts(rows[others], ALT)
    for owner, locus, ref_text, alt_text in zip(
        others.tolist(), loci[others].tolist(), *texts, strict=True
    ):
        alts = alt_text.upper().split(b",")
        if not (ref_text.isalpha() and all(alts)) or b" " in alt_text:
            problem = f"has {quoted(ref_text)} and {quoted(alt_text)} in place of REF and ALT"
            raise records.bad_row(rows[owner], problem)
        alt_counts[owner] = len(alts)
        for number, allele in enumerate(alts, 1):
            if change := trim(locus, ref_text.upper(), allele):
                entries.append((owner, number, *change))
            elif allele not in _PLACEHOLDERS:
                skipped.append(owner)
    table = np.concatenate([snv_table, np.array(entries, np.int64).reshape(-1, 5)])
    owners, numbers, *changes = table[np.argsort(table[:, 0], kind="stable")].T
    return Alleles(owners, numbers, Changes(*changes), alt_counts, skipped)
