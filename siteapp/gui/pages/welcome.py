"""The first start, and a site that is locked or not yet in a federation."""

from pathlib import Path

from siteapp.gui.pages.invitation import choose_invitation
from siteapp.gui.session import Session
from siteapp.gui.text import tr
from siteapp.gui.widgets.basics import Button, Card, Label, Meter
from siteapp.gui.widgets.dialogs import ask_passphrase, choose_file
from siteapp.gui.widgets.layouts import add, evenly, group, row
from siteapp.gui.widgets.page import Page
from siteapp.gui.worker import tasks
from siteapp.gui.worker.protocol import Failure


class WelcomePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(
            tr("Welcome to Cohortium"),
            tr("Train one model with other hospitals. Your patients' files stay on this computer."),
        )
        self._session = session
        self._meter = Meter(tr("Starting"))
        starting = tr("Starting a practice federation on this computer…")
        self._starting = Card(
            "", Label(starting if session.is_demo else tr("Starting…")), self._meter
        )
        invited = Card(
            tr("I have an invitation"),
            Label(
                tr(
                    "Your consortium lead sends it as a file that ends in .cohortium. "
                    "Open it, or drop it on this window."
                )
            ),
            None,
            row(Button(tr("Open an invitation…"), self._invite, "primary"), None),
        )
        practice = Card(
            tr("I want to practise first"),
            Label(
                tr(
                    "Go through a whole study with three practice sites and synthetic patients. "
                    "It all runs on this computer, and nothing is kept."
                )
            ),
            None,
            row(Button(tr("Try the demo"), session.go.demo.emit), None),
        )
        steps = {
            tr("1  You approve"): tr(
                "Read what a study is for and what would leave the site. A study is a description, "
                "never a program."
            ),
            tr("2  Cohortium checks"): tr(
                "Drop in your files as they are. Each problem is explained, with its fix."
            ),
            tr("3  You set the limit"): tr(
                "A privacy budget bounds what anyone can learn about any one patient, over all "
                "studies."
            ),
        }
        outline = (
            group(Label(title, "strong"), Label(text, "muted"), None, spacing=4)
            for title, text in steps.items()
        )
        self._choices = group(
            evenly(invited, practice), Card(tr("How a study goes"), evenly(*outline))
        )
        self._restore = Button(tr("Restore a site from a backup…"), self._choose_backup, "link")
        add(self.body, self._starting, self._choices, row(self._restore, None), None)
        session.changed.connect(self.refresh_if_shown)

    def refresh(self) -> None:
        session = self._session
        self._starting.setVisible(session.state == "starting")
        self._meter.fill(None if session.state == "starting" else 0)
        self._choices.setVisible(session.state in ("new", "open") and not session.is_demo)
        self._restore.setVisible(session.state in ("new", "locked") and not session.is_demo)
        if session.state == "open" and session.is_demo:
            again = (tr("Open the invitation"), self._invite)
            self.banner.say("note", tr("The practice federation has invited you."), again)
        else:
            self.banner.say("warning", session.obstacle, (tr("Open the site"), session.start))

    def _invite(self) -> None:
        choose_invitation(self, self._session)

    def _choose_backup(self) -> None:
        def unlock(path: Path) -> None:
            text = tr(
                "Type the passphrase of {}. Afterwards, stop using the old workstation: two "
                "copies of a ledger can't see each other."
            ).format(path.name)
            ask_passphrase(self, title, text, lambda secret: self._run(path, secret), new=False)

        title = tr("Restore from a backup")
        choose_file(self, title, tr("Backups (*.backup)"), unlock)

    def _run(self, path: Path, secret: str) -> None:
        def refused(failure: Failure) -> None:
            if failure.kind == "new-passphrase":
                session.passphrase_needed.emit(failure, lambda: self._run(path, secret))
            else:
                self.fail(failure)

        session = self._session
        assert session.home is not None
        job = session.worker.call(
            tasks.site.restore, session.home, path, secret, session.passphrase
        )
        job.then(lambda _: session.start()).on_failure(refused)
