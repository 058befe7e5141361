"""A VCF's records, a block at a time, with every cell's place found by numpy."""

import os
import re
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from siteapp.intake.findings import UnreadableError
from siteapp.intake.streams import MAX_LINE_BYTES, MIB
from siteapp.intake.variants.annotator import Ints
from siteapp.intake.variants.genome import ELSEWHERE, MAX_POSITION, POSITION_BITS, chromosome_number
from siteapp.intake.variants.problems import COPY_AGAIN, quoted, refusal
from siteapp.intake.variants.vcf_header import CHROM, FORMAT, POS, VcfHeader

BLOCK_BYTES = 2 * MIB
_NEWLINE = ord("\n")
# Lets a fixed number of bytes be read from any cell.
_PADDING = b" " * 8
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_HASHED_BYTES = 96
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SEPARATOR = re.compile(rb"[\x00-\t]")


class _Block(NamedTuple):
    padded_lines: bytes
    # How much of the file on disk has been read.
    file_offset: int


class Records:
    """Whole lines of a VCF. `ends[row, column]` is the separator after that cell."""

    def __init__(self, block: _Block, columns: int, path: Path, first_line: int) -> None:
        self.path = path
        data, self.file_offset = block
        self.cut_short = not data.endswith(b"\n" + _PADDING)
        if self.cut_short:
            data = data[: -len(_PADDING)] + b"\n" + _PADDING
        if b"\r" in data:
            data = data.replace(b"\r", b"")
        self.line_count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == _NEWLINE))
        self.line_numbers = np.arange(first_line, first_line + self.line_count)
        if not self._split(data, columns):
            self._split(self._without_blanks(data, columns), columns)
        if self.cut_short and len(self) and not self._last_cell_is_whole():
            raise self._truncated()

    def __len__(self) -> int:
        return len(self.line_numbers)

    def _split(self, data: bytes, columns: int) -> bool:
        """Find the cells, and say whether each line has the right number."""
        self.data = data
        self.bytes = np.frombuffer(data, np.uint8)
        separators = np.flatnonzero(self.bytes <= _NEWLINE)
        if len(separators) != len(self) * columns:
            return False
        self.ends: Ints = separators.reshape(-1, columns)
        whole = (self.bytes[self.ends[:, -1]] == _NEWLINE).all()
        return bool(whole and self.lengths(CHROM).all())

    def _without_blanks(self, data: bytes, columns: int) -> bytes:
        lines = {}
        for number, line in zip(self.line_numbers.tolist(), data.split(b"\n"), strict=False):
            if not line.strip():
                continue
            cells = _SEPARATOR.split(line, columns)
            if len(cells) < columns or b"".join(cells[columns:]).strip():
                if self.cut_short and number == self.line_numbers[-1]:
                    raise self._truncated()
                found = len(_SEPARATOR.findall(line)) + 1
                raise self._bad_line(number, f"has {found} columns, but the header has {columns}")
            if not cells[CHROM]:
                raise self._bad_line(number, "names no chromosome")
            lines[number] = b"\t".join(cells[:columns]) + b"\n"
        self.line_numbers = np.array(list(lines), np.int64)
        return b"".join([*lines.values(), _PADDING])

    def _last_cell_is_whole(self) -> bool:
        if self.ends.shape[1] <= FORMAT:
            return True
        keys, cell = self.text(-1, FORMAT), self.text(-1, self.ends.shape[1] - 1)
        # A lone `0` may be a haploid call or half of `0/1`.
        return cell.count(b":") == keys.count(b":") and len(cell) > 2 and cell[-1] not in b":,/|"

    def _truncated(self) -> UnreadableError:
        place = f"line {self.line_numbers[-1]}"
        message = f"The file ends in the middle of {place}, so it was cut short."
        return refusal(self.path, "truncated", message, COPY_AGAIN, place)

    def _bad_line(self, number: int, problem: str) -> UnreadableError:
        fix = "Use the file as the variant caller wrote it, or export it again."
        message = f"Line {number} {problem}."
        return refusal(self.path, "bad-vcf-record", message, fix, f"line {number}")

    def bad_row(self, row: int, problem: str) -> UnreadableError:
        return self._bad_line(self.line_numbers[row], problem)

    def starts(self, column: int) -> Ints:
        if column:
            return self.ends[:, column - 1] + 1
        return np.append(0, self.ends[:-1, -1] + 1)[: len(self)]

    def lengths(self, column: int) -> Ints:
        return self.ends[:, column] - self.starts(column)

    def text(self, row: int, column: int) -> bytes:
        """One cell, of any column but the first."""
        return self.data[self.ends[row, column - 1] + 1 : self.ends[row, column]]

    def texts(self, rows: Ints, column: int) -> list[bytes]:
        bounds = self.starts(column)[rows].tolist(), self.ends[rows, column].tolist()
        data = self.data
        return [data[start:end] for start, end in zip(*bounds, strict=True)]

    def words(self, width: int) -> NDArray[np.unsignedinteger]:
        """The `width` bytes from each offset as one number, the first byte lowest."""
        return np.ndarray((len(self.data) - width + 1,), f"<u{width}", self.data, strides=(1,))

    def prefixes(self, starts: Ints, lengths: Ints) -> NDArray[np.unsignedinteger]:
        """Eight bytes from each start as one number, with zeros past its length."""
        return self.words(8)[starts] & _LOW_BYTES[np.minimum(lengths, 8)]

    def distinct(self, rows: Ints, column: int, width: int = 1) -> tuple[list[bytes], Ints]:
        """The texts in `width` columns of these rows, and each row's place among them.

        Files repeat few contigs, filters and alleles, so Python need only see each one once.
        """
        starts, ends = self.starts(column)[rows], self.ends[rows, column + width - 1]
        lengths = ends - starts
        hashes = self.prefixes(starts, lengths)
        for skip in range(8, min(_HASHED_BYTES, lengths.max(initial=0)), 8):
            more = np.flatnonzero(lengths > skip)
            mixed = hashes[more] * _MIXER
            mixed = (mixed ^ mixed >> np.uint64(32)) * _MIXER
            hashes[more] = mixed ^ self.prefixes(starts[more] + skip, lengths[more] - skip)
        # Each long text stands alone, under a number whose low byte no cell starts with.
        long = np.flatnonzero(lengths > _HASHED_BYTES)
        hashes[long] = (long + 1) << 8
        ordered = np.sort(hashes)
        values = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
        places = np.searchsorted(values, hashes)
        examples = np.empty(len(values), np.int64)
        examples[places] = np.arange(len(rows))
        bounds = zip(starts[examples].tolist(), ends[examples].tolist(), strict=True)
        return [self.data[start:end] for start, end in bounds], places

    def chromosomes(self) -> Ints:
        names, places = self.distinct(np.arange(len(self)), CHROM)
        numbers = [chromosome_number(name.decode(errors="replace")) for name in names]
        return np.array(numbers, np.int64)[places]

    def positions(self) -> Ints:
        ends, lengths = self.ends[:, POS], self.lengths(POS)
        positions = np.zeros(len(self), np.int64)
        wrong = (lengths == 0) | (lengths > 10)
        for place in range(min(10, int(lengths.max()))):
            digits = (self.bytes[ends - 1 - place] - np.uint8(ord("0"))) * (place < lengths)
            wrong |= digits > 9
            positions += digits * np.int64(10**place)
        if wrong.any():
            row = int(wrong.argmax())
            raise self.bad_row(row, f"has {quoted(self.text(row, POS))} in place of a position")
        return positions

    def loci(self) -> Ints:
        """Each record's locus. Those on other contigs all get one that lies in no gene."""
        chromosomes = self.chromosomes()
        positions = np.minimum(self.positions(), MAX_POSITION) * (chromosomes != ELSEWHERE)
        loci: Ints = chromosomes << POSITION_BITS | positions
        return loci


def read_records(stream: BinaryIO, header: VcfHeader, path: Path) -> Generator[Records]:
    """The records after the header. The next block inflates while this one is worked on."""
    line = header.lines + 1
    with ThreadPoolExecutor(1) as inflater:
        ahead = inflater.submit(_whole_lines, stream, path)
        while (block := ahead.result()).padded_lines:
            ahead = inflater.submit(_whole_lines, stream, path)
            records = Records(block, header.columns, path, line)
            line += records.line_count
            yield records


def _whole_lines(stream: BinaryIO, path: Path) -> _Block:
    lines = stream.read(BLOCK_BYTES)
    rest = stream.readline(MAX_LINE_BYTES)
    if len(rest) == MAX_LINE_BYTES:
        message = f"A line is longer than {MAX_LINE_BYTES // MIB} MiB."
        raise refusal(path, "too-large", message, "Split the file by sample.")
    padded = b"".join((lines, rest, _PADDING)) if lines else b""
    return _Block(padded, os.lseek(stream.fileno(), 0, os.SEEK_CUR))
