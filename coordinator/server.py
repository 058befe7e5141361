"""The daemon: one TLS port, for enrolment and for enrolled sites."""

import asyncio
import logging
import signal
import time
from contextlib import AsyncExitStack, suppress
from http import HTTPStatus

from filelock import Timeout
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from coordinator import limits, monitor
from coordinator.contract import channel as wire
from coordinator.contract import tls
from coordinator.contract.errors import (
    CohortiumError,
    ProtocolError,
    Reason,
    RefusedError,
    StorageError,
)
from coordinator.contract.messages import PROTOCOL, Enrol, Enrolled, Refusal
from coordinator.hub import Hub
from coordinator.registry import Caller
from coordinator.session import serve_site
from coordinator.store import Store

logger = logging.getLogger(__name__)
TICK_SECONDS = 0.1
_SERVER_CERTIFICATE_SECONDS = 7 * 24 * 3600


def run(store: Store, bind: str | None, monitor_port: int | None) -> None:
    """Serve until interrupted or terminated."""
    try:
        store.daemon_lock.acquire(timeout=3)
    except Timeout:
        raise CohortiumError("This coordinator is already serving.") from None
    # Windows' default loop would go around the listener's limits.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        stop, loop = asyncio.Event(), runner.get_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        runner.run(Server(store).serve(bind, monitor_port, stop))


class Server:
    def __init__(self, store: Store) -> None:
        self._settings = store.settings
        self._hub = Hub(store)
        self._failed_enrolments = limits.PerMinute(limits.FAILED_ENROLMENTS_PER_ADDRESS_PER_MINUTE)

    async def serve(self, bind: str | None, monitor_port: int | None, stop: asyncio.Event) -> None:
        hub, host, port = self._hub, self._settings.host, self._settings.port
        if bind is None:
            bind = host if tls.is_loopback(host) else ""
        context = tls.pinned_context(self._settings.authority, server=True)
        hub.registry.authority.present_server(context, host)
        presented = time.time()
        async with AsyncExitStack() as stack:
            try:
                server = serve(
                    self._handle,
                    sock=limits.Listener(bind, port),
                    ssl=context,
                    process_request=self._screen,
                    server_header=None,
                    compression=None,
                    open_timeout=limits.HANDSHAKE_SECONDS,
                    close_timeout=2,
                    ping_interval=wire.PING_SECONDS,
                    ping_timeout=wire.PING_TIMEOUT_SECONDS,
                    max_size=wire.CHUNK_BYTES,
                    max_queue=2,
                    backlog=limits.MAX_CONNECTIONS,
                )
                await stack.enter_async_context(server)
                if monitor_port is not None:
                    port = monitor_port
                    await stack.enter_async_context(monitor.serve_monitor(hub, monitor_port))
            except OSError as error:
                raise CohortiumError(f"Can't listen on port {port}: {error.strerror}.") from error
            logger.info("serving", extra={"details": {"host": host, "port": self._settings.port}})
            while not stop.is_set():
                hub.tick()
                if time.time() - presented > _SERVER_CERTIFICATE_SECONDS:
                    with suppress(StorageError):
                        hub.registry.authority.present_server(context, host)
                        presented = time.time()
                await asyncio.sleep(TICK_SECONDS)
        hub.tick()
        logger.info("stopped")

    def _screen(self, connection: ServerConnection, request: Request) -> Response | None:
        if request.headers.get_all(wire.VERSION_HEADER) != [str(PROTOCOL)]:
            text = f"This is a Cohortium coordinator; it speaks protocol {PROTOCOL}.\n"
            response = connection.respond(HTTPStatus.UPGRADE_REQUIRED, text)
            response.headers[wire.VERSION_HEADER] = str(PROTOCOL)
            return response
        if request.path == wire.ENROL_PATH:
            if self._failed_enrolments.exceeded(connection.remote_address[0]):
                return connection.respond(HTTPStatus.TOO_MANY_REQUESTS, "Wait a minute.\n")
            connection.protocol.max_message_size = limits.MAX_ENROLMENT_BYTES
        elif _certificate(connection) is None:
            return connection.respond(HTTPStatus.FORBIDDEN, f"{RefusedError('no-certificate')}\n")
        return None

    async def _handle(self, connection: ServerConnection) -> None:
        channel, address = wire.Channel(connection), connection.remote_address[0]
        who = {"address": address}
        reason: Reason
        try:
            if connection.request and connection.request.path == wire.ENROL_PATH:
                await self._enrol(channel, address)
            else:
                caller = Caller.of(_certificate(connection))
                who["site"] = caller.site
                await serve_site(self._hub, channel, caller)
            return
        except (ConnectionClosed, TimeoutError):
            return
        except (StorageError, OSError) as error:
            # The site reconnects and sends the same again.
            logger.error(str(error))
            return
        except RefusedError as error:
            reason, units = error.reason, error.units
        except ProtocolError as error:
            reason, units, who["problem"] = "bad-message", {}, str(error)
        logger.warning("refused", extra={"details": {"reason": reason, **who}})
        with suppress(ConnectionClosed, TimeoutError):
            await asyncio.wait_for(channel.send(Refusal(reason, units)), 2)

    async def _enrol(self, channel: wire.Channel, address: str) -> None:
        try:
            request = await asyncio.wait_for(channel.expect(Enrol), limits.HANDSHAKE_SECONDS)
            site, certificate = self._hub.registry.enrol(request)
        except CohortiumError:
            self._failed_enrolments.add(address)
            raise
        logger.info("site enrolled", extra={"details": {"site": site, "address": address}})
        self._hub.dismiss_invalid(site)
        await channel.send(Enrolled(certificate))


def _certificate(connection: ServerConnection) -> bytes | None:
    session = connection.transport.get_extra_info("ssl_object")
    return session.getpeercert(binary_form=True) if session else None
