"""Cells as numbers, with either decimal mark."""

import math
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from siteapp.cohort import Floats
from siteapp.intake.review import Review, shortened
from siteapp.intake.tables.table import Table, cell_text
from siteapp.intake.vocabulary import is_missing

MISSING_CODES = (-999.0, -9999.0, -99999.0)

_PLAIN = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?", re.ASCII)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_INFINITE = re.compile(r"[+-]?inf(?:inity)?", re.IGNORECASE)
_TYPOGRAPHY = str.maketrans("−–\xa0\u202f\u2009’", "--   '")
# Polars reads points. A cell whose point may mean something else must fail there.
_FOR_POLARS = {",": bytes.maketrans(b",.", b".?"), "": bytes.maketrans(b".", b"?")}
_CHUNK_CELLS = 1 << 20


def is_number(text: str) -> bool:
    text = text.translate(_TYPOGRAPHY)
    return bool(_PLAIN.fullmatch(text) or _GROUPED.fullmatch(text))


class NumberReader:
    """Reads one table's numbers. Unknown values, and text that isn't a number, become NaN."""

    def __init__(self, table: Table, review: Review) -> None:
        self._table = table
        self._review = review

    def read(self, rows: Sequence[int], columns: Sequence[int]) -> Floats:
        values = np.empty((len(rows), len(columns)))
        if not values.size:
            return values
        table, width = self._table, len(self._table.header)
        # Parsing a whole row costs less than cutting a tenth of its cells out.
        whole = len(columns) * 10 > width
        picked = _as_slice(columns) if whole else slice(None)
        step = _CHUNK_CELLS // (width if whole else len(columns)) + 1
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            parts = [table.rows[row] for row in chunk] if whole else table.raw_cells(chunk, columns)
            # The zeros keep an empty first or last cell from being taken for no cell at all.
            text = table.separator.join([b"0", *parts, b"0"])
            plain = text if self._mark == "." else text.translate(_FOR_POLARS[self._mark])
            parsed = self._cells(plain, pl.Float64()).to_numpy()
            block = values[start : start + step]
            block[:] = parsed.reshape(len(chunk), -1)[:, picked]
            if not np.isfinite(block).all():
                at = np.arange(len(parsed)).reshape(len(chunk), -1)[:, picked]
                odd = ~np.isfinite(block)
                block[odd] = self._reread(
                    self._cells(text, pl.String()).gather(at[odd]), np.argwhere(odd), chunk, columns
                )
        if not values.min() > max(MISSING_CODES):
            self._blank_codes(values, rows, columns)
        return values

    def _cells(self, text: bytes, kind: pl.DataType) -> pl.Series:
        """All cells as one column, which is equally quick for tall and wide tables."""
        frame = pl.read_csv(
            text.replace(b"\0", b"?"),
            has_header=False,
            schema={"cell": kind},
            separator="\0",
            eol_char=self._table.separator.decode(),
            quote_char=None,
            ignore_errors=True,
            encoding="utf8-lossy" if kind == pl.String else "utf8",
        )
        return frame.to_series()[1:-1]

    def _reread(
        self, cells: pl.Series, where: np.ndarray, rows: Sequence[int], columns: Sequence[int]
    ) -> Floats:
        """Read by hand, once for each spelling, the cells that aren't plain numbers."""
        cells = cells.fill_null("")
        numbers = {}
        unread = []
        firsts = cells.arg_unique()
        for first, cell in zip(firsts, cells.gather(firsts), strict=True):
            text = cell_text(cell.encode(), self._table.separator)
            number = self._number(text.translate(_TYPOGRAPHY))
            numbers[cell] = math.nan if number is None else number
            if number is None:
                row, column = where[first]
                unread.append((text, self._table.place(rows[row], columns[column])))
        if unread:
            report_unreadable(self._table, self._review, "a number", unread)
        return cells.replace_strict(numbers, return_dtype=pl.Float64).to_numpy()

    def _number(self, text: str) -> float | None:
        if is_missing(text) or _INFINITE.fullmatch(text):
            return math.nan
        if either := _EITHER.fullmatch(text):
            mark = self._mark_for(text, either[1])
            return float(text.replace(either[1], "." if mark == either[1] else ""))
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        if not _PLAIN.fullmatch(text):
            return None
        number = float(text.replace(",", "."))
        return number if math.isfinite(number) else None

    def _mark_for(self, text: str, sign: str) -> str | None:
        """The decimal mark, for a number such as 1,234 that either mark could explain."""
        if self._mark and not (self._table.typed and sign == ","):
            return self._mark
        question = "Numbers such as 1,234 and 1.234 can be read two ways. Which mark is decimal?"
        options = {
            ".": "The point: 1.234 is just over one",
            ",": "The comma: 1,234 is just over one",
        }
        return self._review.ask(
            self._table.key, "decimal-mark", question, options, code="ambiguous-number"
        )

    @cached_property
    def _mark(self) -> str:
        """The decimal mark that the table's own numbers show; empty if they don't settle it."""
        table = self._table
        if table.typed:
            return "."
        cells = {cell for row in table.spread_rows(100) for cell in table.cells(row, 100)[1:]}
        marks = {_mark_shown(cell) for cell in cells} - {""}
        if len(marks) == 1:
            return marks.pop()
        # 856 beside 1.234 suggests thousands, and so does a European separator.
        hundreds = any(len(cell) == 3 and cell.isdecimal() for cell in cells)
        commas = any(_EITHER.fullmatch(cell) and "," in cell for cell in cells)
        doubtful = table.separator == b";" or (hundreds and table.separator != b",")
        return "" if marks or commas or doubtful else "."

    def _blank_codes(self, values: Floats, rows: Sequence[int], columns: Sequence[int]) -> None:
        coded = np.isin(values, MISSING_CODES)
        if coded.any():
            places = [self._table.place(rows[at], columns[to]) for at, to in np.argwhere(coded)]
            message = f"The code {values[coded][0]:g} was read as unknown"
            fix = "Nothing to do, if that is what it means."
            self._review.add("warning", "missing-code", self._table.name, message, fix, places)
            values[coded] = np.nan


def report_unreadable(
    table: Table, review: Review, expected: str, cells: Sequence[tuple[str, str]]
) -> None:
    """Stop at cells, given as text and place, that can't be read, unless the officer allows."""
    text, place = cells[0]
    question = (
        f"{shortened(text)!r} ({place}) is not {expected}. Correct such cells in the file, "
        "or should they count as unknown?"
    )
    options = {"unknown": "Count them as unknown"}
    if review.ask(table.key, "unreadable-values", question, options, code="unreadable-value"):
        message = f"Cells that are not {expected} count as unknown"
        examples = [f"{text} ({place})" for text, place in cells]
        fix = "Correct them, to have them used."
        review.add("warning", "unreadable-value", table.name, message, fix, examples, place)


def _mark_shown(text: str) -> str:
    if _EITHER.fullmatch(text):
        return ""
    if (grouped := _GROUPED.fullmatch(text)) and grouped[1] in ".,":
        return "," if grouped[1] == "." else "."
    return next((mark for mark in ".," if mark in text), "") if is_number(text) else ""


def _as_slice(columns: Sequence[int]) -> slice | np.ndarray:
    positions = np.asarray(columns)
    return slice(columns[0], columns[-1] + 1) if (np.diff(positions) == 1).all() else positions
