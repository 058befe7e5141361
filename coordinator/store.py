"""The coordinator's whole state, in one SQLite file that the daemon and the commands share."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from filelock import FileLock, Timeout

from coordinator.contract.audit import AuditEntry, AuditHead, Details, next_entries, verify_log
from coordinator.contract.database import Database
from coordinator.contract.errors import CohortiumError
from coordinator.contract.fields import Strict

STATE_FORMAT = 1
STATE_FILE = "coordinator.sqlite"
SCHEMA = """
CREATE TABLE federation (settings BLOB NOT NULL, audit_head BLOB NOT NULL);
CREATE TABLE invitations (
    token_hash TEXT PRIMARY KEY, site TEXT NOT NULL, expires REAL NOT NULL, used_by TEXT
);
CREATE TABLE sites (
    name TEXT PRIMARY KEY,
    key_hash TEXT NOT NULL,
    certificate_expires REAL NOT NULL,
    revoked INTEGER NOT NULL DEFAULT 0,
    releases_seen INTEGER NOT NULL DEFAULT 0,
    connected INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE studies (name TEXT PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE runs (
    name TEXT PRIMARY KEY REFERENCES studies,
    rounds INTEGER NOT NULL,
    sites_wanted INTEGER NOT NULL,
    state BLOB NOT NULL,
    waiting_for BLOB NOT NULL DEFAULT '[]'
);
CREATE TABLE commands (id INTEGER PRIMARY KEY, action TEXT, subject TEXT, result TEXT);
CREATE TABLE audit (number INTEGER PRIMARY KEY, entry BLOB NOT NULL)
"""


class Settings(Strict, frozen=True):
    name: str
    host: str
    port: int
    authority: bytes
    authority_key: bytes
    audit_key: bytes


class Store(Database):
    def __init__(self, home: Path) -> None:
        if not (home / STATE_FILE).exists():
            raise CohortiumError(
                f"There is no coordinator in {home}. Run `cohortium-coordinator init`, "
                "or restore a backup."
            )
        super().__init__(home / STATE_FILE, STATE_FORMAT, "coordinator state")
        self.home = home
        # Held by whoever runs the studies: the daemon, or a command while there is none.
        self.daemon_lock = FileLock(home / "coordinator.lock", thread_local=False)

    @cached_property
    def settings(self) -> Settings:
        try:
            stored = self.query("SELECT settings FROM federation")[0][0]
            return msgspec.json.decode(stored, type=Settings)
        except (IndexError, msgspec.DecodeError) as error:
            raise self.damaged() from error

    def is_serving(self) -> bool:
        try:
            with self.daemon_lock.acquire(timeout=0):
                return False
        except Timeout:
            return True

    def log(self, event: str, details: Details) -> None:
        self.log_all([(event, details)])

    def log_all(self, events: Sequence[tuple[str, Details]]) -> None:
        with self.transaction():
            entries, head = next_entries(self._audit_head(), self._audit_key, events)
            for entry in entries:
                self.query(
                    "INSERT INTO audit VALUES (?, ?)", entry.number, msgspec.json.encode(entry)
                )
            self.query("UPDATE federation SET audit_head = ?", msgspec.json.encode(head))

    def audit_log(self) -> tuple[list[AuditEntry], AuditHead]:
        """The whole log and its head, after verifying both."""
        with self.transaction():
            rows, head = self.query("SELECT entry FROM audit ORDER BY number"), self._audit_head()
        try:
            entries = [msgspec.json.decode(entry, type=AuditEntry) for (entry,) in rows]
        except msgspec.DecodeError as error:
            raise self.damaged() from error
        verify_log(entries, head, self._audit_key.public_key())
        return entries, head

    @cached_property
    def _audit_key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.settings.audit_key)

    def _audit_head(self) -> AuditHead:
        stored = self.query("SELECT audit_head FROM federation")[0][0]
        return msgspec.json.decode(stored, type=AuditHead)
