"""The site's one outbound connection, and what its failures mean."""

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus

from websockets import exceptions as ws
from websockets.asyncio.client import ClientConnection, connect
from websockets.datastructures import Headers
from websockets.frames import CloseCode
from websockets.proxy import get_proxy, parse_proxy
from websockets.uri import parse_uri

from coordinator.contract import channel as wire
from coordinator.contract import tls
from coordinator.contract.errors import CohortiumError, ProtocolError, RefusedError
from coordinator.contract.messages import PROTOCOL, Enrol, Join, ListStudies, Upload, Withdraw
from coordinator.contract.study import MAX_STUDY_BYTES
from siteapp.privacy.release import Release

ANSWER_SECONDS = 30
# A study's text, with room for JSON's escapes.
_MAX_MESSAGE_BYTES = 2 * MAX_STUDY_BYTES
# OpenSSL's codes for a certificate that is not yet, or no longer, valid.
_OUT_OF_DATE = (9, 10)
# Failures are put into words below; the library's tracebacks would only alarm.
_quiet = logging.Logger("websockets", logging.CRITICAL)
# When a proxy hangs up, websockets 17 ends its reader twice, and asyncio logs the second time.
logging.getLogger("asyncio").addFilter(
    lambda record: not (record.exc_info and isinstance(record.exc_info[1], EOFError))
)


class UnreachableError(CohortiumError):
    """The network failed. Unlike every other error, this one is worth trying again."""


class UntrustedError(CohortiumError):
    """Whatever answered is not this federation's coordinator."""


class VersionError(CohortiumError):
    pass


@dataclass(frozen=True)
class Route:
    host: str
    port: int
    # As in `Settings.proxy`.
    proxy_setting: str

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def proxy(self) -> str | None:
        if self.proxy_setting:
            return None if self.proxy_setting == "direct" else self.proxy_setting
        return None if tls.is_loopback(self.host) else get_proxy(parse_uri(f"wss://{self.address}"))


def check_proxy(proxy: str) -> None:
    try:
        if parse_proxy(proxy).scheme in ("http", "https"):
            return
    except (ws.InvalidProxy, ValueError):
        pass
    # The address is not repeated, as it may hold a password.
    raise CohortiumError(
        "Give an HTTP proxy, as http://host:port or http://user:password@host:port."
    )


class Link:
    """A connection that sends nothing about patients except what the gate has released."""

    def __init__(self, connection: ClientConnection) -> None:
        self._channel = wire.Channel(connection)
        self.receive = self._channel.receive
        self.expect = self._channel.expect
        self.payload = self._channel.payload

    async def request(self, message: Enrol | ListStudies | Join | Withdraw) -> None:
        await self._channel.send(message)

    async def send_release(self, release: Release) -> None:
        header = Upload(release.round.index, release.round.attempt, release.number)
        await self._channel.send(header, release.payload)


class _ConnectOnlyThere(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        return exc


@asynccontextmanager
async def open_link(route: Route, context: ssl.SSLContext, path: str) -> AsyncIterator[Link]:
    if proxy := route.proxy:
        check_proxy(proxy)
    try:
        async with _ConnectOnlyThere(
            f"wss://{route.address}{path}",
            ssl=context,
            proxy=proxy,
            additional_headers={wire.VERSION_HEADER: str(PROTOCOL)},
            user_agent_header=None,
            compression=None,
            open_timeout=ANSWER_SECONDS,
            close_timeout=1,
            ping_interval=wire.PING_SECONDS,
            ping_timeout=wire.PING_TIMEOUT_SECONDS,
            max_size=_MAX_MESSAGE_BYTES,
            max_queue=4,
            logger=_quiet,
        ) as connection:
            try:
                yield Link(connection)
            except (CohortiumError, asyncio.CancelledError):
                # The reason stays here: the coordinator sees an ordinary goodbye.
                await connection.close()
                raise
    except (OSError, EOFError, ws.WebSocketException) as error:
        raise _explain(error, route) from error


def _explain(error: Exception, route: Route) -> CohortiumError:
    """Put a failure into words, and so decide whether it is tried again."""
    coordinator = f"the coordinator at {route.address}"
    match error:
        case ssl.SSLCertVerificationError() if error.verify_code in _OUT_OF_DATE:
            return UntrustedError(
                f"The certificate of {coordinator} is out of date by this computer's clock. "
                "Check the date on both."
            )
        case ssl.SSLCertVerificationError():
            return UntrustedError(
                f"The server at {route.address} does not have the fingerprint in the invitation, "
                "so nothing was sent. Either it is not this federation's coordinator, or a proxy "
                "is intercepting TLS; ask IT to exempt that address from inspection."
            )
        case ws.InvalidStatus(response=response):
            return _explain_status(response.status_code, response.headers, coordinator)
        case ws.InvalidProxyStatus(response=response) if response.status_code in (401, 403, 407):
            return CohortiumError(
                f"The proxy refused to connect to {route.address} (HTTP {response.status_code}). "
                "Check the proxy's user name and password, or ask IT to allow that address."
            )
        case ws.ConnectionClosed(sent=sent) if sent and sent.code == CloseCode.MESSAGE_TOO_BIG:
            return ProtocolError("The coordinator sent a message that is too large.")
        case ws.ConnectionClosed():
            return UnreachableError(f"The connection to {coordinator} was lost.")
        case socket.gaierror():
            name = "the proxy" if route.proxy else route.host
            return UnreachableError(f"The name of {name} can't be looked up.")
    via = " through the proxy" if route.proxy else ""
    return UnreachableError(
        f"Can't reach {coordinator}{via}. It may be off, or a firewall may be in the way."
    )


def _explain_status(status: int, headers: Headers, coordinator: str) -> CohortiumError:
    if status == HTTPStatus.FORBIDDEN:
        return RefusedError("no-certificate")
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return CohortiumError("Too many enrolments from here have failed. Try again in a minute.")
    if status == HTTPStatus.UPGRADE_REQUIRED:
        theirs = "".join(headers.get_all(wire.VERSION_HEADER))[:6]
        if theirs.isdecimal() and int(theirs) > PROTOCOL:
            return VersionError("The coordinator is newer. Upgrade Cohortium at this site.")
        return VersionError("The coordinator is older. Ask the consortium lead to upgrade it.")
    return UnreachableError(f"Can't talk to {coordinator}: it answered HTTP {status}.")
