"""TLS 1.3 contexts that trust one authority and nothing else."""

import ipaddress
import secrets
import ssl
import tempfile
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from coordinator.contract.errors import StorageError


def new_key() -> bytes:
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def load_key(key: bytes) -> ec.EllipticCurvePrivateKey:
    loaded = serialization.load_der_private_key(key, None)
    assert isinstance(loaded, ec.EllipticCurvePrivateKey)
    return loaded


def pinned_context(authority: bytes, *, server: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    context.load_verify_locations(cadata=authority)
    if server:
        # Enrolment has no certificate yet; the coordinator refuses all else without one.
        context.verify_mode = ssl.CERT_OPTIONAL
        context.num_tickets = 0
    return context


def present(context: ssl.SSLContext, key: bytes, certificate: bytes) -> None:
    # `ssl` reads keys only from files, so this one is there briefly, under a one-time password.
    password = secrets.token_hex(32).encode()
    locked = load_key(key).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(password),
    )
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "identity.pem")
            path.write_bytes(locked + ssl.DER_cert_to_PEM_cert(certificate).encode())
            context.load_cert_chain(path, password=password)
    except OSError as error:
        raise StorageError(f"Can't prepare the certificate: {error.strerror}.") from error


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
