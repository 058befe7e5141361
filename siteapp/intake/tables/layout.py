"""Where a table's header and rows are, under titles and comments or in GCT and GEO files."""

from collections import Counter
from dataclasses import replace

import numpy as np

from siteapp.intake import streams
from siteapp.intake.findings import UnreadableError
from siteapp.intake.review import Review, counted, unreadable
from siteapp.intake.tables.numbers import is_number
from siteapp.intake.tables.table import Table, join_cells
from siteapp.intake.tables.text import too_large
from siteapp.intake.vocabulary import (
    FEATURE_COLUMNS,
    PATIENT_COLUMNS,
    SAMPLE_COLUMNS,
    TOTALS,
    squashed,
)

_ID_COLUMNS = frozenset({*PATIENT_COLUMNS, *SAMPLE_COLUMNS, *FEATURE_COLUMNS})
_TOP_ROWS = 30
_TOP_CELLS = 64
_FOOTER_ROWS = 5


def find_tables(raw: Table) -> list[Table]:
    """The tables in a file's rows, with headers. Rows may still differ in width."""
    if not raw.rows:
        return []
    if max(_width(row, raw.separator) for row in raw.rows[:_TOP_ROWS]) > streams.MAX_TABLE_COLUMNS:
        raise too_large(raw.name, f"a table may have {streams.MAX_TABLE_COLUMNS:,} columns")
    first = raw.cells(0, 1)[0]
    if first in ("#1.2", "#1.3"):
        return [_gct(raw)]
    if first.startswith("!Series_"):
        return _geo(raw)
    top = _header_row(raw)
    return [] if top is None else [_under_header(raw, top)]


def even_rows(table: Table, review: Review) -> Table | None:
    """The table with every row as wide as the header; None while a question is open."""
    width, separator = len(table.header), table.separator
    if table.doubtful_row_names:
        question = (
            "Every row has one cell more than the header. Is its first cell a row name, as R "
            "writes? If not, name every column, and put quotes around cells with a separator."
        )
        if not review.ask(table.key, "row-names", question, {"yes": "Yes"}, code="uneven-rows"):
            return None
    even = replace(table, rows=[], lines=[])
    remarks: list[str] = []
    short: list[int] = []
    for index, (row, line) in enumerate(zip(table.rows, table.lines, strict=True)):
        extra = _width(row, separator) - width
        near_end = index >= len(table.rows) - _FOOTER_ROWS
        if near_end and squashed(table.cells(index, 1)[0]) in TOTALS:
            remarks.append(f"line {line}")
            continue
        if extra > 0:
            row, *surplus = row.rsplit(separator, extra)
            if b"".join(surplus).strip():
                raise unreadable(
                    "uneven-rows",
                    table.name,
                    f"Line {line} has {width + extra:,} cells, but the header has {width:,}.",
                    "Give every column a name, and put quotes around cells with a separator.",
                    f"line {line}",
                )
        elif (extra == 1 - width and extra) or (extra and row.startswith(b"#")):
            remarks.append(f"line {line}")
            continue
        elif extra:
            if index == len(table.rows) - 1 and not short:
                raise _cut_short(table, f"line {line} has {width + extra:,} of {width:,} cells")
            short.append(line)
            row += separator * -extra
        even.rows.append(row)
        even.lines.append(line)
    if remarks:
        message = "Lines that hold only a remark or totals were skipped"
        review.add("note", "skipped-lines", table.name, message, "Nothing to do.", remarks)
    if short:
        question = (
            f"The header has more cells than {counted(len(short), 'row')}, the first on line "
            f"{short[0]}. Are only empty cells at their ends left out? If not, correct the file."
        )
        options = {"pad": "Yes, the values that are there are in the right columns"}
        if not review.ask(table.key, "short-rows", question, options, code="uneven-rows"):
            return None
    return even


def _width(row: bytes, separator: bytes) -> int:
    if len(row) < 2000:
        return row.count(separator) + 1
    return int(np.count_nonzero(np.frombuffer(row, np.uint8) == separator[0])) + 1


def _header_row(raw: Table) -> int | None:
    """The first full row that names an id column, or else the first full row."""
    comments = next((at for at, row in enumerate(raw.rows) if row[:1] != b"#"), len(raw.rows))
    start = max(comments - 1, 0)
    top = {
        row: [cell for cell in raw.cells(row, _TOP_CELLS) if cell]
        for row in range(start, min(start + _TOP_ROWS, len(raw.rows)))
    }
    widest = max(map(len, top.values()))
    if widest < 2:
        return None
    full = [row for row, cells in top.items() if len(cells) > widest / 2]
    named = [row for row in full if _names_columns(top[row])]
    # A header may start with "#", but a plain one under a comment comes first.
    for rows in ([row for row in named if row >= comments], named):
        if rows:
            return rows[0]
    return next((row for row in full if row >= comments), None)


def _names_columns(cells: list[str]) -> bool:
    ids = [name for name in map(squashed, cells) if name in _ID_COLUMNS]
    return bool(ids) and len(set(ids)) == len(ids)


def _under_header(raw: Table, top: int) -> Table:
    header = raw.cells(top)
    # HTSeq, STAR and GDC's methylation files start straight with a feature and its values.
    headless = (
        len(header) in (2, 4)
        and header[0]
        and not _names_columns(header)
        and all(is_number(cell) or cell == "NA" for cell in header[1:])
    )
    table = raw.part(top if headless else top + 1)
    table.preamble = " ".join(" ".join(raw.cells(row, 5)) for row in range(min(top, _TOP_ROWS)))
    if headless:
        table.header = [""] * len(header)
        return table
    if raw.rows[top] in table.rows:  # Files were pasted together.
        kept = [at for at, row in enumerate(table.rows) if row != raw.rows[top]]
        table.rows, table.lines = [table.rows[at] for at in kept], [table.lines[at] for at in kept]
    sample = table.rows[:_TOP_ROWS]
    widths = Counter(_width(row, raw.separator) for row in sample)
    unnamed_row_names = (
        widths.keys() == {len(header) + 1}
        and not any(row.rstrip(b" ").endswith(raw.separator) for row in sample)
        and len({row.partition(raw.separator)[0] for row in sample}) == len(sample)
    )
    if unnamed_row_names:  # As R's write.table leaves them.
        header = ["", *header]
        table.doubtful_row_names = _names_columns(header) and not _is_numbered(table, header)
    while not header[-1] and len(header) > max(widths, default=0):
        header.pop()
    table.header = header
    return table


def _is_numbered(table: Table, header: list[str]) -> bool:
    """Whether rows start with a number and, under this header, have a fitting id too."""
    numbers, *columns = zip(*map(table.cells, range(len(table.rows))[:_TOP_ROWS]), strict=True)
    return all(map(str.isdecimal, numbers)) and any(
        len(set(cells)) > max(len(cells) / 2, 2) and not any(map(is_number, cells))
        for name, cells in zip(header[1:], columns, strict=True)
        if squashed(name) in _ID_COLUMNS
    )


def _gct(raw: Table) -> Table:
    sizes = " ".join(raw.cells(1)).split() if len(raw.rows) > 2 else []
    if len(sizes) not in (2, 4) or not all(size.isdecimal() and len(size) < 10 for size in sizes):
        message = "The second line of this GCT file does not give its size."
        raise unreadable("damaged-file", raw.name, message, "Export it again.", "line 2")
    features, _, descriptions, sample_descriptions = map(int, [*sizes, "1", "0"][:4])
    table = raw.part(3 + sample_descriptions)
    table.header, table.label_columns = raw.cells(2), 1 + descriptions
    if len(table.rows) != features:
        raise _cut_short(raw, f"it announces {features:,} rows and has {len(table.rows):,}")
    return table


def _geo(raw: Table) -> list[Table]:
    """The matrix, and the samples' characteristics as a table of their own."""
    marks = {row.strip(): at for at, row in enumerate(raw.rows) if row[:8] == b"!series_"}
    begin, end = marks.get(b"!series_matrix_table_begin"), marks.get(b"!series_matrix_table_end")
    if begin is None or end is None or end < begin + 2:
        raise _cut_short(raw, "its matrix has no end mark")
    matrix = raw.part(begin + 2, end)
    matrix.header, matrix.label_columns = raw.cells(begin + 1), 1
    samples = [{"sample_id": sample} for sample in matrix.header[1:]]
    for row in range(begin):
        if raw.rows[row].startswith(b"!Sample_characteristics"):
            for sample, cell in zip(samples, raw.cells(row)[1:], strict=False):
                name, _, value = cell.partition(":")
                sample.setdefault(name.strip(), value.strip())
    header = list(dict.fromkeys(name for sample in samples for name in sample if name))
    rows = [join_cells(sample.get(name, "") for name in header) for sample in samples]
    described = Table(f"{raw.name}#samples", rows, [0] * len(rows), header=header)
    return [table for table in (matrix, described) if table.rows]


def _cut_short(table: Table, sign: str) -> UnreadableError:
    message = f"The file seems to be cut short: {sign}."
    return unreadable("truncated", table.name, message, "Copy or export it again.")
