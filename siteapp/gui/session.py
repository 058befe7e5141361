"""One window's view of one site: what the worker last said, and the ways to change it."""

import copy
import logging
import time
from collections.abc import Callable
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QObject, Signal

from siteapp.federation.records import Federation, StudyOffer
from siteapp.gui.bridge import Worker
from siteapp.gui.runs import Runs
from siteapp.gui.worker import tasks
from siteapp.gui.worker.protocol import Failure
from siteapp.gui.worker.records import Desk, KeptModel, Overview
from siteapp.privacy.summary import StudyLine

if TYPE_CHECKING:
    from siteapp.demo import DemoSite

LOG_FILE = "window.log"
POLL_SECONDS = 15
# A worker that dies twice within this time is restarted only when the officer says so.
_CRASH_SECONDS = 300
_DEMO_CLEANUP_SECONDS = 60
Then = Callable[[], object]


def _nothing() -> None:
    pass


class Routes(QObject):
    """Where a page can send the officer."""

    page = Signal(str)
    study = Signal(str)
    invitation = Signal(Path)
    score = Signal(KeptModel)
    # The account, and its study.
    tune = Signal(str, object)
    demo = Signal()


class Session(QObject):
    """With no home it is the demo, which gets one from the practice federation."""

    changed = Signal()
    opened = Signal()
    # Whether the worker was restarted.
    crashed = Signal(bool)
    # The failure, and what to call once `passphrase` is set.
    passphrase_needed = Signal(Failure, object)

    def __init__(self, parent: QObject, home: Path | None) -> None:
        super().__init__(parent)
        self.home, self.is_demo = home, home is None
        self.demo: DemoSite | None = None
        self.passphrase: str | None = None
        self.state: Literal["starting", "new", "locked", "open"] = "starting"
        self.obstacle = ""
        self.overview: Overview | None = None
        self.desk = Desk()
        self.offers: dict[str, list[StudyOffer]] = {}
        self.unreachable: dict[str, str] = {}
        self.go = Routes(self)
        self.log = logging.Logger("cohortium")
        self.worker, self._demo_host = Worker(self), Worker(self)
        self.runs = Runs(self.worker)
        self._asking: set[str] = set()
        self._last_crash = -float("inf")
        self.runs.ended.connect(lambda _: self.refresh())
        self.worker.faulted.connect(self.log.error)
        self.worker.crashed.connect(self._survive_crash)

    def start(self) -> None:
        self.worker.launch()
        if self.home is None:
            self._demo_host.launch()
            self._demo_host.start(tasks.demo.host).on_news(self._enter_demo).on_failure(self._block)
        else:
            self._open(create=False, then=_nothing)

    def close(self) -> None:
        self.worker.close()
        for handler in self.log.handlers:
            handler.close()
        self._demo_host.close(_DEMO_CLEANUP_SECONDS)

    def with_site(self, then: Then) -> None:
        """Unlock the site first, or make it if there is none."""
        if self.state == "open":
            then()
        else:
            self._open(create=True, then=then)

    def refresh(self, then: Then = _nothing) -> None:
        def keep(overview: Overview) -> None:
            self.overview = overview
            self.offers = {f.id: self.offers.get(f.id, []) for f in self.federations}
            self.changed.emit()
            then()

        self.worker.call(tasks.site.overview).then(keep)

    def fetch_offers(self, federation: Federation, then: Then = _nothing) -> None:
        def keep(offers: list[StudyOffer], problem: str = "") -> None:
            self._asking.discard(federation.id)
            self.offers[federation.id], self.unreachable[federation.id] = offers, problem
            # Connecting can renew a certificate, or show that the ledger is out of date.
            self.refresh(then)

        self._asking.add(federation.id)
        self.worker.start(tasks.site.offers, federation).then(keep).on_failure(
            lambda failure: keep(self.offers.get(federation.id, []), failure.message)
        )

    def fetch_all_offers(self) -> None:
        for federation in self.federations:
            if federation.id not in self._asking:
                self.fetch_offers(federation)

    @property
    def federations(self) -> list[Federation]:
        return self.overview.federations if self.overview else []

    @property
    def studies(self) -> list[StudyLine]:
        return self.overview.ledger.studies if self.overview else []

    def federation_of(self, account_id: str) -> Federation | None:
        """None once the site has left it."""
        return next((each for each in self.federations if account_id.startswith(each.id)), None)

    def file_name(self, name: str) -> str:
        """What the demo saves says so in its name."""
        return f"synthetic-{name.removeprefix('synthetic-')}" if self.is_demo else name

    def line(self, account_id: str) -> StudyLine | None:
        return next((line for line in self.studies if line.id == account_id), None)

    def offer(self, account_id: str) -> StudyOffer | None:
        offers = (offer for listed in self.offers.values() for offer in listed)
        return next((offer for offer in offers if offer.account_id == account_id), None)

    @property
    def is_set_up(self) -> bool:
        return self.state == "open" and bool(self.federations or self.studies)

    def has_joined(self, account_id: str) -> bool:
        """A study that was left before anything was sent can be joined anew."""
        line = self.line(account_id)
        if line is None:
            return False
        return (
            line.state in ("active", "finished")
            or line.epsilon_spent > 0
            or not self.offer(line.id)
        )

    def keep_desk(self) -> None:
        self.worker.call(tasks.site.keep_desk, copy.deepcopy(self.desk))

    def resume(self, account_id: str) -> None:
        self.desk.paused.discard(account_id)
        self.keep_desk()
        self.runs.start(account_id)

    def pause(self, account_id: str) -> None:
        self.runs.stop(account_id)
        self.desk.paused.add(account_id)
        self.keep_desk()

    def _enter_demo(self, site: "DemoSite") -> None:
        self.demo, self.home, self.passphrase = site, site.home, site.passphrase
        self.with_site(lambda: self.go.invitation.emit(site.invitation))

    def _open(self, *, create: bool, then: Then) -> None:
        def enter(found: tuple[Overview, Desk] | None) -> None:
            self.state, self.obstacle = "open" if found else "new", ""
            if found:
                self.overview, self.desk = found
                self._start_log()
                for line in self.studies:
                    if line.state == "active" and line.id not in self.desk.paused:
                        self.runs.start(line.id)
                self.opened.emit()
                self.fetch_all_offers()
            self.changed.emit()
            then()

        def refused(failure: Failure) -> None:
            if failure.kind != "new-passphrase":
                self._block(failure)
            if failure.kind in ("passphrase", "new-passphrase"):
                self.passphrase_needed.emit(failure, lambda: self._open(create=create, then=then))

        if self.home is not None:
            job = self.worker.call(tasks.site.open_site, self.home, self.passphrase, create)
            job.then(enter).on_failure(refused)

    def _block(self, failure: Failure) -> None:
        self.state, self.obstacle = "locked", failure.message
        self.changed.emit()

    def _start_log(self) -> None:
        if self.home and not self.log.handlers:
            file = RotatingFileHandler(self.home / LOG_FILE, "a", 1 << 20, 1, "utf-8", delay=True)
            file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
            self.log.addHandler(file)

    def _survive_crash(self) -> None:
        earlier, self._last_crash = self._last_crash, time.monotonic()
        restart = self._last_crash - earlier > _CRASH_SECONDS
        if restart:
            self.start()
        self.crashed.emit(restart)
