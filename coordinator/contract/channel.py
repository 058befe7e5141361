"""Messages as text frames and arrays as binary chunks, over one websocket."""

from collections.abc import AsyncIterator
from typing import TypeVar

import msgspec
from websockets.asyncio.connection import Connection

from coordinator.contract.errors import ProtocolError, RefusedError
from coordinator.contract.messages import AnyMessage, Refusal, decode_message

CHUNK_BYTES = 1 << 20
# Both sides put their protocol version in this header of the opening handshake.
VERSION_HEADER = "Cohortium-Protocol"
ENROL_PATH = "/enrol"
SITE_PATH = "/site"
PING_SECONDS = 20
# A ping can queue behind a few chunks on a slow link.
PING_TIMEOUT_SECONDS = 120
M = TypeVar("M")


class Channel:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def send(self, message: AnyMessage, payload: bytes | memoryview = b"") -> None:
        await self._connection.send(msgspec.json.encode(message), text=True)
        view = memoryview(payload).cast("B")
        for start in range(0, len(view), CHUNK_BYTES):
            await self._connection.send(view[start : start + CHUNK_BYTES])

    async def receive(self) -> AnyMessage:
        frame = await self._next()
        if isinstance(frame, bytes):
            raise ProtocolError("The other side sent an array of the wrong shape.")
        return frame

    async def expect(self, kind: type[M]) -> M:
        message = await self.receive()
        if not isinstance(message, kind):
            raise ProtocolError("The other side sent a message out of turn.")
        return message

    async def chunks(self, size: int) -> AsyncIterator[bytes]:
        """The payload after a message. Its size comes from the study, never from the sender."""
        for start in range(0, size, CHUNK_BYTES):
            chunk = await self._next()
            if not isinstance(chunk, bytes) or len(chunk) != min(CHUNK_BYTES, size - start):
                raise ProtocolError("The other side sent an array of the wrong shape.")
            yield chunk

    async def payload(self, size: int) -> bytearray:
        received = bytearray(size)
        start = 0
        async for chunk in self.chunks(size):
            received[start : start + len(chunk)] = chunk
            start += len(chunk)
        return received

    async def _next(self) -> AnyMessage | bytes:
        frame = await self._connection.recv()
        if not isinstance(frame, str):
            return frame
        message = decode_message(frame)
        if isinstance(message, Refusal):
            raise RefusedError(message.reason)
        return message
