"""A table seen as samples by features, whichever way round it is stored."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coordinator.contract.features import Kind
from siteapp.cohort import Floats
from siteapp.intake.gene_names import gene_length
from siteapp.intake.omics.names import FeatureNames, sort_of
from siteapp.intake.omics.sample_files import value_column
from siteapp.intake.review import Review, listed, unreadable
from siteapp.intake.sample_names import sample_name
from siteapp.intake.tables.numbers import NumberReader, is_number
from siteapp.intake.tables.table import FIRST_COLUMN, Table
from siteapp.intake.vocabulary import (
    FEATURE_COLUMNS,
    GENE_COLUMNS,
    PATIENT_COLUMNS,
    SAMPLE_COLUMNS,
    TOTALS,
    find_column,
    is_missing,
)

_ANNOTATIONS = frozenset(
    {
        *FEATURE_COLUMNS,
        *("name", "description", "chr", "chrom", "chromosome", "start", "end", "strand"),
        *("length", "genelength", "effectivelength", "genetype", "biotype", "genebiotype"),
        *("remark", "remarks", "comment", "comments", "note", "notes"),
    }
)
_STATISTICS = re.compile(r"basemean|log2?f(old)?c(hange)?|p(value|adj)|adjpval(ue)?|fdr")
_LEADING_COLUMNS = 16
# With fewer features than this, a sample's total is not its library's.
_WHOLE_PROFILE = {"expression": 5000, "mirna": 200}

# The lines that HTSeq and STAR add to the genes.
_SUMMARY = re.compile(
    r"__.+|N_(unmapped|multimapping|noFeature|ambiguous)|no_feature|ambiguous|too_low_aQual"
    r"|not_aligned|alignment_not_unique|",
    re.IGNORECASE,
)


@dataclass
class Matrix:
    table: Table
    numbers: NumberReader
    features: FeatureNames
    samples: list[str]
    # The table's columns that hold the samples; None if the samples are its rows.
    sample_columns: list[int] | None
    # The unit, if the format fixes it.
    unit: str = ""

    @cached_property
    def measured(self) -> list[int]:
        """The positions of real features, as against totals and clinical columns."""
        features = self.features
        if self.sample_columns is None:
            return features.recognised()
        return [at for at, name in enumerate(features.names) if not _SUMMARY.fullmatch(name)]

    @property
    def whole(self) -> bool:
        return len(self.measured) >= _WHOLE_PROFILE.get(self.features.kind, np.inf)

    @cached_property
    def lengths(self) -> Floats:
        return np.array([gene_length(symbol or "") for symbol in self.features.symbols])

    def read(self, features: Sequence[int], samples: slice = slice(None)) -> Floats:
        """Samples by features."""
        if self.sample_columns is None:
            return self.numbers.read(range(len(self.samples))[samples], features)
        return self.numbers.read(features, self.sample_columns[samples]).T

    def chunks(self, features: int, cells: int) -> Iterator[tuple[slice, slice]]:
        """Slices of samples and features that cover the matrix, a run of its lines at a time."""
        step = cells // len(self.table.header) + 1
        by_sample = self.sample_columns is None
        for start in range(0, len(self.samples) if by_sample else features, step):
            lines = slice(start, start + step)
            yield (lines, slice(None)) if by_sample else (slice(None), lines)


def leading_columns(table: Table) -> dict[int, list[str]]:
    """Some cells of the first columns and of any named for features, which is where those are."""
    width = min(table.label_columns or _LEADING_COLUMNS, len(table.header), _LEADING_COLUMNS)
    columns = {*range(width), find_column(table.names, FEATURE_COLUMNS) or 0}
    rows = [table.cells(row, max(columns) + 1) for row in table.spread_rows(200)]
    return {at: [row[at] for row in rows if at < len(row)] for at in sorted(columns)}


def features_in_rows(table: Table, kind: Kind, file_sample: str, review: Review) -> Matrix | None:
    """None while a question is open. `file_sample` names the sample, if the file has just one."""
    if statistics := [table.header[at] for at in _where(table.names, _STATISTICS)]:
        raise unreadable(
            "not-patient-data",
            table.name,
            f"It holds statistics over groups ({listed(statistics)}), not each patient's values.",
            "Give the matrix that these were computed from, or set this file to be ignored.",
        )
    labels = _label_columns(table)
    features = _feature_names(table, kind, labels, review)
    if features is None:
        return None
    numbers = NumberReader(table, review)
    if single := value_column(table):
        return Matrix(table, numbers, features, [file_sample], [single.position], single.unit)
    columns = [at for at, name in enumerate(table.header) if at not in labels and name]
    if not columns:
        message = "No column of it holds a sample's numbers."
        fix = "Give each sample a column with its id as the header, or have the file ignored."
        raise unreadable("no-samples", table.name, message, fix)
    samples = [table.header[at] for at in columns]
    if table.names[:6] == ["geneid", "chr", "start", "end", "strand", "length"]:  # featureCounts
        return Matrix(table, numbers, features, list(map(sample_name, samples)), columns, "counts")
    return Matrix(table, numbers, features, samples, columns)


def features_in_columns(table: Table, kind: Kind, review: Review) -> Matrix | None:
    """None while a question is open."""
    named = find_column(table.names, (*SAMPLE_COLUMNS, *PATIENT_COLUMNS, "image"))
    options = {name or FIRST_COLUMN: name or "The first column" for name in table.header[:100]}
    proposed = table.header[named or 0] or FIRST_COLUMN
    # A first column of measurements is no id, and row numbers would match the wrong patients.
    first = table.column(0)
    sure = named is not None or not all(map(is_number, first))
    question = "Which column holds the sample or patient id?"
    options[proposed] = options.get(proposed, proposed)
    chosen = review.ask(table.key, "column:id", question, options, proposed, sure=sure)
    if chosen is None:
        return None
    id_column = table.header.index("" if chosen == FIRST_COLUMN else chosen)
    samples = table.column(id_column)
    if table.names[id_column] == "image":  # PyRadiomics names a case by its scan.
        samples = list(map(sample_name, samples))
    names = ["" if at == id_column else name for at, name in enumerate(table.header)]
    return Matrix(table, NumberReader(table, review), FeatureNames(kind, names), samples, None)


def _where(names: Sequence[str], pattern: re.Pattern[str]) -> list[int]:
    return [at for at, name in enumerate(names) if pattern.fullmatch(name)]


def _label_columns(table: Table) -> set[int]:
    """The columns that describe a feature instead of measuring it."""
    if table.label_columns:
        return set(range(table.label_columns))
    labels = {at for at, name in enumerate(table.names) if name in _ANNOTATIONS or name in TOTALS}
    if find_column(table.names, FEATURE_COLUMNS) is None or table.names[0] in ("", "id"):
        labels.add(0)
    for at, cells in leading_columns(table).items():
        known = [cell for cell in cells if not is_missing(cell)]
        if known and not any(map(is_number, known)):
            labels.add(at)
    return labels


def _feature_names(
    table: Table, kind: Kind, labels: set[int], review: Review
) -> FeatureNames | None:
    leading = {at: cells for at, cells in leading_columns(table).items() if at in labels}
    sorts = {at: sort_of(cells) for at, cells in leading.items()}
    ids = [
        at
        for at, cells in leading.items()
        if any(cell.upper().startswith("ENSG") for cell in cells)
        or (re.search("entrez|ncbi|prgeneid", table.names[at]) and any(map(str.isdecimal, cells)))
    ]
    genes = [at for at, sort in sorts.items() if sort == "gene" and at not in ids]
    named = find_column(table.names, FEATURE_COLUMNS) or 0
    first = min(leading)
    if kind != "expression":
        own = [at for at, sort in sorts.items() if sort in ("mirna", "cpg", "radiomics")]
        return FeatureNames(kind, table.column([*own, *genes, named][0]))
    if "transcript" in (sorts[first], sorts.get(named)):
        raise unreadable(
            "transcripts",
            table.key,
            f"Its rows are transcripts, such as {leading[first][0]}, and the study needs genes.",
            "Give gene-level values, such as quant.genes.sf or the output of tximport.",
        )
    if genes or ids:
        names = table.column([*genes, *ids][0])
        return FeatureNames(kind, names, table.column(ids[0]) if genes and ids else None)
    names = table.column(named)
    numeric = all(name.isdecimal() and len(name) < 12 for name in names)
    if (
        "probe" in sorts.values()
        or table.names[0] == "idref"
        or (numeric and _are_row_numbers(names))
    ):
        raise unreadable(
            "probes",
            table.name,
            f"Its rows are probes or row numbers ({listed(names, 3)}), with no gene named.",
            "Add a column of gene symbols, from the platform's annotation.",
        )
    if sum(map(str.isdecimal, names)) * 2 > len(names):
        question = f"Are the numbers that name its rows ({listed(names, 3)}) Entrez gene ids?"
        sure = table.names[named] in GENE_COLUMNS
        if not review.ask(table.key, "entrez-ids", question, {"yes": "Yes"}, "yes", sure=sure):
            return None
    return FeatureNames(kind, names)


def _are_row_numbers(names: Sequence[str]) -> bool:
    return max(map(int, names), default=0) <= len(names) + 1
