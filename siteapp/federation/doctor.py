"""Tests the way to a coordinator step by step, and says what to tell IT."""

import asyncio
import socket
import ssl
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from cryptography import x509
from websockets.asyncio.client import connect_http_proxy
from websockets.exceptions import InvalidProxyStatus, ProxyError
from websockets.proxy import parse_proxy
from websockets.uri import parse_uri

from coordinator.contract import tls
from coordinator.contract.channel import ENROL_PATH
from coordinator.contract.errors import CohortiumError
from coordinator.contract.invitation import Invitation
from coordinator.contract.messages import PROTOCOL
from siteapp.federation.connection import Route, check_proxy, open_link
from siteapp.federation.membership import Memberships
from siteapp.federation.records import Diagnosis, Federation

_STEP_SECONDS = 10
_CLOCK_TOLERANCE_SECONDS = 300


def diagnose(memberships: Memberships, target: Federation | Invitation) -> list[Diagnosis]:
    """Stops at the first failure. With an invitation, it tests what comes before enrolment."""
    known = memberships.get(target.id) if isinstance(target, Federation) else target
    probe = _Probe(memberships.route(target), known.authority)
    steps: dict[str, Callable[[], Awaitable[str]]] = {
        "name lookup": probe.look_up,
        "connection": probe.connect,
        "proxy": probe.tunnel,
        "TLS": probe.handshake,
        "version": probe.version,
    }
    if isinstance(target, Federation):
        steps |= {"identity": lambda: probe.identity(memberships, target), "clock": probe.clock}
    return asyncio.run(_run(steps, probe.route))


async def _run(steps: dict[str, Callable[[], Awaitable[str]]], route: Route) -> list[Diagnosis]:
    results = []
    for name, step in steps.items():
        try:
            results.append(Diagnosis(name, True, await asyncio.wait_for(step(), _STEP_SECONDS)))
        except CohortiumError as error:
            return [*results, Diagnosis(name, False, str(error))]
        except (OSError, ProxyError):
            return [*results, Diagnosis(name, False, _advice(name, route))]
    return results


def _first_hop(route: Route) -> tuple[str, int]:
    if route.proxy is None:
        return route.host, route.port
    check_proxy(route.proxy)
    proxy = parse_proxy(route.proxy)
    return proxy.host, proxy.port


def _advice(step: str, route: Route) -> str:
    host, port = _first_hop(route)
    return {
        "name lookup": f"This workstation can't look up {host}. Ask IT to check its DNS.",
        "connection": f"Nothing answers at {host}, port {port}. Ask IT to allow outbound TCP "
        "to it, and the consortium lead whether the coordinator is running.",
        "proxy": f"The proxy can't reach {route.address}. Ask IT to allow CONNECT to it.",
        "TLS": f"TLS 1.3 to {route.address} fails. Ask IT to let it through uninspected.",
    }.get(step, f"{route.address} stopped answering. Ask IT to allow websockets to it.")


@dataclass
class _Probe:
    route: Route
    authority: bytes
    clock_error: float = 0.0

    async def look_up(self) -> str:
        host, port = _first_hop(self.route)
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        return f"{host} is {found[0][4][0]}."

    async def connect(self) -> str:
        host, port = _first_hop(self.route)
        (await self._tcp(host, port)).abort()
        return f"{host} answers on port {port}."

    async def tunnel(self) -> str:
        if self.route.proxy is None:
            return "No proxy is used."
        try:
            (await self._transport()).abort()
        except InvalidProxyStatus as error:
            if error.response.status_code in (401, 407):
                raise CohortiumError("The proxy wants a valid user name and password.") from error
            raise
        return f"The proxy connects to {self.route.address}."

    async def handshake(self) -> str:
        try:
            await self._certificate(tls.pinned_context(self.authority, server=False))
        except ssl.SSLCertVerificationError as error:
            raise CohortiumError(await self._who_answers()) from error
        return "TLS 1.3, with the fingerprint in the invitation."

    async def version(self) -> str:
        context = tls.pinned_context(self.authority, server=False)
        async with open_link(self.route, context, ENROL_PATH):
            return f"Both sides speak protocol {PROTOCOL}."

    async def identity(self, memberships: Memberships, target: Federation) -> str:
        async with memberships.connect(target.id) as (_, welcome):
            self.clock_error = time.time() - welcome.time
        expires = memberships.get(target.id).federation.certificate_expires
        return f"Accepted as {target.site}; the certificate runs to {expires:%Y-%m-%d}."

    async def clock(self) -> str:
        if abs(self.clock_error) > _CLOCK_TOLERANCE_SECONDS:
            raise CohortiumError(
                f"This workstation's clock and the coordinator's differ by "
                f"{abs(self.clock_error) / 60:.0f} minutes. Ask IT to synchronise it."
            )
        return "The clocks agree."

    async def _who_answers(self) -> str:
        # Unverified, but only to read the certificate: nothing is sent over it.
        anyone = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
        issuer = x509.load_der_x509_certificate(await self._certificate(anyone)).issuer
        address, name = self.route.address, issuer.rfc4514_string()[:200]
        if issuer == x509.load_der_x509_certificate(self.authority).subject:
            return f"The certificate at {address} is not valid today. Ask IT to check the clock."
        if name.startswith("CN=Cohortium authority"):
            return f"{address} is another federation's coordinator: its fingerprint is wrong."
        return (
            f"A proxy or firewall is intercepting TLS: {address} shows a certificate from "
            f"“{name}”. Ask IT to exempt that address from TLS inspection."
        )

    async def _certificate(self, context: ssl.SSLContext) -> bytes:
        plain = await self._transport()
        try:
            secure = await asyncio.get_running_loop().start_tls(
                plain, asyncio.Protocol(), context, server_hostname=self.route.host
            )
            assert secure is not None
            return bytes(secure.get_extra_info("ssl_object").getpeercert(binary_form=True))
        finally:
            plain.abort()

    async def _transport(self) -> asyncio.Transport:
        if self.route.proxy is None:
            return await self._tcp(self.route.host, self.route.port)
        target = parse_uri(f"wss://{self.route.address}")
        return await connect_http_proxy(parse_proxy(self.route.proxy), target)

    async def _tcp(self, host: str, port: int) -> asyncio.Transport:
        return (await asyncio.get_running_loop().create_connection(asyncio.Protocol, host, port))[0]
