"""Tables for people to open, in which no cell can run as a spreadsheet formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from coordinator.contract.errors import CohortiumError
from coordinator.contract.features import DataRequest
from coordinator.contract.files import write_file
from siteapp.cohort import Cohort

# A spreadsheet set to another separator starts a new cell after each of these, too.
_FORMULA = re.compile(r'(?:^|(?<=[,;\t\n]))(?=[\s"]*[-+=@－＋＝＠])')


def write_table(path: Path, columns: Mapping[str, Iterable[object]]) -> None:
    """Write xlsx or TSV if the name ends so, else CSV. NaN and None are left empty.

    In CSV and TSV, text that a spreadsheet would run gets an apostrophe in front.
    """
    write = _write_workbook if path.suffix.lower() == ".xlsx" else _write_rows
    write(path, list(columns), zip(*columns.values(), strict=True))


def write_features(cohort: Cohort, request: DataRequest, folder: Path) -> list[Path]:
    """Write KIND.tsv for each kind, a row a patient, and return their paths."""
    paths = []
    for kind, features in request.features.items():
        names = features.columns(kind)
        columns = dict(zip(names, cohort.features[kind].T.tolist(), strict=True))
        for name, levels in features.categories.items():
            columns[name] = [None if math.isnan(at) else levels[int(at)] for at in columns[name]]
        paths.append(folder / f"{kind}.tsv")
        rows = zip(cohort.patient_ids, *columns.values(), strict=True)
        _write_rows(paths[-1], ["patient_id", *names], rows)
    return paths


def _write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as file:
            delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
            writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
            writer.writerow(map(_cell, header))
            writer.writerows(map(_cell, row) for row in rows)
    except OSError as error:
        raise CohortiumError(f"{path} can't be written: {error.strerror}.") from error


def _write_workbook(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        for down, row in enumerate([header, *rows]):
            for across, value in enumerate(row):
                # The plain `write` would make formulas and links of some text.
                if isinstance(value, str):
                    sheet.write_string(down, across, value)
                elif _cell(value):
                    sheet.write_number(down, across, value)
        sheet.autofit()
    write_file(path, content.getvalue())


def _cell(value: object) -> str:
    if isinstance(value, str):
        return _FORMULA.sub("'", value.replace("\r", " "))
    text = str(value).removesuffix(".0")
    return "" if text in ("nan", "None") else text
