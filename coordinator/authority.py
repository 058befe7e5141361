"""The federation's own certificate authority."""

import hashlib
import ipaddress
import secrets
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from coordinator.contract import tls
from coordinator.contract.errors import ProtocolError
from coordinator.contract.identity import UNREADABLE

AUTHORITY_LIFETIME = timedelta(days=20 * 365)
CERTIFICATE_LIFETIME = timedelta(days=365)
RENEW_WITHIN = timedelta(days=300)
# Certificates start in the past, since hospitals' clocks are not always right.
_CLOCK_ALLOWANCE = timedelta(days=1)


class Authority:
    def __init__(self, key: bytes, certificate: bytes) -> None:
        self.key = key
        self.certificate = certificate
        self._signer = tls.load_key(key)
        self._name = x509.load_der_x509_certificate(certificate).subject

    @classmethod
    def create(cls) -> "Authority":
        key = tls.new_key()
        signer = tls.load_key(key)
        name = _name(f"Cohortium authority {secrets.token_hex(8)}")
        builder = _builder(name, name, signer.public_key(), AUTHORITY_LIFETIME, authority=True)
        return cls(key, _signed(builder, signer))

    def site_certificate(
        self, site: str, key: ec.EllipticCurvePublicKey, lifetime: timedelta = CERTIFICATE_LIFETIME
    ) -> bytes:
        subject = x509.Name(
            [x509.NameAttribute(NameOID.ORGANIZATION_NAME, site), *_name("Cohortium site")]
        )
        builder = _builder(subject, self._name, key, lifetime).add_extension(
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]), critical=True
        )
        return _signed(builder, self._signer)

    def present_server(self, context: ssl.SSLContext, host: str) -> None:
        """Give the context a new key and certificate for this address."""
        key = tls.new_key()
        tls.present(context, key, self.server_certificate(host, key))

    def server_certificate(self, host: str, key: bytes) -> bytes:
        address: x509.GeneralName
        try:
            address = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            address = x509.DNSName(host)
        subject, public_key = _name("Cohortium coordinator"), tls.load_key(key).public_key()
        builder = (
            _builder(subject, self._name, public_key, CERTIFICATE_LIFETIME)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=True)
            .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        )
        return _signed(builder, self._signer)


def requested_key(request: bytes) -> ec.EllipticCurvePublicKey:
    """The key in a signing request. Nothing else in the request is trusted."""
    try:
        parsed = x509.load_der_x509_csr(request)
        key = parsed.public_key()
        if (
            isinstance(key, ec.EllipticCurvePublicKey)
            and isinstance(key.curve, ec.SECP256R1)
            and parsed.is_signature_valid
        ):
            return key
    except UNREADABLE:
        pass
    raise ProtocolError("The certificate request is not valid.")


def key_hash(key: ec.EllipticCurvePublicKey) -> str:
    point = key.public_bytes(
        serialization.Encoding.X962, serialization.PublicFormat.CompressedPoint
    )
    return hashlib.sha256(point).hexdigest()


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _builder(
    subject: x509.Name,
    issuer: x509.Name,
    key: ec.EllipticCurvePublicKey,
    lifetime: timedelta,
    *,
    authority: bool = False,
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=not authority,
        key_cert_sign=authority,
        crl_sign=authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_ALLOWANCE)
        .not_valid_after(now + lifetime)
        .add_extension(x509.BasicConstraints(authority, 0 if authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
    )


def _signed(builder: x509.CertificateBuilder, signer: ec.EllipticCurvePrivateKey) -> bytes:
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    certificate = builder.add_extension(issuer, critical=False).sign(signer, hashes.SHA256())
    return certificate.public_bytes(serialization.Encoding.DER)
