"""A hash-chained, signed log of what was decided and sent. It holds nothing about patients."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from coordinator.contract.errors import CohortiumError
from coordinator.contract.fields import Strict

AUDIT_FORMAT = 1
Details = Mapping[str, str | int | float | bool]


class AuditEntry(Strict, frozen=True):
    format: int
    number: int
    time: str
    event: str
    details: dict[str, str | int | float | bool]
    previous: str
    signature: bytes = b""

    @property
    def digest(self) -> str:
        signed = (self.format, self.number, self.time, self.event, self.details, self.previous)
        return hashlib.sha256(msgspec.msgpack.encode(signed, order="sorted")).hexdigest()


class AuditHead(Strict, frozen=True):
    """Where a log ends. Kept apart from the entries, it shows when some are cut off."""

    length: int = 0
    digest: str = ""


def next_entry(
    head: AuditHead, key: Ed25519PrivateKey, event: str, details: Details
) -> tuple[AuditEntry, AuditHead]:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    entry = AuditEntry(AUDIT_FORMAT, head.length + 1, now, event, dict(details), head.digest)
    digest = entry.digest
    signed = msgspec.structs.replace(entry, signature=key.sign(digest.encode()))
    return signed, AuditHead(entry.number, digest)


def verified_record(entries: list[AuditEntry], head: AuditHead) -> dict[str, object]:
    """A log that has passed `verify_log`, in the form that is exported as JSON."""
    return {"verified": True, "head": head.digest, "entries": msgspec.to_builtins(entries)}


def verify_log(entries: Iterable[AuditEntry], head: AuditHead, key: Ed25519PublicKey) -> None:
    reached = AuditHead()
    for entry in entries:
        try:
            if (entry.number, entry.previous) != (reached.length + 1, reached.digest):
                raise InvalidSignature
            key.verify(entry.signature, entry.digest.encode())
        except InvalidSignature:
            raise CohortiumError(
                f"Entry {reached.length + 1} of the audit log was changed or removed."
            ) from None
        reached = AuditHead(entry.number, entry.digest)
    if reached != head:
        raise CohortiumError(f"The audit log is cut short after entry {reached.length}.")
