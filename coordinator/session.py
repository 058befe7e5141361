"""One enrolled site's connection: its request, and then its part in a study."""

import asyncio
import hashlib
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from coordinator.contract import upload
from coordinator.contract.channel import CHUNK_BYTES, Channel
from coordinator.contract.errors import ProtocolError, RefusedError
from coordinator.contract.identity import verify_member
from coordinator.contract.messages import (
    Done,
    Finished,
    Join,
    ListStudies,
    Roster,
    Round,
    Upload,
    Withdraw,
)
from coordinator.hub import Hub, Room, Seat
from coordinator.registry import Caller

REQUEST_SECONDS = 60


async def serve_site(hub: Hub, channel: Channel, caller: Caller) -> None:
    # The site compares its ledger with the count of releases, so that must be current.
    hub.save()
    async with asyncio.timeout(REQUEST_SECONDS):
        await channel.send(hub.registry.welcome(caller))
        request = await channel.receive()
    if reason := hub.registry.objection(caller.site, caller.key):
        raise RefusedError(reason)
    match request:
        case ListStudies():
            for offer in hub.offers(caller.site):
                await channel.send(offer)
            await channel.send(Done())
        case Withdraw(name):
            hub.withdraw(hub.room(name), caller.site)
            await channel.send(Done())
        case Join():
            await _Attendance(hub, hub.room(request.name), channel, caller).run(request)
        case _:
            raise ProtocolError("The site sent a message out of turn.")


class _Attendance:
    def __init__(self, hub: Hub, room: Room, channel: Channel, caller: Caller) -> None:
        self._hub = hub
        self._room = room
        self._run = room.run
        self._channel = channel
        self._site = caller.site
        self._seat = Seat(caller)
        # One round is out at a time, and only it can be answered: that bounds a site's rate.
        self._asked: Round | None = None

    async def run(self, request: Join) -> None:
        self._join(request)
        tasks = [asyncio.create_task(self._tell()), asyncio.create_task(self._listen())]
        try:
            waits: list[asyncio.Future[Any]] = [*tasks, self._seat.dismissal]
            done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            if self._seat.dismissal.done():
                raise RefusedError(self._seat.dismissal.result())
            done.pop().result()
        finally:
            if self._room.seats.get(self._site) is self._seat:
                del self._room.seats[self._site]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _join(self, request: Join) -> None:
        room, member = self._room, request.member
        if request.digest != room.study_file.digest:
            raise RefusedError("study-changed")
        if member.site != self._site:
            raise ProtocolError("The site declared itself under another name.")
        verify_member(member, self._hub.store.settings.authority, request.digest)
        is_new = self._site not in self._run.state.members
        self._run.join(member)
        if is_new:
            details = {"study": request.name, "site": self._site, "hash": request.digest}
            self._hub.note("site joined", {"epsilon": member.epsilon, **details})
        if earlier := room.seats.get(self._site):
            earlier.dismiss("replaced")
        room.seats[self._site] = self._seat
        self._hub.changed(room)

    async def _tell(self) -> None:
        """Send whatever the site doesn't know yet, so that a slow site holds up no other."""
        room, run, channel = self._room, self._run, self._channel
        told_standing, told_members = None, 0
        while True:
            state = run.state
            if room.unsaved:
                await self._wait_for_news()
            elif state.status == "cancelled":
                raise RefusedError("study-cancelled")
            elif state.status != "open" and told_members != len(state.members):
                told_members = len(state.members)
                await channel.send(Roster(tuple(state.members.values())))
            elif state.status == "finished":
                await channel.send(Finished(state.record(run.study)), run.model.values.data)
                # Closing first could cut off a model that is still on its way.
                await asyncio.Future()
            elif told_standing != room.standing:
                told_standing = room.standing
                await channel.send(told_standing)
            elif state.status == "running" and run.awaits(self._site) and self._asked is None:
                self._asked = state.round
                await channel.send(state.round, run.model.values.data)
            else:
                await self._wait_for_news()

    async def _wait_for_news(self) -> None:
        self._seat.news.clear()
        await self._seat.news.wait()

    async def _listen(self) -> None:
        while True:
            header, asked = await self._channel.expect(Upload), self._asked
            if asked is None or (header.index, header.attempt) != (asked.index, asked.attempt):
                raise ProtocolError("The site answered a round that it was not asked for.")
            size = 4 * upload.upload_words(self._run.model.layout, asked.index)
            digest = hashlib.sha256()
            # An upload joins the sum only when whole; a large one waits on disk till then.
            with tempfile.SpooledTemporaryFile(CHUNK_BYTES, dir=str(self._hub.store.home)) as spool:
                async for chunk in self._channel.chunks(size):
                    digest.update(chunk)
                    spool.write(chunk)
                details = {"study": self._run.study.name, "sha256": digest.hexdigest()}
                self._hub.note_release(
                    self._site,
                    header.release_number,
                    {"round": asked.index, "bytes": size, **details},
                )
                self._accept(asked, spool)

    def _accept(self, asked: Round, spool: IO[bytes]) -> None:
        run = self._run
        self._asked = None
        run.state.away.discard(self._site)
        if run.state.round != asked or not run.awaits(self._site):
            self._seat.news.set()
            return
        if not run.study.participation.masked:
            # Without masks, junk can be pinned on its sender before it spoils the round.
            spool.seek(0)
            if not upload.is_whole(np.frombuffer(spool.read(), "<u4")):
                raise ProtocolError("The site sent an upload that fails its check word.")
        if not run.receive(self._site, _blocks(spool)):
            self._hub.note("round spoiled", {"study": run.study.name, "round": asked.index})
        if run.state.round != asked:
            self._hub.changed(self._room)


def _blocks(spool: IO[bytes]) -> Iterator[upload.Words]:
    spool.seek(0)
    while block := spool.read(CHUNK_BYTES):
        yield np.frombuffer(block, "<u4")
