"""Omics tables with a row for each sample and feature, as databases export them."""

from dataclasses import replace

from siteapp.intake.omics.sample_files import value_column
from siteapp.intake.review import unreadable
from siteapp.intake.tables.table import Table, join_cells
from siteapp.intake.vocabulary import FEATURE_COLUMNS, PATIENT_COLUMNS, SAMPLE_COLUMNS, find_column

# A bare "id" is as likely to be the feature's or the row's.
_WHOSE = tuple(name for name in (*SAMPLE_COLUMNS, *PATIENT_COLUMNS) if name != "id")


def is_long_form(table: Table) -> bool:
    return _columns(table) is not None


def pivoted(table: Table) -> Table:
    """The same values with a row a feature, if the table is in long form."""
    if (columns := _columns(table)) is None:
        return table
    whose, what, value = columns
    samples = table.column(whose)
    cells: dict[str, dict[str, str]] = {}
    triples = zip(samples, table.column(what), table.column(value), table.lines, strict=True)
    for sample, feature, text, line in triples:
        if cells.setdefault(feature, {}).setdefault(sample, text) != text:
            message = f"Line {line} gives {sample!r} a second, different value of {feature}."
            fix = "Keep one row for each sample and feature."
            raise unreadable("duplicate-feature", table.name, message, fix, f"line {line}")
    header = list(dict.fromkeys(samples))
    rows = [[name, *(row.get(sample, "") for sample in header)] for name, row in cells.items()]
    return replace(
        table,
        header=[table.header[what], *header],
        rows=[join_cells(row, table.separator) for row in rows],
        lines=[0] * len(rows),
        preamble=f"{table.preamble} {table.header[value]}",
        label_columns=1,
    )


def _columns(table: Table) -> tuple[int, int, int] | None:
    whose, what = find_column(table.names, _WHOSE), find_column(table.names, FEATURE_COLUMNS)
    if whose is None or what is None or (value := value_column(table)) is None:
        return None
    return whose, what, value.position
