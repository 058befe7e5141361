"""A durable, versioned SQLite file, as both sides use it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from coordinator.contract.errors import CohortiumError, StorageError
from coordinator.contract.files import require_format


class Database:
    """Opens an existing file only, so that lost state is never silently made anew."""

    def __init__(self, path: Path, version: int, kind: str) -> None:
        self._path = path
        self._kind = kind
        self._lock = threading.RLock()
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
        except CohortiumError:
            self.close()
            raise

    @staticmethod
    def create(path: Path, version: int, schema: str) -> None:
        path.touch(mode=0o600, exist_ok=False)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(
                f"PRAGMA journal_mode = WAL; BEGIN; {schema}; "
                f"PRAGMA user_version = {version}; COMMIT;"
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
            finally:
                self._connection.rollback()

    def snapshot(self) -> bytes:
        """A consistent copy of the file, even while others write to it."""
        with self._lock, self._plain_errors():
            return self._connection.serialize()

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
                raise StorageError(
                    f"Can't save the {self._kind} at {self._path}: {error}. Free some disk space."
                ) from error
            raise self.damaged() from error
