"""All clinical tables together, giving one value for each patient and role."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from siteapp.cohort import Floats
from siteapp.intake.clinical import roles
from siteapp.intake.clinical.column import Column, choose_column, offers
from siteapp.intake.clinical.people import People, is_tcga
from siteapp.intake.clinical.roles import Role
from siteapp.intake.review import Review
from siteapp.intake.sample_names import sample_name
from siteapp.intake.tables.numbers import NumberReader, is_number
from siteapp.intake.tables.table import Table
from siteapp.intake.vocabulary import is_missing

Parse = Callable[[Column], Floats | None]


@dataclass
class Sheet:
    table: Table
    reader: NumberReader
    # Each row's patient, by key; empty if it has none.
    patients: list[str]


class Records:
    """Rows about one patient are merged. What they disagree on is unknown."""

    def __init__(self, tables: Sequence[Table], review: Review) -> None:
        self.review = review
        self.people = People()
        self.sheets: list[Sheet] = []
        # Tables that name patients go first, since they say whose the samples of the others are.
        for table in sorted(tables, key=lambda table: not offers(table, roles.PATIENT, review)):
            if (patients := self._identify(table)) is not None:
                self.sheets.append(Sheet(table, NumberReader(table, review), patients))

    @property
    def file(self) -> str:
        return self._widest.table.name if self.sheets else ""

    def has(self, role: Role) -> bool:
        return any(offers(sheet.table, role, self.review) for sheet in self.sheets)

    def is_sure_of(self, role: Role) -> bool:
        """Whether a column's name or the officer says that it plays the role."""
        return any(
            offers(sheet.table, role, self.review)
            and (
                role.propose(sheet.table.names)[1]
                or self.review.choices.get(sheet.table.key, f"column:{role.key}")
            )
            for sheet in self.sheets
        )

    def read(self, role: Role, parse: Parse, *, required: bool = False) -> Floats:
        """A value for each of `people.ids`; NaN if unknown or while a question is open."""
        positions = {key: at for at, key in enumerate(self.people.ids)}
        merged = np.full(len(positions), np.nan)
        disputed: dict[str, str] = {}
        insist = required and not self.has(role)
        sure = self.is_sure_of(role)
        for sheet in self.sheets:
            table = sheet.table
            if sure and not role.propose(table.names)[1] and self._only_likely(table, role):
                continue
            main = sheet is self._widest
            index = choose_column(table, role, self.review, required=insist and main)
            if index is None:
                continue
            values = parse(Column(table, index, role, sheet.reader, self.review))
            if values is None:
                continue
            for patient, value in zip(sheet.patients, values.tolist(), strict=True):
                if patient and not math.isnan(value):
                    earlier = merged[positions[patient]]
                    if math.isnan(earlier):
                        merged[positions[patient]] = value
                    elif not math.isclose(earlier, value):
                        disputed[patient] = table.name
        merged[[positions[patient] for patient in disputed]] = np.nan
        if disputed:
            self.review.add(
                "warning",
                "conflicting-rows",
                next(iter(disputed.values())),
                f"Rows of the same patient disagree on {role.holds}, so it counts as unknown",
                "Keep one row a patient, or make the rows agree.",
                [self.people.ids[patient] for patient in disputed],
            )
        return merged

    @property
    def _widest(self) -> Sheet:
        return max(self.sheets, key=lambda sheet: len(sheet.table.header))

    def _only_likely(self, table: Table, role: Role) -> bool:
        """A vague name needs no question where another table has a plain one."""
        answered = self.review.choices.get(table.key, f"column:{role.key}") is not None
        return not answered and role._replace(likely=()).propose(table.names)[0] is None

    def _identify(self, table: Table) -> list[str] | None:
        review, people = self.review, self.people
        has_samples = offers(table, roles.SAMPLE, review)
        # R and pandas leave the column of row names without a name.
        row_names = not (has_samples or table.header[0] or offers(table, roles.PATIENT, review))
        row_names = row_names and not all(map(is_number, filter(None, table.column(0))))
        required = not (has_samples or row_names)
        patient_column = choose_column(table, roles.PATIENT, review, required=required)
        sample_column = 0 if row_names else choose_column(table, roles.SAMPLE, review)
        samples = [] if sample_column is None else self._ids(table, sample_column)
        if patient_column is not None:
            names = self._ids(table, patient_column)
            patients = [name and people.add_patient(name) for name in names]
        elif samples:
            patients = self._patients_of(table, samples)
        else:
            return None
        self._check_rows(table, patients, samples)
        described = [
            table.column(index)
            for role in (roles.SAMPLE_TYPE, roles.TIMEPOINT)
            if samples and (index := choose_column(table, role, review)) is not None
        ]
        files = roles.FILE_NAME.propose(table.names)[0]
        file_names = [] if files is None else table.column(files)
        for names in (samples, [sample_name(name) for name in file_names]):
            for row, name in enumerate(names):
                if patients[row] and not is_missing(name):
                    people.add_sample(name, patients[row], [column[row] for column in described])
        return patients

    def _patients_of(self, table: Table, samples: list[str]) -> list[str]:
        people = self.people
        owners = [people.owner_of(sample) for sample in samples]
        alone = [name for name, owner in zip(samples, owners, strict=True) if name and not owner]
        if unowned := [name for name in alone if not is_tcga(name)]:
            self.review.add(
                "warning",
                "samples-as-patients",
                table.name,
                "No table says whose these samples are, so each counts as a patient of its own",
                "If a patient gave several, add a patient_id column: privacy is per patient.",
                unowned,
            )
        return [
            owner or (name and people.add_patient(name))
            for name, owner in zip(samples, owners, strict=True)
        ]

    def _ids(self, table: Table, index: int) -> list[str]:
        names = table.column(index)
        self.review.is_legible(table.name, names)
        return names

    def _check_rows(self, table: Table, patients: list[str], samples: list[str]) -> None:
        lines = [f"line {at}" for at, key in zip(table.lines, patients, strict=True) if not key]
        if lines:
            message, fix = "Rows with no id were skipped", "Fill in their ids."
            self.review.add("warning", "no-id", table.name, message, fix, lines)
        rows = Counter(zip(patients, samples or patients, strict=True))
        repeated = [self.people.ids[key] for (key, _), times in rows.items() if key and times > 1]
        if repeated:
            self.review.add(
                "note" if "redcapeventname" in table.names else "warning",
                "duplicate-patient",
                table.name,
                "Patients who have several rows count once, with their rows merged",
                "If these are different people, give them different ids.",
                repeated,
            )
