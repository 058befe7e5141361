"""Limits on callers, enforced before any memory is spent on them."""

import socket
import time
from collections import Counter
from typing import Any

# Below the 1,024 open files that a process usually gets.
MAX_CONNECTIONS = 900
MAX_CONNECTIONS_PER_ADDRESS = 300
CONNECTIONS_PER_ADDRESS_PER_MINUTE = 1200
FAILED_ENROLMENTS_PER_ADDRESS_PER_MINUTE = 10
MAX_ENROLMENT_BYTES = 8 << 10
HANDSHAKE_SECONDS = 15


class PerMinute:
    """Counts events by address, and forgets them all each minute."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._counts: Counter[str] = Counter()
        self._since = time.monotonic()

    def add(self, address: str) -> None:
        self._counts[address] += 1

    def exceeded(self, address: str) -> bool:
        if time.monotonic() - self._since > 60:
            self._counts.clear()
            self._since = time.monotonic()
        return self._counts[address] >= self._limit


class Listener(socket.socket):
    """Hangs up on a caller over the limits, before TLS starts."""

    def __init__(self, host: str, port: int) -> None:
        everywhere = host == "" and socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if everywhere or ":" in host else socket.AF_INET
        bound = socket.create_server((host, port), family=family, dualstack_ipv6=everywhere)
        super().__init__(fileno=bound.detach())
        self._open: dict[socket.socket, str] = {}
        self._recent = PerMinute(CONNECTIONS_PER_ADDRESS_PER_MINUTE)

    def accept(self) -> tuple[socket.socket, Any]:
        connection, peer = super().accept()
        address = peer[0]
        self._open = {each: at for each, at in self._open.items() if each.fileno() != -1}
        if (
            len(self._open) >= MAX_CONNECTIONS
            or list(self._open.values()).count(address) >= MAX_CONNECTIONS_PER_ADDRESS
            or self._recent.exceeded(address)
        ):
            connection.close()
            raise ConnectionAbortedError
        self._recent.add(address)
        self._open[connection] = address
        # Small messages would otherwise wait 40 ms for an acknowledgement.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return connection, peer
