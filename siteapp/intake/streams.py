"""Opening plain and compressed files, and the limits on their size."""

import zlib
from pathlib import Path
from typing import BinaryIO, cast

from isal import igzip, isal_zlib

MIB = 1 << 20
GIB = 1 << 30
# Tables are held in memory; variant files are streamed.
MAX_TABLE_BYTES = 4 * GIB
MAX_TABLE_LINES = 5_000_000
MAX_TABLE_COLUMNS = 1_000_000
MAX_WORKBOOK_BYTES = 1 * GIB
MAX_WORKBOOK_CELLS = 50_000_000
MAX_PARQUET_CELLS = 250_000_000
MAX_VARIANT_FILE_BYTES = 512 * GIB
MAX_LINE_BYTES = 64 * MIB
# Real VCFs shrink up to about 200-fold; a file of one repeated byte shrinks about 1,000-fold.
MAX_COMPRESSION_RATIO = 500
MAX_FILES = 50_000

# What reading raises for a file that is missing, locked, cut short or damaged.
READ_ERRORS = (OSError, EOFError, zlib.error, cast(type[Exception], isal_zlib.error))


def open_bytes(path: Path) -> BinaryIO:
    """The file's bytes, inflated if it is gzip or bgzip, whatever its name."""
    with path.open("rb") as file:
        compressed = file.read(2) == b"\x1f\x8b"
    return cast(BinaryIO, (igzip.open if compressed else open)(path, "rb"))
