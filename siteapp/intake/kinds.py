"""Proposing what a table holds, and which way round."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from coordinator.contract.features import DataRequest, Kind
from siteapp.intake.clinical import roles
from siteapp.intake.omics.long_form import is_long_form
from siteapp.intake.omics.matrix import leading_columns
from siteapp.intake.omics.names import SORTS, FeatureNames, sort_of
from siteapp.intake.tables.table import Table
from siteapp.intake.vocabulary import (
    FEATURE_COLUMNS,
    GENE_COLUMNS,
    PATIENT_COLUMNS,
    SAMPLE_COLUMNS,
    find_column,
    squashed,
)

MATRIX_KINDS: tuple[Kind, ...] = ("expression", "mirna", "methylation", "radiomics")
IGNORE = "ignore"
KIND_LABELS = {
    "expression": "Gene expression",
    "mirna": "miRNA expression",
    "methylation": "Methylation",
    "radiomics": "Radiomics",
    "variants": "Germline variants",
    "mutations": "Somatic mutations",
    "timeline": "Measurements over time, a row a visit",
    "clinical": "Clinical data, or a list of samples",
    IGNORE: "Nothing that this study uses",
}
# Named by genes too, but not expression.
_OTHER_OMICS = re.compile(
    r"(?<![a-z])(cna|cnv|copy.?number|gistic|rppa|(phospho)?prote(in|ome|omics)(?!.coding)|mutations?)"
    r"(?![a-z])"
)
_WIDEST_CLINICAL = 2000


class Reading(NamedTuple):
    kind: str
    # What each row is about: "features" or "patients".
    rows: str
    # Whether `rows` is beyond doubt.
    sure: bool = True


def propose_reading(table: Table, request: DataRequest) -> Reading:
    """The kind may be one that the study doesn't use."""
    if table.hidden:
        return Reading(IGNORE, "patients")
    leading = leading_columns(table)
    has_ids = find_column(table.names, (*PATIENT_COLUMNS, *SAMPLE_COLUMNS)) is not None
    if has_ids and _is_timeline(table, request):
        return Reading("timeline", "patients")
    clinical = _holds_clinical(table.names, request)
    across = _matrix_kind(table, table.header[1:], request)
    # KRAS or CRP beside an outcome is a clinical column, unless the study measures that gene.
    if across and clinical and not _names_study_feature(table, request):
        across = None
    # Likewise a patient's row may name a gene, and C3 or F5 may be a patient.
    about_patients = has_ids and (clinical or table.names[0] != "id")
    down = None
    if table.label_columns or is_long_form(table) or not about_patients:
        kinds = (_matrix_kind(table, cells, request) for cells in leading.values())
        down = next(filter(None, kinds), None)
    if down:
        return Reading(down, "features", sure=not across or table.names[0] in FEATURE_COLUMNS)
    if across:
        return Reading(across, "patients")
    if table.names[0] in (*GENE_COLUMNS, "idref") or table.label_columns:
        return Reading(_gene_kind(table), "features")
    if clinical:
        return Reading("clinical", "patients")
    if _holds_clinical([squashed(cell) for cell in leading[0]], request, certain=True):
        return Reading("clinical" if has_ids or not table.names[0] else IGNORE, "features")
    return Reading("clinical" if has_ids else IGNORE, "patients")


def is_also_clinical(table: Table, request: DataRequest) -> bool:
    """Whether a matrix with a row a sample has outcomes or patient ids beside its features."""
    names = table.names
    both_ids = all(find_column(names, ids) is not None for ids in (PATIENT_COLUMNS, SAMPLE_COLUMNS))
    return both_ids or _holds_clinical(names, request, certain=True)


def _matrix_kind(table: Table, names: Sequence[str], request: DataRequest) -> str | None:
    clinical = request.features.get("clinical")
    if clinical and len(names) < _WIDEST_CLINICAL:
        asked = {squashed(name) for name in clinical.names}
        names = [name for name in names if squashed(name) not in asked]
    if sort := sort_of(names):
        return _gene_kind(table) if sort == "gene" else SORTS[sort]
    # Features of no known sort, or few among many other columns, are known by the study's list.
    for kind in MATRIX_KINDS:
        if features := request.features.get(kind):
            listed = {name.casefold() for name in features.names}
            shared = len(listed.intersection(map(str.casefold, names)))
            if shared and shared * 2 >= min(len(listed), len(names)):
                return kind
    return None


def _names_study_feature(table: Table, request: DataRequest) -> bool:
    return any(
        any(FeatureNames(kind, table.header).find(features.names))
        for kind, features in request.features.items()
        if kind in MATRIX_KINDS
    )


def _gene_kind(table: Table) -> str:
    name = table.name.casefold().rpartition("/")[2]
    if "methyl" in name:
        return "methylation"
    return IGNORE if _OTHER_OMICS.search(name) else "expression"


def _is_timeline(table: Table, request: DataRequest) -> bool:
    time = roles.VISIT_TIME.propose(table.names)[0]
    patient = find_column(table.names, PATIENT_COLUMNS)
    if time is None or patient is None or find_column(table.names, SAMPLE_COLUMNS) is not None:
        return False
    timeline = request.features.get("timeline")
    wanted = timeline and not {squashed(name) for name in timeline.names}.isdisjoint(table.names)
    if holds_outcome(table.names) != bool(wanted):
        return bool(wanted)
    ids = [table.cells(row, patient + 1)[-1] for row in range(min(len(table.rows), 5000))]
    return len(set(ids)) < 0.8 * len(ids)


def holds_outcome(names: Sequence[str], *, certain: bool = True) -> bool:
    # Outcomes stand at either end of a wide matrix.
    names = [*names[:200], *names[200:][-200:]]
    candidates = (role._replace(likely=()) if certain else role for role in roles.OUTCOME_ROLES)
    return any(role.propose(names)[0] is not None for role in candidates)


def _holds_clinical(names: Sequence[str], request: DataRequest, *, certain: bool = False) -> bool:
    clinical, binary = request.features.get("clinical"), request.outcome.binary
    asked = [*(clinical.names if clinical else ())]
    if binary and binary.source == "column":
        asked += roles.named_role("label", binary.column).certain
    return not set(names).isdisjoint(map(squashed, asked)) or holds_outcome(names, certain=certain)
