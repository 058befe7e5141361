"""Named records in SQLite, each encrypted and authenticated under the site's key."""

from pathlib import Path
from typing import TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from coordinator.contract.database import Database
from siteapp.privacy.vault import SEAL_BYTES, Vault, seal, unseal

LEDGER_FORMAT = 1
_SCHEMA = "CREATE TABLE records (name TEXT PRIMARY KEY, sealed BLOB NOT NULL)"
_PUT = "INSERT INTO records VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET sealed = ?2"
_PART_BYTES = 1 << 18
T = TypeVar("T")


class SealedStore(Database):
    """Names are stored in the clear, so they must say nothing about a patient."""

    def __init__(self, path: Path, vault: Vault, *, create: bool = False) -> None:
        if create:
            Database.create(path, LEDGER_FORMAT, _SCHEMA)
        super().__init__(path, LEDGER_FORMAT, "ledger")
        self._cipher = AESGCM(vault.key("records"))

    def find(self, name: str, kind: type[T]) -> T | None:
        rows = self.query("SELECT sealed FROM records WHERE name = ?", name)
        if not rows:
            return None
        try:
            return msgspec.msgpack.decode(unseal(self._cipher, rows[0][0], name), type=kind)
        except (InvalidTag, ValueError, TypeError) as error:
            raise self.damaged() from error

    def get(self, name: str, kind: type[T]) -> T:
        record = self.find(name, kind)
        if record is None:
            raise self.damaged()
        return record

    def all(self, prefix: str, kind: type[T]) -> list[T]:
        """The records whose names start so, in the order of their names."""
        query = (
            "SELECT name FROM records WHERE name >= ?1 AND name < ?1 || char(1114111) ORDER BY 1"
        )
        return [self.get(name, kind) for (name,) in self.query(query, prefix)]

    def put(self, name: str, record: object) -> None:
        sealed = seal(self._cipher, msgspec.msgpack.encode(record), name)
        self.query(_PUT, name, sealed)

    def put_bytes(self, name: str, data: memoryview) -> None:
        """Sealed in parts, since a release can be as large as a model."""
        starts = range(0, len(data), _PART_BYTES)
        parts = (
            seal(self._cipher, data[start : start + _PART_BYTES], f"{name}/{start}/{len(data)}")
            for start in starts
        )
        self.put_blob(name, len(data), parts)

    def get_bytes(self, name: str, size: int) -> memoryview:
        sealed, data = memoryview(self.get_blob(name)), bytearray()
        try:
            while len(data) < size:
                part, sealed = (
                    sealed[: _PART_BYTES + SEAL_BYTES],
                    sealed[_PART_BYTES + SEAL_BYTES :],
                )
                data += unseal(self._cipher, part, f"{name}/{len(data)}/{size}")
        except (InvalidTag, ValueError) as error:
            raise self.damaged() from error
        return memoryview(data)

    def delete(self, name: str) -> None:
        self.query("DELETE FROM records WHERE name = ?", name)
