"""Counting each sample's variants in one VCF."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from siteapp.intake.review import MAX_EXAMPLES
from siteapp.intake.streams import (
    GIB,
    MAX_COMPRESSION_RATIO,
    MAX_VARIANT_FILE_BYTES,
    MIB,
    open_bytes,
)
from siteapp.intake.variants.annotator import Bools, Ints
from siteapp.intake.variants.builds import (
    BuildCheck,
    build_in_file_name,
    build_named_in,
    build_with_lengths,
)
from siteapp.intake.variants.effects import effect_in_info
from siteapp.intake.variants.genome import ELSEWHERE, POSITION_BITS, describe_locus
from siteapp.intake.variants.genotypes import (
    drop_failed_calls,
    has_genotypes,
    passes,
    read_genotypes,
)
from siteapp.intake.variants.problems import Remarks, refusal
from siteapp.intake.variants.repeats import Repeats
from siteapp.intake.variants.targets import FileCounts, Targets
from siteapp.intake.variants.vcf_alleles import Alleles, has_variant, read_alleles
from siteapp.intake.variants.vcf_header import (
    ALT,
    CHROM,
    FILTER,
    FORMAT,
    INFO,
    REF,
    VcfHeader,
    read_header,
)
from siteapp.intake.variants.vcf_records import Records, read_records

MAX_MISSING_SHARE = 0.2
# Below this size, a file that compresses very well does no harm.
_ALWAYS_ALLOWED_BYTES = 64 * MIB


def count_vcf(path: Path, targets: Targets, advance: Callable[[int], None]) -> FileCounts:
    """`advance` is told how many bytes of the file have been read, and may raise to stop."""
    with open_bytes(path) as stream:
        header = read_header(stream, path)
        if not header.samples:
            return FileCounts.without_samples(path, targets)
        counter = _VcfCounter(path, header, targets)
        inflated = 0
        with closing(read_records(stream, header, path)) as blocks:
            for records in blocks:
                inflated += len(records.data)
                _check_inflated_size(path, inflated, records.file_offset)
                counter.add(records)
                advance(records.file_offset)
    return counter.finish()


def _check_inflated_size(path: Path, inflated: int, read: int) -> None:
    allowed = min(MAX_VARIANT_FILE_BYTES, _ALWAYS_ALLOWED_BYTES + MAX_COMPRESSION_RATIO * read)
    if inflated > allowed:
        message = (
            f"The file inflates to over {MAX_VARIANT_FILE_BYTES // GIB} GiB, or to over "
            f"{MAX_COMPRESSION_RATIO} times its size."
        )
        raise refusal(path, "too-large", message, "Split it by chromosome, or unpack it first.")


class _VcfCounter:
    def __init__(self, path: Path, header: VcfHeader, targets: Targets) -> None:
        self._path, self._targets, self._remarks = path, targets, Remarks()
        stated = build_with_lengths(header.chromosome_lengths())
        stated = stated or build_named_in(header.reference_names()) or build_in_file_name(path)
        self._build_check = BuildCheck(path, stated, targets.build)
        self._placed = targets.on(self._build_check.build)

        tumours, normals = header.tumours_and_normals()
        self._samples = np.setdiff1d(np.arange(len(header.samples)), normals).astype(np.int64)
        # Only where the file is one patient's is a normal known to belong to the tumours.
        one_patient = len(normals) == 1 and len(tumours) == len(self._samples)
        self._normal = np.array(normals if one_patient else [], np.int64)
        names = [header.samples[column] for column in self._samples]
        if len(names) == 1:
            names = [self._remarks.sample_name(header.own_name(names[0]), path)]
        self._remarks.add("normal-samples", path, [header.samples[column] for column in normals])
        if tumours and targets.kind == "variants":
            self._remarks.add("somatic-calls-as-variants", path, names)
        if (len(names) > 1 and not one_patient) or header.shows_joint_calling():
            self._remarks.add("joint-calling", path, [path.name])

        self._result = FileCounts.zeros(path, names, targets, self._remarks)
        self._result.build = self._build_check.build
        self._repeats = Repeats(path, self._remarks)
        self._missing_calls = np.zeros(len(names), np.int64)
        self._sites = 0

    def add(self, records: Records) -> None:
        if not len(records):
            return
        if records.cut_short:
            self._remarks.add("no-final-line-break", self._path, [self._path.name])
        loci = records.loci()
        chromosomes = loci >> POSITION_BITS
        self._result.records += len(records)
        self._result.chromosomes |= int(np.bitwise_or.reduce(1 << chromosomes))
        self._note_cells("other-contigs", records, np.flatnonzero(chromosomes == ELSEWHERE), CHROM)
        self._find_called_samples(records)

        rows = np.flatnonzero(has_variant(records) & (chromosomes != ELSEWHERE))
        self._build_check.see(loci[rows])
        last = loci[rows] + records.lengths(REF)[rows] - 1
        rows = rows[self._placed.may_hold(loci[rows] - 1, last)]
        verdicts, places = records.distinct(rows, FILTER)
        passed = np.array([passes(verdict) for verdict in verdicts], np.bool_)[places]
        self._note_cells("filtered-variants", records, rows[~passed], FILTER)
        if len(rows := rows[passed]):
            self._count(records, rows, loci[rows])

    def _count(self, records: Records, rows: Ints, loci: Ints) -> None:
        alleles = read_alleles(records, rows, loci)
        self._note_cells("alleles-not-counted", records, rows[alleles.skipped], ALT)
        carried = self._carriers(records, rows, alleles)
        variant, column, doubtful = self._placed.count(alleles.changes)
        self._repeats.clear_repeats(alleles.changes, carried)
        self._result.spans.cover(alleles.changes)
        if doubtful.any():
            asked = np.unique(variant[doubtful & carried[variant].any(axis=1)])
            dropped = doubtful & np.isin(variant, self._synonymous(records, rows, alleles, asked))
            variant, column = variant[~dropped], column[~dropped]
        hit, sample = np.divmod(np.flatnonzero(carried[variant]), len(self._samples))
        cells = self._result.counts.reshape(-1)
        np.add.at(cells, column[hit] * len(self._samples) + sample, np.int32(1))

    def _carriers(self, records: Records, rows: Ints, alleles: Alleles) -> Bools:
        """Alleles × samples: whether the sample carries the allele."""
        carried = np.zeros((len(alleles.owner), len(self._samples)), np.bool_)
        typed = has_genotypes(records, rows)
        entries = typed[alleles.owner]
        owners = (np.cumsum(typed) - 1)[alleles.owner[entries]]
        numbers = alleles.number[entries, None].astype(np.int16)

        calls = read_genotypes(records, rows[typed], self._samples)
        highest = calls.max(axis=0)
        if len(wrong := np.flatnonzero(highest.max(axis=1) > alleles.alt_counts[typed])):
            problem = "has a genotype with an allele number that its ALT column lacks"
            raise records.bad_row(rows[typed][wrong[0]], problem)
        self._missing_calls += (highest < 0).sum(axis=0, dtype=np.int32)
        self._sites += len(highest)
        carried[entries] = (calls[:, owners] == numbers).any(axis=0)
        if len(self._normal) and self._targets.kind == "mutations":
            inherited = read_genotypes(records, rows[typed], self._normal)[:, owners] == numbers
            carried[entries] &= ~inherited.any(axis=0)

        untyped = np.flatnonzero(~typed)
        somatic = self._is_somatic(records, rows[untyped])
        carried[np.isin(alleles.owner, untyped[somatic])] = True
        self._note_cells("no-genotype-field", records, rows[untyped[~somatic]], FORMAT)
        drop_failed_calls(records, rows[alleles.owner], self._samples, carried)
        return carried

    def _is_somatic(self, records: Records, rows: Ints) -> Bools:
        """Strelka writes no GT: each of its records is a variant of the one tumour."""
        pair = len(self._normal) == len(self._samples) == 1
        infos = records.texts(rows, INFO)
        return np.array([pair and b"SOMATIC" in info.split(b";") for info in infos], np.bool_)

    def _synonymous(self, records: Records, rows: Ints, alleles: Alleles, asked: Ints) -> list[int]:
        synonymous, unknown = [], []
        for entry, first in zip(asked.tolist(), alleles.changes.first[asked].tolist(), strict=True):
            row = rows[alleles.owner[entry]]
            ref, alts = records.text(row, REF).upper(), records.text(row, ALT).upper().split(b",")
            effect = effect_in_info(records.text(row, INFO), ref, alts, alleles.number[entry])
            if effect is None:
                unknown.append(describe_locus(first))
            elif effect == "synonymous":
                synonymous.append(entry)
        self._remarks.add("effects-not-annotated", self._path, unknown)
        return synonymous

    def _find_called_samples(self, records: Records) -> None:
        """Records outside the study's genes are read only for samples that have no call yet."""
        if len(waiting := np.flatnonzero(~self._result.called)):
            rows = np.arange(len(records))
            typed = has_genotypes(records, rows)
            calls = read_genotypes(records, rows[typed], self._samples[waiting])
            somatic = self._is_somatic(records, rows[~typed]).any()
            self._result.called[waiting] = (calls >= 0).any(axis=(0, 1)) | somatic

    def _note_cells(self, code: str, records: Records, rows: Ints, column: int) -> None:
        if len(rows):
            cells = records.texts(rows[:MAX_EXAMPLES], column)
            examples = [cell[:40].decode(errors="replace") for cell in cells]
            self._remarks.add(code, self._path, examples, len(rows))

    def finish(self) -> FileCounts:
        result = self._result
        self._build_check.finish(self._remarks)
        if not result.records:
            result.note_no_variants(self._targets)
        if "filtered-variants" in self._remarks and not result.spans.bounds:
            self._remarks.add("nothing-passes-filters", self._path, [self._path.name])
        patchy = result.called & (self._missing_calls > MAX_MISSING_SHARE * self._sites)
        names = [result.samples[sample] for sample in np.flatnonzero(patchy)]
        self._remarks.add("many-missing-calls", self._path, names)
        return result
