"""The single-use, expiring file with which a site enrols."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec
from cryptography import x509
from msgspec import Meta

from coordinator.contract.errors import CohortiumError
from coordinator.contract.fields import Digest, Line, Name, Strict
from coordinator.contract.files import read_text, require_format, write_file
from coordinator.contract.identity import UNREADABLE, fingerprint
from coordinator.contract.messages import Der

INVITATION_FORMAT = 1
INVITATION_SUFFIX = ".cohortium"

Host = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9.:_-]{1,253}\Z")]
Port = Annotated[int, Meta(ge=1, le=65535)]


class Invitation(Strict, frozen=True):
    format: int
    federation: Line
    site: Name
    host: Host
    port: Port
    fingerprint: Digest
    authority: Der
    token: Annotated[str, Meta(max_length=128)]
    expires: Annotated[datetime, Meta(tz=True)]


def write_invitation(invitation: Invitation, path: Path) -> None:
    write_file(path, msgspec.json.format(msgspec.json.encode(invitation)) + b"\n")


def read_invitation(path: Path) -> Invitation:
    text = read_text(path, 64 << 10)
    try:
        fields = msgspec.json.decode(text, type=dict)
        require_format(fields.get("format"), INVITATION_FORMAT, path.name, "invitation")
        invitation = msgspec.convert(fields, Invitation)
        x509.load_der_x509_certificate(invitation.authority)
    except (*UNREADABLE, msgspec.DecodeError, RecursionError) as error:
        raise CohortiumError(
            f"{path.name} is not a Cohortium invitation, or it is damaged. "
            "Ask the consortium lead for a new one."
        ) from error
    if fingerprint(invitation.authority) != invitation.fingerprint:
        raise CohortiumError(
            f"The fingerprint in {path.name} does not match the coordinator's certificate, so "
            "the invitation has been altered. Ask the consortium lead for a new one."
        )
    return invitation
