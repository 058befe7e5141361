"""An invitation, and joining the federation that sent it."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from coordinator.contract.invitation import INVITATION_SUFFIX, Invitation
from siteapp.federation.records import Federation
from siteapp.gui.doctor import run_doctor
from siteapp.gui.session import Session
from siteapp.gui.text import grouped, tr
from siteapp.gui.widgets.basics import Button, Card, Label, facts
from siteapp.gui.widgets.dialogs import choose_file
from siteapp.gui.widgets.layouts import add, column, refill
from siteapp.gui.widgets.page import Page
from siteapp.gui.worker import tasks
from siteapp.gui.worker.protocol import Failure


def choose_invitation(parent: QWidget, session: Session) -> None:
    # A real invitation works once, and the demo would throw its key away.
    if not session.is_demo:
        kinds = tr("Invitations (*{})").format(INVITATION_SUFFIX)
        choose_file(parent, tr("Open an invitation"), kinds, session.go.invitation.emit)
    elif session.demo and not session.federations:
        session.go.invitation.emit(session.demo.invitation)


class InvitationPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(
            tr("Invitation"),
            tr("Joining a federation lets you see its studies. It sends nothing about patients."),
        )
        self._session = session
        self._invitation: Invitation | None = None
        self._details = column()
        add(self.body, self._details, None)
        self._join = Button(tr("Join the federation"), self._begin, "primary")
        self.set_footer(Button(tr("Not now"), self._leave), None, self._join)

    def read(self, path: Path) -> None:
        self._invitation = None
        self._join.setEnabled(False)
        self.banner.hide()
        refill(self._details)
        job = self._session.worker.call(tasks.site.invitation, path)
        job.then(self._display).on_failure(self.fail)

    def _display(self, invitation: Invitation) -> None:
        self._invitation = invitation
        lines: list[tuple[str, str | QWidget]] = [
            (tr("Your site"), invitation.site),
            (tr("Coordinator"), tr("{}, port {}").format(invitation.host, invitation.port)),
            (tr("Use it by"), f"{invitation.expires.astimezone():%Y-%m-%d %H:%M}"),
            (tr("Fingerprint"), Label(grouped(invitation.fingerprint), "code")),
        ]
        advice = tr(
            "If you did not expect this invitation, ask your consortium lead to read out the "
            "fingerprint. Cohortium will talk to no coordinator that lacks it."
        )
        refill(self._details, Card(invitation.federation, facts(lines), Label(advice, "muted")))
        self._join.setEnabled(True)

    def _begin(self) -> None:
        self._session.with_site(self._enrol)

    def _enrol(self) -> None:
        if self._invitation is not None and self._join.isEnabled():
            self._join.setEnabled(False)
            self.banner.say("note", tr("Connecting to the coordinator…"))
            job = self._session.worker.start(tasks.site.enrol, self._invitation)
            job.then(self._look_around).on_failure(self._refused)

    def _refused(self, failure: Failure) -> None:
        self._join.setEnabled(True)
        settings = (tr("Proxy settings"), lambda: self._session.go.page.emit("settings"))
        self.banner.say("error", failure.message, (tr("Test the connection"), self._test), settings)

    def _test(self) -> None:
        if self._invitation is not None:
            run_doctor(self, self._session, self._invitation)

    def _look_around(self, federation: Federation) -> None:
        def move_on() -> None:
            offers = self._session.offers.get(federation.id, [])
            if len(offers) == 1:
                self._session.go.study.emit(offers[0].account_id)
            else:
                self._leave()

        self._session.fetch_offers(federation, move_on)

    def _leave(self) -> None:
        self._session.go.page.emit("home")
