"""A durable, versioned SQLite file, as both sides use it."""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from coordinator.contract.errors import CohortiumError, StorageError
from coordinator.contract.files import require_format, sync_folder

# SQLite writes a value twice, so a larger one goes in a file beside the database.
INLINE_BYTES = 1 << 20
_BLOBS = "CREATE TABLE blobs (name TEXT PRIMARY KEY, data BLOB, slot INTEGER)"
# Unlike REPLACE, this leaves the index alone, so a commit writes fewer pages.
_PUT = "INSERT INTO blobs VALUES (?1, ?2, ?3) ON CONFLICT (name) DO UPDATE SET data = ?2, slot = ?3"


class Database:
    """Opens an existing file only, so that lost state is never silently made anew."""

    def __init__(self, path: Path, version: int, kind: str) -> None:
        self._path = path
        self._kind = kind
        self._lock = threading.RLock()
        self._stale_files: set[Path] = set()
        with self._plain_errors():
            self._connection = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=rw",
                uri=True,
                isolation_level=None,
                timeout=60,
                check_same_thread=False,
            )
        try:
            self.query("PRAGMA synchronous = FULL")
            self.query("PRAGMA secure_delete = ON")
            found = self.query("PRAGMA user_version")[0][0]
            if found == 0:
                raise self.damaged()
            require_format(found, version, str(path), kind)
            self.query("PRAGMA journal_mode = WAL")
            # A short log is soon reused, and overwriting syncs faster than appending.
            self.query("PRAGMA wal_autocheckpoint = 100")
        except CohortiumError:
            self.close()
            raise

    @staticmethod
    def create(path: Path, version: int, schema: str) -> None:
        path.touch(mode=0o600, exist_ok=False)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(
                f"BEGIN; {_BLOBS}; {schema}; PRAGMA user_version = {version}; COMMIT;"
            )

    def query(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._plain_errors():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Exclude other writers, in any process; all is on disk when the block ends."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.query("BEGIN IMMEDIATE")
            try:
                yield
                self.query("COMMIT")
                for file in self._stale_files:
                    file.unlink(missing_ok=True)
            finally:
                self._stale_files.clear()
                self._connection.rollback()

    def put_blob(self, name: str, size: int, parts: Iterable[bytes | memoryview]) -> None:
        """Set a value that changes each round. Only once a transaction for each name."""
        with self.transaction():
            if size <= INLINE_BYTES:
                self.query(_PUT, name, b"".join(parts), None)
                return
            # Two files take turns, so the committed one is never being written.
            slot = int(self.query("SELECT slot FROM blobs WHERE name = ?", name) == [(0,)])
            try:
                _overwrite(self._blob_file(name, slot), parts)
            except OSError as error:
                raise self._cannot_save(error.strerror) from error
            self.query(_PUT, name, None, slot)

    def get_blob(self, name: str) -> bytes:
        with self.transaction():
            try:
                [(data, slot)] = self.query("SELECT data, slot FROM blobs WHERE name = ?", name)
                return bytes(data) if slot is None else self._blob_file(name, slot).read_bytes()
            except (ValueError, OSError) as error:
                raise self.damaged() from error

    def delete_blob(self, name: str) -> None:
        with self.transaction():
            self.query("DELETE FROM blobs WHERE name = ?", name)
            self._stale_files |= {self._blob_file(name, slot) for slot in (0, 1)}

    def snapshot(self) -> bytes:
        """A consistent copy of everything as one file, even while others write."""
        with self.transaction(), self._plain_errors(), closing(sqlite3.connect(":memory:")) as copy:
            with closing(sqlite3.connect(self._path)) as reader:
                reader.backup(copy)
            for (name,) in self.query("SELECT name FROM blobs WHERE slot IS NOT NULL"):
                copy.execute(_PUT, (name, self.get_blob(name), None))
            copy.commit()
            return copy.serialize()

    def close(self) -> None:
        self._connection.close()

    def damaged(self) -> CohortiumError:
        return CohortiumError(
            f"The {self._kind} at {self._path} is missing or damaged. Restore it from a backup; "
            "Cohortium will not start it again from nothing."
        )

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            passing = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in passing:
                raise self._cannot_save(error) from error
            raise self.damaged() from error

    def _cannot_save(self, cause: object) -> StorageError:
        where = f"the {self._kind} at {self._path}"
        return StorageError(f"Can't save {where}: {cause}. Free some disk space.")

    def _blob_file(self, name: str, slot: int) -> Path:
        digest = hashlib.sha256(name.encode()).hexdigest()[:32]
        return self._path.with_name(f"{self._path.stem}-{digest}.{slot}")


def _overwrite(path: Path, parts: Iterable[bytes | memoryview]) -> None:
    is_new = not path.exists()
    path.touch(mode=0o600)
    with path.open("r+b") as file:
        file.writelines(parts)
        file.truncate()
        os.fsync(file.fileno())
    if is_new:
        sync_folder(path.parent)
