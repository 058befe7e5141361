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


def next_entries(
    head: AuditHead, key: Ed25519PrivateKey, events: Iterable[tuple[str, Details]]
) -> tuple[list[AuditEntry], AuditHead]:
    """Only the last is signed; the chain carries its signature back to the others."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    entries = []
    for event, details in events:
        entry = AuditEntry(AUDIT_FORMAT, head.length + 1, now, event, dict(details), head.digest)
        entries.append(entry)
        head = AuditHead(entry.number, entry.digest)
    if entries:
        entries[-1] = msgspec.structs.replace(entries[-1], signature=key.sign(head.digest.encode()))
    return entries, head


def verified_record(entries: list[AuditEntry], head: AuditHead) -> dict[str, object]:
    """A log that has passed `verify_log`, in the form that is exported as JSON."""
    return {"verified": True, "head": head.digest, "entries": msgspec.to_builtins(entries)}


def verify_log(entries: Iterable[AuditEntry], head: AuditHead, key: Ed25519PublicKey) -> None:
    reached = AuditHead()
    for entry in entries:
        try:
            if (entry.number, entry.previous) != (reached.length + 1, reached.digest):
                raise InvalidSignature
            if entry.signature or entry.number >= head.length:
                key.verify(entry.signature, entry.digest.encode())
        except InvalidSignature:
            raise CohortiumError(
                f"The audit log was changed at entry {reached.length + 1}, or shortly before."
            ) from None
        reached = AuditHead(entry.number, entry.digest)
    if reached != head:
        raise CohortiumError(f"The audit log is cut short after entry {reached.length}.")
