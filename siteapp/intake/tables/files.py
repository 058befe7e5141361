"""Which files to read, and the tables in each."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from siteapp.intake import streams
from siteapp.intake.review import unreadable
from siteapp.intake.tables.layout import find_tables
from siteapp.intake.tables.table import Table
from siteapp.intake.tables.text import read_text, too_large
from siteapp.intake.tables.typed import read_parquet, read_workbook

_TEXT = {
    "",
    ".csv",
    ".tsv",
    ".txt",
    ".tab",
    ".gct",
    ".results",
    ".sf",
    ".counts",
    ".count",
    ".dat",
    ".panel",
}
_WORKBOOK = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}
_ARCHIVE = {".zip", ".7z", ".rar", ".tar", ".tgz", ".bz2", ".xz"}
_DOCUMENT = re.compile(r"readme|licen[cs]e|manifest|meta_", re.IGNORECASE)
# Quantifiers write a file of transcripts beside the one of genes.
_GENE_LEVEL = {"quant.sf": "quant.genes.sf", "isoforms.results": "genes.results"}
# Hidden files, Excel's lock files and what macOS adds to archives.
_CLUTTER = (".", "~$", "__MACOSX")


def list_files(paths: Sequence[Path]) -> dict[str, Path]:
    """Files by the name that findings and choices use: their path inside the folder given."""
    found: dict[Path, str] = {}
    for path in paths:
        for file in _walk(path) if path.is_dir() else [path]:
            name = file.relative_to(path).as_posix() if file != path else file.name
            found.setdefault(Path(os.path.normpath(file.absolute())), name)
            if len(found) > streams.MAX_FILES:
                raise too_large(path.name, f"a cohort may have {streams.MAX_FILES:,} files")
    shared = Counter(found.values())
    return {name if shared[name] == 1 else file.as_posix(): file for file, name in found.items()}


def may_hold_table(path: Path) -> bool:
    for transcripts, genes in _GENE_LEVEL.items():
        if (
            transcripts in path.name
            and path.with_name(path.name.replace(transcripts, genes)).exists()
        ):
            return False
    return _suffix(path) in _TEXT | _WORKBOOK | _PARQUET and not _DOCUMENT.match(path.name)


def read_tables(path: Path, name: str, tick: Callable[[], None]) -> list[Table]:
    return [table for sheet in read_sheets(path, name, tick) for table in find_tables(sheet)]


def read_sheets(path: Path, name: str, tick: Callable[[], None]) -> list[Table]:
    """The file's rows, with no header told apart yet."""
    if _suffix(path) in _PARQUET:
        return [read_parquet(path, name)]
    if _suffix(path) in _WORKBOOK:
        with path.open("rb") as file:
            # Sequencing services name tab-separated text .xls, so that it opens in Excel.
            if _suffix(path) != ".xls" or b"\0" in file.read(512):
                return read_workbook(path, name)
    return [read_text(path, name, tick)]


def is_archive(path: Path) -> bool:
    return _suffix(path) in _ARCHIVE


@contextmanager
def explained_read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except streams.READ_ERRORS as error:
        if isinstance(error, OSError) and error.strerror:
            message = f"It can't be opened: {error.strerror}."
            fix = "Check its name and permissions, and close any program that has it open."
            raise unreadable("cannot-open", name, message, fix) from error
        message = "The compressed file is cut short or damaged."
        raise unreadable("truncated", name, message, "Copy or export it again.") from error


def _suffix(path: Path) -> str:
    return Path(re.sub(r"\.b?gz$", "", path.name.lower())).suffix


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        with explained_read_errors(Path(error.filename).name):
            raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith(_CLUTTER))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith(_CLUTTER))
