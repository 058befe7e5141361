"""Visits in long form, as values at each month up to the study's landmark."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from coordinator.contract.features import DAYS_PER_MONTH, Features
from siteapp.cohort import Floats
from siteapp.intake.clinical import roles
from siteapp.intake.clinical.column import Column, choose_column, offers
from siteapp.intake.clinical.dates import holds_dates, read_dates
from siteapp.intake.clinical.features import measurements
from siteapp.intake.clinical.people import id_key
from siteapp.intake.clinical.records import Records
from siteapp.intake.omics.block import Block
from siteapp.intake.review import Review
from siteapp.intake.tables.numbers import NumberReader
from siteapp.intake.tables.table import Table
from siteapp.intake.vocabulary import squashed

# So that month 6 written in months isn't lost to rounding.
_SLACK_DAYS = 1e-6


def read_timeline(tables: Sequence[Table], features: Features, records: Records) -> Block | None:
    """Visits after the landmark are never used, not even to interpolate. None after an error."""
    months = np.arange(features.landmark_month + 1, dtype=np.float64) * DAYS_PER_MONTH
    visits: dict[str, dict[int, list[tuple[float, float]]]] = {}
    spellings: dict[str, str] = {}
    found = set()
    for table in tables:
        measured = list(_measured(table, features, records.review))
        if not measured:
            continue
        patient_column = choose_column(table, roles.PATIENT, records.review, required=True)
        if patient_column is None:
            continue
        patients = table.column(patient_column)
        days = _visit_days(table, patients, records)
        if days is None:
            continue
        for feature, rows, values in measured:
            found.add(features.names[feature])
            for row, value in zip(rows, values.tolist(), strict=True):
                if patients[row] and days[row] <= months[-1] + _SLACK_DAYS and value == value:
                    name = spellings.setdefault(id_key(patients[row]), patients[row])
                    visits.setdefault(name, defaultdict(list))[feature].append((days[row], value))
    if records.review.failed:
        return None
    missing = [name for name in features.names if name not in found]
    if not records.review.enough_features(tables[0].name, missing, len(features.names)):
        return None
    monthly = np.full((len(visits), len(features.names), len(months)), np.nan)
    for patient, series in zip(monthly, visits.values(), strict=True):
        for feature, points in series.items():
            patient[feature] = _interpolate(np.array(points), months)
    shape = len(visits), len(features.names) * len(months)
    return Block("timeline", tables[0].name, list(visits), monthly.reshape(shape))


def _interpolate(points: Floats, months: Floats) -> Floats:
    """Values of one day are averaged, and the first and last are held beyond the visits."""
    days, same_day = np.unique(points[:, 0], return_inverse=True)
    return np.interp(months, days, np.bincount(same_day, points[:, 1]) / np.bincount(same_day))


def _visit_days(table: Table, patients: list[str], records: Records) -> list[float] | None:
    review = records.review
    index = choose_column(table, roles.VISIT_TIME, review, required=True)
    if index is None:
        return None
    column = Column(table, index, roles.VISIT_TIME, NumberReader(table, review), review)
    if not holds_dates(column):
        days = column.days(signed=True)
    elif (days := read_dates(column)) is not None:
        starts = records.read(roles.START_DATE, read_dates, required=True)
        start_of = dict(zip(records.people.ids, starts, strict=True))
        days -= [start_of.get(records.people.patient_of(name) or "", np.nan) for name in patients]
    if days is None:
        return None
    if lines := [f"line {table.lines[row]}" for row in np.flatnonzero(np.isnan(days))]:
        message = "Visits with no time, or no start date to count it from, were skipped"
        review.add("warning", "no-visit-time", table.name, message, "Fill them in.", lines)
    return list(days.tolist())


def _measured(
    table: Table, features: Features, review: Review
) -> Iterator[tuple[int, Sequence[int], Floats]]:
    """Each feature's position, the rows that hold it, and its values there."""
    names = value_column = None
    if offers(table, roles.MEASURE, review):
        name_column = choose_column(table, roles.MEASURE, review)
        if name_column is not None:
            names = [squashed(name) for name in table.column(name_column)]
            value_column = choose_column(table, roles.MEASURE_VALUE, review, required=True)
    for feature, name in enumerate(features.names):
        role = roles.named_role("timeline", name)
        rows: Sequence[int] = range(len(table.rows))
        if names is None:
            part, index = table, choose_column(table, role, review)
        else:
            wanted = squashed(name)
            rows, index = [row for row in rows if names[row] == wanted], value_column
            part = replace(
                table, rows=[table.rows[at] for at in rows], lines=[table.lines[at] for at in rows]
            )
        if index is not None and rows:
            column = Column(part, index, role, NumberReader(part, review), review)
            if (values := measurements(column, name)) is not None:
                yield feature, rows, values
