"""Messages as text frames and arrays as binary chunks, over one websocket."""

from collections.abc import AsyncIterator
from typing import TypeVar

import msgspec
import numpy as np
from websockets.asyncio.connection import Connection

from coordinator.contract.errors import ProtocolError, RefusedError
from coordinator.contract.messages import AnyMessage, Refusal, decode_message

CHUNK_BYTES = 1 << 20
# An array this small shares a binary frame with its message, after a line feed.
ATTACHED_BYTES = 1 << 16
# Both sides put their protocol version in this header of the opening handshake.
VERSION_HEADER = "Cohortium-Protocol"
ENROL_PATH = "/enrol"
SITE_PATH = "/site"
PING_SECONDS = 20
# A ping can queue behind a few chunks on a slow link.
PING_TIMEOUT_SECONDS = 120
_WRONG_SHAPE = "The other side sent an array of the wrong shape."
M = TypeVar("M")


class Channel:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._attached: bytes | None = None

    async def send(self, message: AnyMessage, payload: bytes | memoryview = b"") -> None:
        header, view = msgspec.json.encode(message), memoryview(payload).cast("B")
        if 0 < len(view) <= ATTACHED_BYTES:
            await self._connection.send(b"\n".join([header, view]))
            return
        await self._connection.send(header, text=True)
        for start in range(0, len(view), CHUNK_BYTES):
            await self._connection.send(view[start : start + CHUNK_BYTES])

    async def receive(self) -> AnyMessage:
        if self._attached is not None:
            raise ProtocolError(_WRONG_SHAPE)
        frame = await self._connection.recv()
        if isinstance(frame, bytes):
            frame, _, self._attached = frame.partition(b"\n")
        return _decoded(frame)

    async def expect(self, kind: type[M]) -> M:
        message = await self.receive()
        if not isinstance(message, kind):
            raise ProtocolError("The other side sent a message out of turn.")
        return message

    async def chunks(self, size: int) -> AsyncIterator[bytes]:
        """The array after a message. Its size comes from the study, never from the sender."""
        for start in range(0, size, CHUNK_BYTES):
            chunk = await self._connection.recv() if self._attached is None else self._attached
            self._attached = None
            if isinstance(chunk, str):
                # A refusal may interrupt an array.
                _decoded(chunk)
            if isinstance(chunk, str) or len(chunk) != min(CHUNK_BYTES, size - start):
                raise ProtocolError(_WRONG_SHAPE)
            yield chunk

    async def payload(self, size: int) -> memoryview:
        # Unlike a bytearray, this isn't filled with zeros first.
        received = np.empty(size, np.uint8).data
        start = 0
        async for chunk in self.chunks(size):
            received[start : start + len(chunk)] = chunk
            start += len(chunk)
        return received


def _decoded(frame: str | bytes) -> AnyMessage:
    message = decode_message(frame)
    if isinstance(message, Refusal):
        raise RefusedError(message.reason, message.units)
    return message
