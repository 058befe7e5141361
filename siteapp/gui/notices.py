"""What the officer must know, whichever page is open."""

from datetime import UTC, datetime, timedelta

from PySide6.QtWidgets import QWidget

from siteapp.gui.session import Session
from siteapp.gui.text import tr
from siteapp.gui.widgets.basics import Banner, Label
from siteapp.gui.widgets.layouts import column
from siteapp.gui.worker.protocol import Failure

_EXPIRY_WARNING = timedelta(days=30)


class Notices(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.crash, self.problem, self.ledger, self.expiry = (Banner() for _ in range(4))
        synthetic = Label(tr("Demo: every patient is synthetic, and nothing is kept.")).centred()
        synthetic.setObjectName("synthetic")
        banners = (self.crash, self.problem, self.ledger, self.expiry)
        self.setLayout(column(synthetic, *banners, spacing=1))
        synthetic.setVisible(session.is_demo)
        session.changed.connect(self._refresh)
        session.crashed.connect(self._report_crash)
        session.worker.failed.connect(self._report)

    def _report(self, failure: Failure) -> None:
        if failure.kind != "crash":
            self.problem.say("error", failure.message, (tr("Dismiss"), self.problem.hide))

    def _report_crash(self, restarted: bool) -> None:
        if restarted:
            text = tr(
                "The background worker stopped unexpectedly and was started again. "
                "The ledger is safe, and studies carry on from their last round."
            )
            self.crash.say("warning", text, (tr("Dismiss"), self.crash.hide))
        else:
            text = tr(
                "The background worker has stopped again, so nothing is being sent. The computer "
                "may be short of memory. The ledger is safe."
            )
            self.crash.say("error", text, (tr("Restart the worker"), self._restart))

    def _restart(self) -> None:
        self.crash.hide()
        self._session.start()

    def _refresh(self) -> None:
        overview = self._session.overview
        if overview is None:
            return
        stale = tr("This site's ledger may be out of date, so nothing will be sent.")
        ledger = (tr("Open the ledger"), lambda: self._session.go.page.emit("ledger"))
        self.ledger.say("error", stale if overview.ledger.out_of_date else "", ledger)
        now, warnings = datetime.now(UTC), []
        for federation in overview.federations:
            expires = federation.certificate_expires
            if expires < now:
                text = tr(
                    "This site's certificate for {} expired on {:%Y-%m-%d}. "
                    "Ask the consortium lead for a new invitation."
                )
            elif expires < now + _EXPIRY_WARNING:
                text = tr(
                    "This site's certificate for {} expires on {:%Y-%m-%d}. It renews by itself "
                    "if this site reaches the coordinator before then."
                )
            else:
                continue
            warnings.append(text.format(federation.name, expires))
        self.expiry.say("warning", "\n".join(warnings))
