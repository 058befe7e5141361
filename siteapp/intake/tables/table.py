"""A table held as its lines, so that only the cells a study needs are ever parsed."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from siteapp.intake.vocabulary import squashed

# How an answer names a first column that has no name.
FIRST_COLUMN = "(first)"
# Stands for the separator inside a cell, which spares rows any quoting.
_ESCAPE = "\x1f"
_BLANKS = " \t\r\n\xa0\u200b\u202f\ufeff"
# Up to here, walking a row from its start is quicker than indexing all its cells.
NEAR_COLUMNS = 16


def join_cells(cells: Iterable[str], separator: bytes = b"\t") -> bytes:
    mark = separator.decode()
    return mark.join([cell.replace(mark, _ESCAPE) for cell in cells]).encode(errors="replace")


def cell_text(cell: bytes, separator: bytes) -> str:
    text = cell.decode(errors="replace").replace(_ESCAPE, separator.decode()).strip(_BLANKS)
    # macOS stores an accent apart from its letter.
    text = unicodedata.normalize("NFC", text)
    # Exports write ="007" to make Excel keep the zeros.
    return text[2:-1] if text[:2] == '="' and text[-1] == '"' else text


@dataclass
class Table:
    name: str
    rows: list[bytes]
    # Where each row is in the file, counting from 1.
    lines: list[int]
    separator: bytes = b"\t"
    # Empty if the file has none.
    header: list[str] = field(default_factory=list)
    # Titles and comments above the header.
    preamble: str = ""
    # In a workbook or Parquet, the numbers that are stored as text.
    numbers_as_text: set[str] | None = None
    hidden: bool = False
    # The header was a cell short although it names an id column.
    doubtful_row_names: bool = False
    # How many columns describe the rows, if the format says.
    label_columns: int | None = None
    # The name that the files of one sample each share in questions and findings.
    group: str = ""

    @property
    def key(self) -> str:
        return self.group or self.name

    @cached_property
    def names(self) -> list[str]:
        return [squashed(name) for name in self.header]

    def cells(self, row: int, most: int | None = None) -> list[str]:
        cells = self.rows[row].split(self.separator, most or -1)[:most]
        return [cell_text(cell, self.separator) for cell in cells]

    def spread_rows(self, most: int) -> range:
        """Up to that many rows, evenly spaced."""
        return range(0, len(self.rows), len(self.rows) // most + 1)

    def column(self, index: int) -> list[str]:
        cells = self.raw_cells(range(len(self.rows)), [index])
        return [cell_text(cell, self.separator) for cell in cells]

    def raw_cells(self, rows: Sequence[int], columns: Sequence[int]) -> list[bytes]:
        """Those cells, row by row. Every row must have the header's width."""
        last = max(columns)
        if last < NEAR_COLUMNS:
            split = (self.rows[row].split(self.separator, last + 1) for row in rows)
            return [cells[column] for cells in split for column in columns]
        down, across = np.array(rows, np.intp)[:, None], np.array(columns)
        starts = self._cell_starts[down, across].tolist()
        ends = (self._cell_starts[down, across + 1] - 1).tolist()
        return [
            self.rows[row][start:end]
            for row, row_starts, row_ends in zip(rows, starts, ends, strict=True)
            for start, end in zip(row_starts, row_ends, strict=True)
        ]

    def tails(self, rows: Sequence[int], first: int) -> Sequence[memoryview]:
        """Those rows from that column on, without copying them."""
        tails = []
        for row in rows:
            text, start = self.rows[row], 0
            for _ in range(first):
                start = text.index(self.separator, start) + 1
            tails.append(memoryview(text)[start:])
        return tails

    def part(self, start: int, stop: int | None = None) -> "Table":
        return replace(self, rows=self.rows[start:stop], lines=self.lines[start:stop])

    def transposed(self) -> "Table":
        header, *rows = zip(self.header, *map(self.cells, range(len(self.rows))), strict=True)
        return replace(
            self,
            header=list(header),
            rows=[join_cells(row, self.separator) for row in rows],
            lines=[0] * len(rows),
        )

    def place(self, row: int, column: int) -> str:
        line = f"line {self.lines[row]}" if self.lines[row] else self.cells(row, 1)[0]
        return f"{line}, column {self.header[column] or column + 1}"

    @cached_property
    def _cell_starts(self) -> NDArray[np.int32]:
        starts = np.zeros((len(self.rows), len(self.header) + 1), np.int32)
        for row, text in zip(starts, self.rows, strict=True):
            row[1:-1] = (np.frombuffer(text, np.uint8) == self.separator[0]).nonzero()[0]
            row[-1] = len(text)
        starts[:, 1:] += 1
        return starts
