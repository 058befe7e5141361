"""Delimited text: lines within the limits, the separator, and quoting."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import cast

from siteapp.intake import streams
from siteapp.intake.findings import UnreadableError
from siteapp.intake.review import SAVE_AS_UTF8, unreadable
from siteapp.intake.tables.table import Table, join_cells

_SEPARATORS = (b"\t", b";", b",", b"|", b" ")
_QUOTED = re.compile(rb'"[^"]*"')
_SNIFFED_LINES = 60
_BLOCK_BYTES = streams.MIB
# Otherwise a long quoted cell would pass for an unclosed one.
csv.field_size_limit(streams.MAX_LINE_BYTES)


def too_large(name: str, what: str) -> UnreadableError:
    return unreadable(
        "too-large",
        name,
        f"The file is past a limit: {what}.",
        "Check that it is the right file, or export only the patients and features needed.",
    )


def read_text(path: Path, name: str, tick: Callable[[], None]) -> Table:
    return split_lines(name, _read_lines(path, name, tick))


def split_lines(name: str, lines: list[bytes]) -> Table:
    """Every line that isn't blank as a row; the header is not yet told apart."""
    separator = _separator(lines)
    padding = b" \t" + separator
    table = Table(name, [], [], separator)
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if b'"' in line:
            try:
                line = _unquoted(line, (later for _, later in numbered), separator)
            except csv.Error as error:
                raise unreadable(
                    "bad-quotes",
                    name,
                    f"A quotation mark on line {number} is not closed where its cell ends.",
                    "Close or remove the quotation mark, or export the file again.",
                    f"line {number}",
                ) from error
        if line.lstrip(padding):
            table.rows.append(line)
            table.lines.append(number)
    return table


def _read_lines(path: Path, name: str, tick: Callable[[], None]) -> list[bytes]:
    stored = path.stat().st_size
    size_limit = f"a table may hold {streams.MAX_TABLE_BYTES / streams.GIB:g} GiB"
    if stored > streams.MAX_TABLE_BYTES:
        raise too_large(name, size_limit)
    lines: list[bytes] = []
    size = 0
    with io.BufferedReader(cast(io.RawIOBase, streams.open_bytes(path)), streams.MIB) as stream:
        start = stream.peek()[:4096]
        if b"\0" in start:
            raise unreadable(
                "not-text",
                name,
                "The file is not UTF-8 text: it is UTF-16 (Excel's Unicode Text) or binary.",
                SAVE_AS_UTF8,
            )
        if start.startswith(codecs.BOM_UTF8):
            stream.read(len(codecs.BOM_UTF8))
        while block := stream.read(_BLOCK_BYTES):
            tick()
            rest = stream.readline(streams.MAX_LINE_BYTES + 1)
            block += rest
            size += len(block)
            if b"\r" in block:
                lines += block.splitlines()
            else:  # Quicker, as it searches for one byte.
                lines += [line.removesuffix(b"\n") for line in io.BytesIO(block)]
            if max(len(rest), len(lines[-1])) > streams.MAX_LINE_BYTES:
                raise too_large(name, f"a line may hold {streams.MAX_LINE_BYTES >> 20} MiB")
            if size > streams.MAX_TABLE_BYTES:
                raise too_large(name, size_limit)
            if len(lines) > streams.MAX_TABLE_LINES:
                raise too_large(name, f"a table may have {streams.MAX_TABLE_LINES:,} lines")
            if size > _BLOCK_BYTES + stored * streams.MAX_COMPRESSION_RATIO:
                raise too_large(name, f"it may inflate {streams.MAX_COMPRESSION_RATIO}-fold")
    return lines


def _separator(lines: list[bytes]) -> bytes:
    """The first separator that most lines have equally often, or else that most lines have."""
    body = (line for line in lines if line.strip() and not line.startswith((b"#", b"!")))
    sample = [_QUOTED.sub(b"", line) for line in islice(body, _SNIFFED_LINES)]
    if not sample:
        return b"\t"

    def merit(separator: bytes) -> tuple[bool, float]:
        counts = Counter(line.count(separator) for line in sample)
        share = 1 - counts.pop(0, 0) / len(sample)
        steady = max(counts.values(), default=0) / len(sample)
        # Decimal commas and words make commas and spaces steady too, so those count for less.
        common = share >= 0.5 and separator != b" " and (separator == b"\t" or steady >= 0.5)
        return common, 0.0 if common else steady * (0.5 if separator == b" " else 1)

    best = max(_SEPARATORS, key=merit)
    # "Liver; Lung" in most rows of a CSV must not outvote the header.
    if best == b";" and sum(b"," in line and b";" not in line for line in sample[:1]):
        commas = sample[0].count(b",")
        if all(line.count(b",") == commas for line in sample) and commas > 0:
            return b","
    return best


def _unquoted(line: bytes, later: Iterator[bytes], separator: bytes) -> bytes:
    # R quotes only a row's name, so the numbers after the last quote are left as they are.
    end = line.find(separator, line.rfind(b'"'))
    head, tail = (line[:end], line[end:]) if end > 0 and line.count(b'"') % 2 == 0 else (line, b"")
    parts = [head] if tail else chain([head], later)
    reader = csv.reader(
        (part.decode(errors="replace").rstrip(" ") + "\n" for part in parts),
        delimiter=separator.decode(),
        skipinitialspace=True,
        strict=True,
    )
    return join_cells(next(reader), separator) + tail
