"""Excel workbooks and Parquet, whose cells have types, as the rows that text would give."""

import re
import zipfile
from datetime import datetime, time
from functools import reduce
from pathlib import Path

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from siteapp.intake import streams
from siteapp.intake.findings import UnreadableError
from siteapp.intake.review import unreadable
from siteapp.intake.tables.numbers import is_number
from siteapp.intake.tables.table import Table, join_cells
from siteapp.intake.tables.text import split_lines, too_large

_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_PANDAS_INDEX = "__index_level_0__"


def read_workbook(path: Path, name: str) -> list[Table]:
    """A table for each sheet that isn't empty."""
    tables = []
    try:
        _check_size(path, name)
        with CalamineWorkbook.from_path(path) as workbook:
            for sheet in workbook.sheets_metadata:
                hidden = sheet.visible != SheetVisibleEnum.Visible
                table = Table(f"{name}#{sheet.name}", [], [], hidden=hidden)
                cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                table.numbers_as_text = {
                    cell.strip()
                    for row in cells
                    for cell in row
                    if isinstance(cell, str) and is_number(cell.strip())
                }
                for number, row in enumerate(cells, 1):
                    if (line := join_cells(map(_as_text, row))).strip():
                        table.rows.append(line)
                        table.lines.append(number)
                if table.rows:
                    tables.append(table)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise _damaged(name, "workbook is damaged, cut short or locked by a password") from error
    if len(tables) == 1:
        tables[0].name = name
    return tables


def read_parquet(path: Path, name: str) -> Table:
    try:
        scan = pl.scan_parquet(path, glob=False)
        schema = scan.collect_schema()
        if scan.select(pl.len()).collect().item() * len(schema) > streams.MAX_PARQUET_CELLS:
            raise too_large(name, f"Parquet may hold {streams.MAX_PARQUET_CELLS:,} cells")
        frame = scan.collect()
        flat = [column for column, kind in schema.items() if not kind.is_nested()]
        frame = frame[sorted(flat, key=lambda column: column != _PANDAS_INDEX)]
        text = frame.write_csv(separator="\t")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise _damaged(name, "Parquet file is damaged or cut short") from error
    table = split_lines(name, text.removeprefix(_PANDAS_INDEX).encode().split(b"\n"))
    table.numbers_as_text = set()
    return table


def _check_size(path: Path, name: str) -> None:
    limit = f"a workbook may inflate to {streams.MAX_WORKBOOK_BYTES / streams.GIB:g} GiB"
    if path.stat().st_size > streams.MAX_WORKBOOK_BYTES:
        raise too_large(name, limit)
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > streams.MAX_WORKBOOK_BYTES:
            raise too_large(name, limit)
        for part in archive.infolist():
            with archive.open(part) as xml:
                last = _LAST_CELL.search(xml.read(4096))
            # A stray cell far from the rest costs as much memory as a full sheet would.
            if last and _column_number(last[1]) * int(last[2]) > streams.MAX_WORKBOOK_CELLS:
                raise too_large(
                    name,
                    f"a sheet may span {streams.MAX_WORKBOOK_CELLS:,} cells, and one reaches "
                    f"{(last[1] + last[2]).decode()}",
                )


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0)


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # 1.234 could be read as a thousand and more; 1.2340 can't.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)


def _damaged(name: str, what: str) -> UnreadableError:
    return unreadable("damaged-file", name, f"The {what}.", "Copy or export it again.")
