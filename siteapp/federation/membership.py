"""A site's identity in each federation: enrolment, its certificate, and authenticated links."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from msgspec import Struct
from msgspec.structs import replace

from coordinator.contract import tls
from coordinator.contract.channel import ENROL_PATH, SITE_PATH
from coordinator.contract.errors import CohortiumError, ProtocolError
from coordinator.contract.identity import SIGNATURE, issued_certificate
from coordinator.contract.invitation import Invitation
from coordinator.contract.messages import Enrol, Enrolled, Member, Welcome
from coordinator.contract.units import Units
from siteapp.federation.connection import ANSWER_SECONDS, Link, Route, open_link
from siteapp.federation.records import Federation, Settings
from siteapp.privacy.account import Account
from siteapp.privacy.ledger import Ledger
from siteapp.privacy.store import SealedStore


class Membership(Struct, frozen=True, kw_only=True):
    federation: Federation
    authority: bytes
    key: bytes
    certificate: bytes

    def declare(
        self, account: Account, mask_key: X25519PrivateKey, units: Units | None = None
    ) -> Member:
        public = mask_key.public_key().public_bytes_raw()
        site = self.federation.site
        member = Member(
            site, account.epsilon, account.shared_noise, public, self.certificate, b"", units or {}
        )
        signature = tls.load_key(self.key).sign(member.statement(account.digest), SIGNATURE)
        return replace(member, signature=signature)


class Memberships:
    def __init__(self, store: SealedStore, ledger: Ledger) -> None:
        self._store = store
        self._ledger = ledger

    def all(self) -> list[Membership]:
        return self._store.all("federation/", Membership)

    def get(self, federation_id: str) -> Membership:
        membership = self._store.find(f"federation/{federation_id}", Membership)
        if membership is None:
            raise CohortiumError("This site has left that federation.")
        return membership

    def forget(self, federation_id: str) -> None:
        self._store.delete(f"federation/{federation_id}")

    def settings(self) -> Settings:
        return self._store.find("settings", Settings) or Settings()

    def route(self, to: Federation | Invitation) -> Route:
        return Route(to.host, to.port, self.settings().proxy)

    async def enrol(self, invitation: Invitation) -> Federation:
        earlier = self._store.find(f"federation/{invitation.fingerprint}", Membership)
        if earlier and earlier.federation.site != invitation.site:
            raise CohortiumError(
                f"This workstation is already in {earlier.federation.name} as "
                f"{earlier.federation.site}, and the invitation is for {invitation.site}."
            )
        # Kept until the certificate is, so that a lost answer doesn't waste the invitation.
        pending = f"enrolling/{invitation.fingerprint}"
        token, key = self._store.find(pending, tuple[str, bytes]) or ("", b"")
        if token != invitation.token:
            key = tls.new_key()
            self._store.put(pending, (invitation.token, key))
        request = x509.CertificateSigningRequestBuilder(x509.Name([]))
        signed = request.sign(tls.load_key(key), hashes.SHA256())
        context = tls.pinned_context(invitation.authority, server=False)
        async with (
            open_link(self.route(invitation), context, ENROL_PATH) as link,
            asyncio.timeout(ANSWER_SECONDS),
        ):
            der = signed.public_bytes(serialization.Encoding.DER)
            await link.request(Enrol(invitation.token, der))
            certificate = (await link.expect(Enrolled)).certificate
        federation = Federation(
            id=invitation.fingerprint,
            name=invitation.federation,
            site=invitation.site,
            host=invitation.host,
            port=invitation.port,
            certificate_expires=invitation.expires,
        )
        membership = Membership(
            federation=federation, authority=invitation.authority, key=key, certificate=certificate
        )
        with self._store.transaction():
            self._store.delete(pending)
            return self._keep(membership, "enrolled").federation

    @asynccontextmanager
    async def connect(self, federation_id: str) -> AsyncIterator[tuple[Link, Welcome]]:
        membership = self.get(federation_id)
        if _expiry(membership) < datetime.now(UTC):
            raise CohortiumError(
                f"This site's certificate for {membership.federation.name} has expired. "
                "Ask the consortium lead for a new invitation."
            )
        context = tls.pinned_context(membership.authority, server=False)
        tls.present(context, membership.key, membership.certificate)
        async with open_link(self.route(membership.federation), context, SITE_PATH) as link:
            welcome = await asyncio.wait_for(link.expect(Welcome), ANSWER_SECONDS)
            self._ledger.compare_releases(federation_id, welcome.releases_seen)
            if renewed := welcome.renewed_certificate:
                self._keep(replace(membership, certificate=renewed), "certificate renewed")
            yield link, welcome

    def _keep(self, membership: Membership, event: str) -> Membership:
        federation = replace(membership.federation, certificate_expires=_expiry(membership))
        membership = replace(membership, federation=federation)
        with self._store.transaction():
            self._store.put(f"federation/{federation.id}", membership)
            self._ledger.log(event, {"federation": federation.id, "site": federation.site})
        return membership


def _expiry(membership: Membership) -> datetime:
    """Also proves that the certificate is this federation's, for this site and its key."""
    site = membership.federation.site
    certificate = issued_certificate(membership.certificate, membership.authority, site)
    if certificate.public_key() != tls.load_key(membership.key).public_key():
        raise ProtocolError("The coordinator issued a certificate for another key.")
    return certificate.not_valid_after_utc
