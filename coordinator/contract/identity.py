"""Checks on certificates and signed declarations, made alike on both sides."""

import hashlib
from collections.abc import Iterable

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

from coordinator.contract.errors import ProtocolError
from coordinator.contract.messages import Member

SIGNATURE = ec.ECDSA(hashes.SHA256())
# What `cryptography` raises for a malformed certificate or request.
UNREADABLE = (ValueError, TypeError, UnsupportedAlgorithm, x509.InvalidVersion)


def fingerprint(certificate: bytes) -> str:
    return hashlib.sha256(certificate).hexdigest()


def site_name(certificate: x509.Certificate) -> str:
    # A common name holds only 64 bytes, too few for a name with accents.
    return str(certificate.subject.get_attributes_for_oid(NameOID.ORGANIZATION_NAME)[0].value)


def issued_certificate(certificate: bytes, authority: bytes, site: str) -> x509.Certificate:
    """The certificate, if this authority issued it to this site."""
    try:
        parsed = x509.load_der_x509_certificate(certificate)
        parsed.verify_directly_issued_by(x509.load_der_x509_certificate(authority))
        if site_name(parsed) == site:
            return parsed
    except (*UNREADABLE, IndexError, InvalidSignature):
        pass
    raise ProtocolError(f"The certificate of {site} was not issued to it by this federation.")


def verify_member(member: Member, authority: bytes, study_digest: str) -> None:
    key = issued_certificate(member.certificate, authority, member.site).public_key()
    try:
        if not isinstance(key, ec.EllipticCurvePublicKey):
            raise InvalidSignature
        key.verify(member.signature, member.statement(study_digest), SIGNATURE)
    except InvalidSignature as error:
        raise ProtocolError(f"The key given for {member.site} is not one it signed.") from error


def roster_fingerprint(members: Iterable[Member], study_digest: str) -> str:
    """128 bits for officers to compare, over every site's name, key and ε."""
    digest = hashlib.sha256(b"".join(sorted(each.statement(study_digest) for each in members)))
    text = digest.hexdigest()[:32].upper()
    return " ".join(text[start : start + 4] for start in range(0, len(text), 4))
