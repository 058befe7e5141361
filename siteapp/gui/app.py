"""Starts the desktop app."""

import signal
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from coordinator.contract.home import home_of
from siteapp.gui.instance import claim_site
from siteapp.gui.theme import icon
from siteapp.gui.window import MainWindow
from siteapp.gui.worker.loop import explain


def run_app(invitation: Path | None, *, demo: bool) -> int:
    application = QApplication(["cohortium"])
    application.setApplicationName("Cohortium")
    application.setWindowIcon(icon("cohortium"))
    home = None if demo else home_of("site")
    if home is not None and not claim_site(home, invitation, lambda path: window.summon(path)):
        return 0
    window = MainWindow(home, invitation)
    window.show()

    def report(_: object, error: BaseException, __: TracebackType | None) -> None:
        failure = explain(error)
        window.session.log.error(failure.trace)
        window.session.worker.failed.emit(failure)

    sys.excepthook = report
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: application.exit(1))
    # Python handles signals only while it runs, and Qt's loop is not Python.
    heartbeat = QTimer(application)
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start(250)
    try:
        return application.exec()
    finally:
        window.shut_down()
