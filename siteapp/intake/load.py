"""From a site's files to a checked cohort, or to findings that say what is in the way."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from coordinator.contract.features import DataRequest, Kind
from coordinator.contract.units import UNIT_LABELS, Units
from siteapp.cohort import Cohort, Floats
from siteapp.intake import summary
from siteapp.intake.choices import ALL_FILES, Choices
from siteapp.intake.clinical import roles
from siteapp.intake.clinical.features import read_clinical
from siteapp.intake.clinical.outcomes import YES_NO, read_outcomes
from siteapp.intake.clinical.records import Records
from siteapp.intake.clinical.timeline import read_timeline
from siteapp.intake.clinical.words import label_meaning
from siteapp.intake.findings import UnreadableError
from siteapp.intake.kinds import KIND_LABELS
from siteapp.intake.matching import rows_by_patient
from siteapp.intake.report import Report
from siteapp.intake.review import Review, listed
from siteapp.intake.sources import Progress, Sources
from siteapp.intake.tables.files import list_files

_NEEDED = {
    "variants": "VCF files, or ANNOVAR's tables",
    "mutations": "a MAF, an annotated VCF, or a table with a row a mutation and the columns "
    "sample_id, gene and variant_classification",
    "timeline": "a table with a row a visit, and columns for patient_id, day and the measures",
}


def load_cohort(
    request: DataRequest,
    paths: Sequence[Path],
    choices: Choices | None = None,
    *,
    need_outcome: bool = True,
    progress: Progress | None = None,
) -> tuple[Cohort | None, Report]:
    """Read files and folders for a study. The cohort is None exactly when a finding is an error.

    Bad input never raises; whatever `progress` raises passes through. Without `need_outcome`,
    patients are kept whether or not their outcome is known.
    """
    tell = progress or (lambda fraction, text: None)
    review = Review(choices or Choices())
    sources = Sources(request, review)
    where = listed([path.name or str(path) for path in paths])
    try:
        sources.read(list_files(paths), lambda fraction, text: tell(0.9 * fraction, text))
    except UnreadableError as error:
        review.record(error.finding)
    tell(0.9, "Matching patients")
    cohort = _assemble(sources, where, need_outcome)
    report = Report(ok=False, patients=0, findings=[], previews=list(sources.previews.values()))
    if cohort is not None:
        report = _describe(cohort, sources, report, need_outcome)
    tell(1.0, "Checked")
    return cohort, replace(report, findings=review.findings, decisions=review.decisions)


def _assemble(sources: Sources, where: str, need_outcome: bool) -> Cohort | None:
    request, review = sources.request, sources.review
    if not review.failed:
        _check_kinds(sources, where, need_outcome)
    records = Records(sources.clinical, review)
    if sources.timelines:
        timeline = read_timeline(sources.timelines, request.features["timeline"], records)
        sources.blocks += [timeline] if timeline else []
    people = records.people
    if not need_outcome:
        strangers = [
            sample
            for block in sources.blocks
            for sample in block.samples
            if sample and not people.patient_of(sample) and not people.is_disputed(sample)
        ]
        for sample in strangers:
            people.add_patient(sample)
    with review.optional(not need_outcome):
        outcomes = read_outcomes(records, request, required=need_outcome)
    features = {kind: _rows(kind, sources, records) for kind in request.features}
    units = _units(sources)
    if review.failed:
        return None
    everyone = Cohort(tuple(people.ids.values()), features, *outcomes, units)
    return _usable(everyone, records.file or where, need_outcome, review)


def _check_kinds(sources: Sources, where: str, need_outcome: bool) -> None:
    request, review = sources.request, sources.review
    present = {block.kind for block in sources.blocks}
    present |= {"timeline"} if sources.timelines else set()
    unused = ""
    if sources.unused:
        unused = (
            f" Not recognised: {listed(sources.unused)}. If it is one of those, say what it holds "
            'in the app, or as "kind" in a mapping file.'
        )
    for kind in request.features:
        if kind in present or kind == "clinical":
            continue
        message = f"No file holds this study's {kind} data ({KIND_LABELS[kind].lower()})."
        if present:
            question = f"{message} Add it, or go on without it?"
            options = {"yes": "Go on without it"}
            review.ask(ALL_FILES, f"without:{kind}", question, options, code="missing-file")
        else:
            fix = f"Add {_NEEDED.get(kind, 'a table of its features for each sample')}.{unused}"
            review.add("error", "missing-file", where, message, fix)
    if not sources.clinical and (need_outcome or "clinical" in request.features):
        fix = "Add a table with a row a patient, and columns for patient_id and the outcome."
        fix += unused
        review.add("error", "missing-file", where, "No file holds clinical data.", fix)


def _units(sources: Sources) -> Units:
    units: Units = {}
    for block in sources.blocks:
        if block.unit and (first := units.setdefault(block.kind, block.unit)) != block.unit:
            message = (
                f"Its values are {UNIT_LABELS[block.unit]}, which can't be compared with the "
                f"{UNIT_LABELS[first]} in another {block.kind} file."
            )
            fix = "Give both in one unit, or have one of them ignored."
            sources.review.add("error", "mixed-units", block.file, message, fix)
    return units


def _rows(kind: Kind, sources: Sources, records: Records) -> Floats:
    features = sources.request.features[kind]
    if kind == "clinical" and records.sheets:
        return read_clinical(records, features)
    blocks = [block for block in sources.blocks if block.kind == kind]
    if not blocks or not records.people.ids:
        return np.full((len(records.people.ids), len(features.columns(kind))), np.nan)
    values = rows_by_patient(blocks, records.people, sources.review)
    if kind == "mutations":
        _fill_wild_type(values, blocks[0].file, records)
    return values


def _fill_wild_type(values: Floats, file: str, records: Records) -> None:
    """A MAF has no row for a patient without mutations, and none for one never sequenced."""
    sequenced = records.read(
        roles.SEQUENCED, lambda column: column.coded(YES_NO, label_meaning(column))
    )
    unlisted = np.isnan(values).all(axis=1)
    values[unlisted & (sequenced == 1)] = 0.0
    values[sequenced == 0] = np.nan
    if (unlisted := unlisted & np.isnan(sequenced)).any():
        names = list(compress(records.people.ids.values(), unlisted))
        answer = records.review.ask(
            file,
            "unlisted-patients",
            f"It has no row for some patients: {listed(names)}. Were they sequenced?",
            {"unknown": "Not all, or not known", "wild-type": "Yes, and nothing was found"},
            "unknown",
            sure=True,
            prominent=True,
        )
        values[unlisted] = 0.0 if answer == "wild-type" else np.nan


def _usable(everyone: Cohort, file: str, need_outcome: bool, review: Review) -> Cohort | None:
    # Clinical columns alone don't make a patient part of an omics study.
    kinds: list[Kind] = [kind for kind in everyone.features if kind != "clinical"]
    kinds = kinds or ["clinical"]
    measured = np.any([~np.isnan(everyone.features[kind]).all(axis=1) for kind in kinds], axis=0)
    known = ~np.isnan(everyone.label) | ~np.isnan(everyone.event) | (not need_outcome)
    if names := list(compress(everyone.patient_ids, ~measured)):
        message = f"Patients with no {' or '.join(kinds)} data are left out"
        fix = "Add their data, or check that their ids are the same in all files."
        review.add("warning", "unmatched-patient", file, message, fix, names)
    if names := list(compress(everyone.patient_ids, measured & ~known)):
        message, fix = "Patients with no usable outcome are left out", "Fill it in, if it is known."
        review.add("warning", "no-outcome", file, message, fix, names)
    keep = measured & known
    if keep.any():
        return everyone if keep.all() else everyone.select(keep)
    if not len(everyone):
        message, fix = "No row has a patient id.", "Fill in the ids, or choose another column."
    elif measured.any():
        message, fix = "No patient has a usable outcome.", "Check the outcome's columns."
    else:
        message = f"No patient with a clinical record has any {' or '.join(kinds)} values."
        fix = "Use the same ids in all files, or add a table with sample_id and patient_id."
    review.add("error", "no-patients", file, message, fix)
    return None


def _describe(cohort: Cohort, sources: Sources, report: Report, need_outcome: bool) -> Report:
    request, review = sources.request, sources.review
    clinical_file = sources.clinical[0].name if sources.clinical else ""
    files = {block.kind: block.file for block in reversed(sources.blocks)}
    counts = summary.outcome_counts(cohort, request)
    if need_outcome:
        summary.check_size(len(cohort), counts, clinical_file, review)
        summary.check_outcomes(cohort, request, clinical_file, review)
    for kind, values in cohort.features.items():
        file = files.get(kind, clinical_file)
        summary.check_values(kind, request.features[kind], values, file, review)
    return replace(
        report,
        ok=True,
        patients=len(cohort),
        missingness=summary.missingness(cohort, request),
        outcome_counts=counts,
        histograms=summary.histograms(cohort, request),
    )
