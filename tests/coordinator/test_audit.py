"""Entries that are saved together share one signature, which must cover them all."""

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from coordinator.contract.audit import AuditHead, next_entries, verify_log
from coordinator.contract.errors import CohortiumError

KEY = Ed25519PrivateKey.generate()
ENTRIES, HEAD = next_entries(AuditHead(), KEY, [("release", {"bytes": n}) for n in range(4)])


def rechained(entries):
    """What someone without the key can do: mend the hashes and the head."""
    mended, head = [], AuditHead()
    for entry in entries:
        mended.append(replace(entry, number=head.length + 1, previous=head.digest))
        head = AuditHead(mended[-1].number, mended[-1].digest)
    return mended, head


def test_an_untouched_log_verifies():
    assert rechained(ENTRIES) == (ENTRIES, HEAD)
    verify_log(ENTRIES, HEAD, KEY.public_key())


@pytest.mark.parametrize(
    "changed",
    [
        [replace(ENTRIES[0], event="other"), *ENTRIES[1:]],
        ENTRIES[1:],
        ENTRIES[:-1],
        [*ENTRIES, ENTRIES[0]],
        [*ENTRIES[:-1], replace(ENTRIES[-1], signature=b"")],
    ],
)
def test_a_mended_chain_still_fails(changed):
    with pytest.raises(CohortiumError, match="audit log was changed"):
        verify_log(*rechained(changed), KEY.public_key())
