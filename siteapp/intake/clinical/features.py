"""The clinical features that a study asks for."""

import math
from functools import partial

import numpy as np

from coordinator.contract.features import Features
from siteapp.cohort import Floats
from siteapp.intake.clinical.column import MAX_AGE_YEARS, Column, is_numeric
from siteapp.intake.clinical.outcomes import YES_NO
from siteapp.intake.clinical.records import Records
from siteapp.intake.clinical.roles import named_role
from siteapp.intake.clinical.words import category_meaning, label_meaning
from siteapp.intake.vocabulary import squashed


def read_clinical(records: Records, features: Features) -> Floats:
    """A row for each of the records' patients."""
    wanted = {name: named_role("clinical", name) for name in features.names}
    missing = [name for name, role in wanted.items() if not records.has(role)]
    if missing:
        _report_missing(records, missing, len(wanted))
    columns = [
        records.read(role, partial(_values, features, name)) for name, role in wanted.items()
    ]
    return np.column_stack(columns)


def _report_missing(records: Records, missing: list[str], wanted: int) -> None:
    review = records.review
    if not all(map(str.isascii, missing)):
        tables = (sheet.table for sheet in records.sheets)
        if not all(review.is_legible(table.name, table.header) for table in tables):
            return
    advice = (
        " If a column has another name, choose it in the app, or put "
        f'"column:clinical:{missing[0]}" = "THAT NAME" in a mapping file.'
    )
    review.enough_features(records.file, missing, wanted, advice)


def measurements(column: Column, name: str) -> Floats | None:
    """Numbers, or yes and no as 1 and 0."""
    meaning = label_meaning(column)
    if not is_numeric(column) and all(meaning(word)[1] for word in column.words):
        return column.coded(YES_NO, meaning)
    limits = (0, MAX_AGE_YEARS) if squashed(name) == "age" else (-math.inf, math.inf)
    return column.numbers(*limits)


def _values(features: Features, name: str, column: Column) -> Floats | None:
    levels = features.categories.get(name)
    if levels is None:
        return measurements(column, name)
    values = column.coded({level: level for level in levels}, category_meaning(column, levels))
    if values is not None:
        unused = {text for text, value in zip(column.texts, values, strict=True) if np.isnan(value)}
        if strangers := [word for word in column.words if word in unused]:
            column.review.add(
                "warning",
                "unknown-category",
                column.table.name,
                f"Values of {column.name} that are none of the study's categories count as unknown",
                f"Say in the app what they mean, or write them as {', '.join(levels)}.",
                strangers,
                f"column {column.name}",
            )
    return values
