"""The running studies: keeps them on disk, minds their deadlines and wakes their sites."""

import asyncio
import logging
import time
from dataclasses import dataclass, field

import msgspec

from coordinator import studies
from coordinator.contract.audit import Details
from coordinator.contract.errors import CohortiumError, Reason, StorageError
from coordinator.contract.layout import Model
from coordinator.contract.messages import Offer, Round, Standing, Status
from coordinator.contract.study import StudyFile
from coordinator.registry import Caller, Registry
from coordinator.rounds.run import Run
from coordinator.store import Store

logger = logging.getLogger(__name__)
_STUDY_ACTIONS = {
    "start": Run.start,
    "pause": Run.pause,
    "resume": Run.resume,
    "cancel": Run.cancel,
}


class Seat:
    """One site's live connection to one study."""

    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.news = asyncio.Event()
        self.dismissal: asyncio.Future[Reason] = asyncio.get_running_loop().create_future()

    def dismiss(self, reason: Reason) -> None:
        if not self.dismissal.done():
            self.dismissal.set_result(reason)


@dataclass
class Room:
    """A study in memory. Sites hear of a change only once it is saved."""

    study_file: StudyFile
    run: Run
    saved_model: Model
    standing: Standing
    unsaved: bool = False
    seats: dict[str, Seat] = field(default_factory=dict)
    # The deadline runs from when this round and status began.
    timed: tuple[Round, Status] | None = None
    deadline_from: float = field(default_factory=time.monotonic)

    def wake_sites(self) -> None:
        for seat in self.seats.values():
            seat.news.set()


class Hub:
    """Only the holder of the store's daemon lock may use one."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.registry = Registry(store)
        self.healthy = True
        self._rooms: dict[str, Room] = {}
        self._unsaved_events: list[tuple[str, Details]] = []
        self._unsaved_releases: dict[str, int] = {}
        self._shown: object = None

    def room(self, name: str) -> Room:
        if name not in self._rooms:
            study_file, run = studies.load_run(self.store, name)
            self._rooms[name] = Room(study_file, run, run.model, run.standing())
        return self._rooms[name]

    def offers(self, site: str) -> list[Offer]:
        offers = []
        for name, state in studies.load_states(self.store).items():
            if not state.ended:
                room = self.room(name)
                if site in state.active or room.run.admits(site):
                    offers.append(Offer(room.study_file.text, state.status, state.active))
        return offers

    def note(self, event: str, details: Details) -> None:
        """Log an event with the next save."""
        self._unsaved_events.append((event, details))
        level = logging.DEBUG if event == "release received" else logging.INFO
        logger.log(level, event, extra={"details": details})

    def note_release(self, site: str, number: int, details: Details) -> None:
        self._unsaved_releases[site] = max(number, self._unsaved_releases.get(site, 0))
        self.note("release received", {"site": site, "release": number, **details})

    def changed(self, room: Room) -> None:
        state = room.run.state
        if room.timed != (state.round, state.status):
            room.timed, room.deadline_from = (state.round, state.status), time.monotonic()
        if state.status != room.standing.status:
            self.note(f"study {state.status}", {"study": room.run.study.name})
        if state.status != room.standing.status or state.active != room.standing.sites:
            room.standing = room.run.standing()
        room.unsaved = True
        self.save()

    def withdraw(self, room: Room, site: str) -> None:
        if site in room.run.state.active and not room.run.state.ended:
            room.run.withdraw(site)
            self.note("site withdrew", {"study": room.run.study.name, "site": site})
            self.changed(room)
            if seat := room.seats.get(site):
                seat.dismiss("study-closed")

    def save(self) -> None:
        """If the disk is full, studies stand still and the next tick tries again."""
        rooms = [room for room in self._rooms.values() if room.unsaved]
        if not (rooms or self._unsaved_events):
            return
        try:
            with self.store.transaction():
                for room in rooms:
                    changed = room.run.model is not room.saved_model
                    studies.save_run(self.store, room.run, with_arrays=changed)
                self.store.log_all(self._unsaved_events)
                for site, number in self._unsaved_releases.items():
                    self.store.query(
                        "UPDATE sites SET releases_seen = max(releases_seen, ?) WHERE name = ?",
                        number,
                        site,
                    )
        except StorageError as error:
            self._report(error)
            return
        self.healthy, self._unsaved_events, self._unsaved_releases = True, [], {}
        for room in rooms:
            room.unsaved, room.saved_model = False, room.run.model
            room.wake_sites()

    def tick(self) -> None:
        try:
            self._obey_commands()
            for name, room in list(self._rooms.items()):
                self._mind_deadline(room)
                if (standing := room.run.standing()) != room.standing:
                    room.standing = standing
                    room.wake_sites()
                if room.run.state.ended and not (room.seats or room.unsaved):
                    del self._rooms[name]
            self.save()
            self._show_presence()
        except StorageError as error:
            self._report(error)

    def _report(self, error: StorageError) -> None:
        if self.healthy:
            logger.error(str(error))
        self.healthy = False

    def _mind_deadline(self, room: Room) -> None:
        run = room.run
        if time.monotonic() - room.deadline_from > run.study.participation.deadline_seconds:
            before, silent = run.state.round, run.standing().waiting_for
            run.miss_deadline()
            if run.state.round != before:
                details = {"study": run.study.name, "silent": ", ".join(silent)}
                self.note("deadline missed", {"round": before.index, **details})
                self.changed(room)

    def _obey_commands(self) -> None:
        commands = self.store.query("SELECT id, action, subject FROM commands WHERE result IS NULL")
        for command, action, subject in commands:
            result = ""
            try:
                self._obey(action, subject)
            except CohortiumError as error:
                result = str(error)
            self.store.query("UPDATE commands SET result = ? WHERE id = ?", result, command)

    def _obey(self, action: str, subject: str) -> None:
        if action == "drop":
            name, _, site = subject.partition("/")
            room = self.room(name)
            if site not in room.run.state.active or room.run.state.ended:
                raise CohortiumError(f"{site} is not taking part in {name}.")
            self.withdraw(room, site)
            return
        if action != "revoke":
            room = self.room(subject)
            _STUDY_ACTIONS[action](room.run)
            self.changed(room)
            return
        self.registry.revoke(subject)
        self.dismiss_invalid(subject)
        for name, state in studies.load_states(self.store).items():
            if not state.ended:
                self.withdraw(self.room(name), subject)

    def dismiss_invalid(self, site: str) -> None:
        """Cut the site's connections whose key has been revoked or replaced."""
        for room in self._rooms.values():
            seat = room.seats.get(site)
            if seat and (reason := self.registry.objection(site, seat.caller.key)):
                seat.dismiss(reason)

    def _show_presence(self) -> None:
        """Let `status`, in another process, see who is connected and who is awaited."""
        connected = sorted({site for room in self._rooms.values() for site in room.seats})
        waiting = {name: room.standing.waiting_for for name, room in self._rooms.items()}
        if (connected, waiting) == self._shown:
            return
        with self.store.transaction():
            self.store.query(
                "UPDATE sites SET connected = name IN (SELECT value FROM json_each(?))",
                msgspec.json.encode(connected).decode(),
            )
            for name, sites in waiting.items():
                encoded = msgspec.json.encode(sites)
                self.store.query("UPDATE runs SET waiting_for = ? WHERE name = ?", encoded, name)
        self._shown = (connected, waiting)
