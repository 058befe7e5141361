"""Counting each sample's variants in one MAF or ANNOVAR table."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from siteapp.intake.gene_names import resolve_gene
from siteapp.intake.variants.alleles import Change, Changes, trim
from siteapp.intake.variants.builds import BuildCheck, build_in_file_name, build_named_in
from siteapp.intake.variants.effects import effect_of
from siteapp.intake.variants.genome import (
    ALL_CHROMOSOMES,
    ELSEWHERE,
    LENGTHS,
    MAX_POSITION,
    POSITION_BITS,
    chromosome_number,
    describe_locus,
)
from siteapp.intake.variants.problems import Remarks
from siteapp.intake.variants.table_rows import VariantRows, read_rows
from siteapp.intake.variants.targets import FileCounts, Targets

# Rows with these values of Mutation_Status are not variants of that kind.
_NOT_COUNTED = {"variants": {"wildtype"}, "mutations": {"wildtype", "germline", "loh"}}
# Spreadsheets add thousands separators and a decimal zero.
_POSITION = re.compile(r"(\d{1,10}|\d{1,3}(?:[,.' \xa0\u202f]\d{3})+)(?:[.,]00?)?")


def count_table(path: Path, targets: Targets, tick: Callable[[], None]) -> FileCounts:
    remarks = Remarks()
    rows = read_rows(path, remarks, tick)
    if not rows.samples:
        return FileCounts.without_samples(path, targets)
    result = FileCounts.zeros(path, rows.samples, targets, remarks)
    result.called[:] = True
    if not rows.sample_of_row:
        result.note_no_variants(targets)
    statuses = rows.optional("Mutation_Status")
    reasons = [
        reason or (status if status.lower() in _NOT_COUNTED[targets.kind] else "")
        for reason, status in zip(rows.rejections, statuses, strict=True)
    ]
    remarks.add("filtered-variants", path, [reason for reason in reasons if reason])
    kept = [row for row, reason in enumerate(reasons) if not reason]
    if reasons and not kept:
        remarks.add("nothing-passes-filters", path, [path.name])
    if targets.kind == "mutations":
        _mark_mutated_genes(rows, kept, targets, result)
    else:
        _count_regions(rows, kept, targets, result)
        if "somatic" in {status.lower() for status in statuses}:
            remarks.add("somatic-calls-as-variants", path, [path.name])
    return result


def _count_regions(rows: VariantRows, kept: list[int], targets: Targets, out: FileCounts) -> None:
    """Positions are annotated afresh, so that a table gives what its VCF would."""
    # Every build that the rows name must be the study's.
    stated: list[str | None] = [*sorted({build for build in _stated_builds(rows) if build})]
    checks = [BuildCheck(rows.path, build, targets.build) for build in stated or [None]]
    out.build = checks[0].build
    placed, changes = _changes(rows, kept, out.remarks)
    if kept and not placed:
        raise rows.bad_row(kept[0], "and all later rows lack a human chromosome or plain alleles")
    checks[0].see(changes.first)
    checks[0].finish(out.remarks)
    # Judging coverage by the table's rows would let one patient's rows decide another's values.
    out.chromosomes = ALL_CHROMOSOMES

    variant, column, doubtful = targets.on(out.build).count(changes)
    out.spans.cover(changes.take(variant))
    if doubtful.any():
        classes = rows.classes()
        effects = [effect_of(classes[placed[entry]]) for entry in variant]
        # ANNOVAR's own "unknown" is an annotation, and no new one would clear it.
        unjudged = [effect is None and not rows.is_annovar for effect in effects]
        unknown = variant[doubtful & np.array(unjudged)]
        places = [describe_locus(locus) for locus in changes.first[unknown].tolist()]
        out.remarks.add("effects-not-annotated", rows.path, places)
        counts = ~(doubtful & np.array([effect == "synonymous" for effect in effects]))
        variant, column = variant[counts], column[counts]
    sample = np.array(rows.sample_of_row, np.int64)[placed][variant]
    column, sample, _ = np.unique([column, sample, changes.key[variant]], axis=1)
    np.add.at(out.counts, (column, sample), 1)


def _mark_mutated_genes(
    rows: VariantRows, kept: list[int], targets: Targets, out: FileCounts
) -> None:
    """The table's own genes and classes decide, so any build will do."""
    genes, classes, entrez = rows.genes(), rows.classes(), rows.optional("Entrez_Gene_Id")
    effect = cache(effect_of)

    @cache
    def slots(names: str, entrez_id: str) -> list[int] | None:
        listed = [name.strip() for name in re.split("[;,]", re.sub(r"\(.*?\)", "", names))]
        symbols = [(resolve_gene(name) or name).upper() for name in listed]
        if not any(resolve_gene(symbol) or symbol in targets.slots for symbol in symbols):
            if not (by_id := resolve_gene(entrez_id)):
                return None
            symbols = [by_id.upper()]
        return [targets.slots[symbol] for symbol in symbols if symbol in targets.slots]

    relevant = [row for row in kept if effect(classes[row]) in ("changing", None)]
    found = {row: slots(genes[row], entrez[row]) for row in relevant}
    unnamed = [row for row in relevant if found[row] is None]
    placed = _slots_by_position(rows, unnamed, targets)
    out.remarks.add(
        "unknown-mutated-genes", rows.path, [genes[r] for r in unnamed if r not in placed]
    )
    unclear = []
    for row in relevant:
        for slot in found[row] or placed.get(row, []):
            if effect(classes[row]):
                out.counts[slot, rows.sample_of_row[row]] = 1
            else:
                out.doubts.append((slot, rows.sample_of_row[row]))
                unclear.append(classes[row] or "(empty)")
    out.remarks.add("unknown-variant-class", rows.path, unclear)


def _slots_by_position(
    rows: VariantRows, wanted: list[int], targets: Targets
) -> dict[int, list[int]]:
    """The study genes of rows whose gene name is ambiguous (MLL4) or became a date (1-Mar)."""
    slots: dict[int, list[int]] = {}
    if not wanted or not rows.has_positions():
        return slots
    builds, starts = _stated_builds(rows), rows.required("Start_Position")
    for build in LENGTHS:
        usable = [
            row for row in wanted if builds[row] == build and _POSITION.fullmatch(starts[row])
        ]
        if usable:
            placed, changes = _changes(rows, usable, Remarks())
            slots |= {row: [] for row in placed}
            variant, column, _ = targets.on(build).count(changes)
            for entry, slot in zip(variant.tolist(), column.tolist(), strict=True):
                slots[placed[entry]].append(slot)
    return slots


def _stated_builds(rows: VariantRows) -> list[str | None]:
    """For each row, the build that it or the file's name gives."""
    named = cache(lambda text: build_named_in([text]) or build_in_file_name(rows.path))
    return [named(text) for text in rows.optional("NCBI_Build")]


def _changes(rows: VariantRows, wanted: list[int], remarks: Remarks) -> tuple[list[int], Changes]:
    """Those of the wanted rows that can be placed on the genome, and what each changes."""
    contigs, starts = rows.required("Chromosome"), rows.required("Start_Position")
    refs, alts = rows.required("Reference_Allele"), rows.required("Tumor_Seq_Allele2")
    other_alts = rows.optional("Tumor_Seq_Allele1")
    chromosome_of = cache(chromosome_number)
    changes: dict[int, Change] = {}
    elsewhere, skipped = [], []
    for row in wanted:
        if (chromosome := chromosome_of(contigs[row])) == ELSEWHERE:
            elsewhere.append(contigs[row])
            continue
        if not (start := _POSITION.fullmatch(starts[row])):
            raise rows.bad_row(row, f"has {starts[row][:40]!r} in place of a position")
        position = min(int(re.sub(r"\D", "", start[1])), MAX_POSITION - 1)
        ref = refs[row].upper()
        # A MAF may put the new allele in either of its two columns.
        alt = (alts[row] if alts[row].upper() not in (ref, "") else other_alts[row]).upper()
        # `-` is no bases, and an insertion's start is the base before it.
        locus = chromosome << POSITION_BITS | position + (ref == "-")
        bases = (allele.removeprefix("-").encode() for allele in (ref, alt))
        if ref and alt and (change := trim(locus, *bases)):
            changes[row] = change
        else:
            skipped.append(f"{ref[:20]}>{alt[:20]}")
    remarks.add("other-contigs", rows.path, elsewhere)
    remarks.add("alleles-not-counted", rows.path, skipped)
    return list(changes), Changes.of(list(changes.values()))
