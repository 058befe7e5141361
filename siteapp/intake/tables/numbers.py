"""Cells as numbers, with either decimal mark."""

import math
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from siteapp.cohort import Floats
from siteapp.intake.review import Review, shortened
from siteapp.intake.tables.table import NEAR_COLUMNS, Table, cell_text, join_cells
from siteapp.intake.vocabulary import FULL_WIDTH, is_missing

MISSING_CODES = (-999.0, -9999.0, -99999.0)

_PLAIN = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?", re.ASCII)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_INFINITE = re.compile(r"[+-]?inf(?:inity)?", re.IGNORECASE)
_TYPOGRAPHY = str.maketrans("−–\xa0\u202f\u2009’", "--   '") | FULL_WIDTH
_CHUNK_CELLS = 1 << 19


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
        # Parsing a row's whole tail costs less than cutting a tenth of its cells out.
        whole = len(columns) * 10 > width
        first = min(columns) if min(columns) < NEAR_COLUMNS else 0
        picked = _as_slice(np.subtract(columns, first)) if whole else slice(None)
        step = _CHUNK_CELLS // (width if whole else len(columns)) + 1
        coded = False
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            parts = table.tails(chunk, first) if whole else table.raw_cells(chunk, columns)
            # The zeros keep an empty first or last cell from being taken for no cell at all.
            text = table.separator.join([b"0", *parts, b"0"])
            plain = text if self._mark == "." else text.translate(self._for_polars)
            parsed = self._cells(plain, pl.Float64()).to_numpy()
            block = values[start : start + step]
            block[:] = parsed.reshape(len(chunk), -1)[:, picked]
            if max(MISSING_CODES) < block.min() and block.max() < np.inf:
                continue
            if (odd := ~np.isfinite(block)).any():
                at = np.arange(len(parsed)).reshape(len(chunk), -1)[:, picked]
                cells = self._cells(text, pl.String()).gather(at[odd])
                block[odd] = self._reread(cells, np.argwhere(odd), chunk, columns)
            coded = coded or bool((block <= max(MISSING_CODES)).any())
        if coded:
            self._blank_codes(values, rows, columns)
        return values

    @cached_property
    def _for_polars(self) -> bytes:
        """Polars reads points. A cell whose point may mean something else must fail there."""
        comma = join_cells([","], self._table.separator)
        return bytes.maketrans(b"." + comma, b"?." if self._mark else b"?" + comma)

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
        # Thousands are only believed where the file's separator is of the same tradition.
        usual = "," if self._table.separator == b";" else "."
        if sign == self._mark or self._mark == usual == self._marks_shown:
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
    def _sample(self) -> set[str]:
        table = self._table
        if table.numbers_as_text is not None:
            return table.numbers_as_text
        return {cell for row in table.spread_rows(100) for cell in table.cells(row, 100)[1:]}

    @cached_property
    def _marks_shown(self) -> str:
        return "".join({_mark_shown(cell) for cell in self._sample})

    @cached_property
    def _mark(self) -> str:
        """The table's decimal mark; empty if its own numbers don't settle it."""
        if self._marks_shown:
            return self._marks_shown if len(self._marks_shown) == 1 else ""
        either = {found[1] for cell in self._sample if (found := _EITHER.fullmatch(cell))}
        if self._table.numbers_as_text is not None:
            return "" if either else "."
        # 856 beside 1.234 suggests thousands, and so does a European separator.
        hundreds = any(len(cell) == 3 and cell.isdecimal() for cell in self._sample)
        separator = self._table.separator
        doubtful = separator == b";" or (either and hundreds and separator != b",")
        return "" if doubtful or "," in either else "."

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


def _as_slice(positions: np.ndarray) -> slice | np.ndarray:
    in_a_run = (np.diff(positions) == 1).all()
    return slice(positions[0], positions[-1] + 1) if in_a_run else positions
