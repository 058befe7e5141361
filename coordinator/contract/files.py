"""Bounded reads and durable writes of the product's own small files."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from coordinator.contract.errors import CohortiumError


def read_text(path: Path, limit: int) -> str:
    try:
        if path.stat().st_size > limit:
            raise CohortiumError(f"{path.name} is too large: the limit is {limit >> 10} KiB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CohortiumError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise CohortiumError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error


def write_file(path: Path, content: bytes) -> None:
    """Replace a file whole or not at all. Only its owner can read it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
        try:
            with os.fdopen(descriptor, "wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(descriptor)
            Path(draft).replace(path)
            sync_folder(path.parent)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise CohortiumError(f"Can't write {path}: {error.strerror}.") from error


def sync_folder(folder: Path) -> None:
    """Make a new file's name durable. Windows has no such call, nor do some network drives."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def require_format(found: object, known: int, source: str, kind: str) -> None:
    if type(found) is not int or found < 1:
        raise CohortiumError(f"{source} is not a Cohortium {kind}: it names no format version.")
    if found > known:
        raise CohortiumError(
            f"{source} was made by a newer Cohortium ({kind} format {found}; this one reads "
            f"{known}). Upgrade Cohortium on this computer."
        )
