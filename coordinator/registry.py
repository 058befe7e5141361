"""Which sites may connect: invitations, enrolment, renewal and revocation."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec

from coordinator.authority import (
    CERTIFICATE_LIFETIME,
    RENEW_WITHIN,
    Authority,
    key_hash,
    requested_key,
)
from coordinator.contract.errors import CohortiumError, Reason, RefusedError
from coordinator.contract.fields import NAME_RULE, Name
from coordinator.contract.identity import fingerprint, site_name
from coordinator.contract.invitation import INVITATION_FORMAT, Invitation, write_invitation
from coordinator.contract.messages import Enrol, Welcome
from coordinator.store import Store


@dataclass(frozen=True)
class Caller:
    """The holder of a certificate that TLS has verified."""

    site: str
    key: ec.EllipticCurvePublicKey
    expires: datetime

    @classmethod
    def of(cls, certificate: bytes | None) -> "Caller":
        if certificate is None:
            raise RefusedError("no-certificate")
        parsed = x509.load_der_x509_certificate(certificate)
        key = parsed.public_key()
        assert isinstance(key, ec.EllipticCurvePublicKey)
        return cls(site_name(parsed), key, parsed.not_valid_after_utc)


class Registry:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.authority = Authority(store.settings.authority_key, store.settings.authority)

    def invite(self, site: str, valid_for: timedelta, path: Path) -> Invitation:
        """A new invitation voids the site's unused ones. Using it replaces the site's key."""
        try:
            msgspec.convert(site, Name)
        except msgspec.ValidationError as error:
            raise CohortiumError(f"A site's name must be {NAME_RULE}.") from error
        store, settings = self._store, self._store.settings
        invitation = Invitation(
            format=INVITATION_FORMAT,
            federation=settings.name,
            site=site,
            host=settings.host,
            port=settings.port,
            fingerprint=fingerprint(settings.authority),
            authority=settings.authority,
            token=secrets.token_urlsafe(32),
            expires=datetime.now(UTC) + valid_for,
        )
        with store.transaction():
            self._void_invitations(site)
            store.query(
                "INSERT INTO invitations VALUES (?, ?, ?, NULL)",
                _token_hash(invitation.token),
                site,
                invitation.expires.timestamp(),
            )
            store.log("site invited", {"site": site, "expires": invitation.expires.isoformat()})
            write_invitation(invitation, path)
        return invitation

    def enrol(self, message: Enrol) -> tuple[str, bytes]:
        """The invited site's name, and its certificate."""
        store, key, token = self._store, requested_key(message.request), _token_hash(message.token)
        with store.transaction():
            rows = store.query(
                "SELECT site, expires, used_by FROM invitations WHERE token_hash = ?", token
            )
            if not rows:
                raise RefusedError("invitation-unknown")
            site, expires, used_by = rows[0]
            if used_by is not None:
                # The same key may ask again, in case the first answer was lost.
                if used_by != key_hash(key) or self.objection(site, key):
                    raise RefusedError("invitation-used")
            elif expires < time.time():
                raise RefusedError("invitation-expired")
            store.query(
                "UPDATE invitations SET used_by = ? WHERE token_hash = ?", key_hash(key), token
            )
            store.query(
                "INSERT INTO sites (name, key_hash, certificate_expires) VALUES (?1, ?2, 0) "
                "ON CONFLICT (name) DO UPDATE SET key_hash = ?2, revoked = 0",
                site,
                key_hash(key),
            )
            return site, self._issue(site, key, "site enrolled")

    def welcome(self, caller: Caller) -> Welcome:
        if reason := self.objection(caller.site, caller.key):
            raise RefusedError(reason)
        renewed = None
        if caller.expires - datetime.now(UTC) < RENEW_WITHIN:
            renewed = self._issue(caller.site, caller.key, "certificate renewed")
        seen = self._store.query("SELECT releases_seen FROM sites WHERE name = ?", caller.site)
        return Welcome(time.time(), seen[0][0], renewed)

    def objection(self, site: str, key: ec.EllipticCurvePublicKey) -> Reason | None:
        rows = self._store.query(
            "SELECT revoked FROM sites WHERE name = ? AND key_hash = ?", site, key_hash(key)
        )
        if not rows:
            return "unknown-site"
        return "revoked" if rows[0][0] else None

    def revoke(self, site: str) -> None:
        store = self._store
        with store.transaction():
            if not store.query("SELECT 1 FROM invitations WHERE site = ?", site):
                raise CohortiumError(f"No site called {site} is invited or enrolled.")
            self._void_invitations(site)
            store.query("UPDATE sites SET revoked = 1 WHERE name = ?", site)
            store.log("site revoked", {"site": site})

    def _void_invitations(self, site: str) -> None:
        self._store.query("DELETE FROM invitations WHERE site = ? AND used_by IS NULL", site)

    def _issue(self, site: str, key: ec.EllipticCurvePublicKey, event: str) -> bytes:
        expires = time.time() + CERTIFICATE_LIFETIME.total_seconds()
        with self._store.transaction():
            self._store.query(
                "UPDATE sites SET certificate_expires = ? WHERE name = ?", expires, site
            )
            self._store.log(event, {"site": site, "key": key_hash(key)})
        return self.authority.site_certificate(site, key)


def _token_hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
