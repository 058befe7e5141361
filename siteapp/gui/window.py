"""The main window: the sidebar, the notices and whichever page is open."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QGuiApplication,
    QKeySequence,
    QPaintEvent,
    QShortcut,
)
from PySide6.QtWidgets import QStackedWidget, QWidget

from coordinator.contract.invitation import INVITATION_SUFFIX
from coordinator.contract.study import Study
from siteapp.gui.flows import ScoringFlow, StudyFlow, TuningFlow
from siteapp.gui.notices import Notices
from siteapp.gui.pages.audit import AuditPage
from siteapp.gui.pages.help import HelpPage
from siteapp.gui.pages.home import HomePage
from siteapp.gui.pages.invitation import InvitationPage, choose_invitation
from siteapp.gui.pages.ledger import LedgerPage
from siteapp.gui.pages.settings import SettingsPage
from siteapp.gui.pages.welcome import WelcomePage
from siteapp.gui.preferences import chosen_theme
from siteapp.gui.session import Session
from siteapp.gui.sidebar import Sidebar
from siteapp.gui.text import tr, trn
from siteapp.gui.theme import apply_theme
from siteapp.gui.widgets.dialogs import ask_passphrase, confirm
from siteapp.gui.widgets.layouts import column, row
from siteapp.gui.widgets.page import Flow, Page
from siteapp.gui.worker.protocol import Failure
from siteapp.gui.worker.records import KeptModel

_PAGES: dict[str, Callable[[Session], Page | Flow]] = {
    "welcome": WelcomePage,
    "home": HomePage,
    "invitation": InvitationPage,
    "score": ScoringFlow,
    "ledger": LedgerPage,
    "audit": AuditPage,
    "settings": SettingsPage,
    "help": HelpPage,
}


class MainWindow(QWidget):
    """With no home, it is the demo."""

    def __init__(self, home: Path | None, invitation: Path | None = None) -> None:
        super().__init__()
        self.session = session = Session(self, home)
        self.demo_window: MainWindow | None = None
        self._follow_theme()
        self._views: dict[str, Page | Flow] = {}
        self._shown = ""
        self._painted = self._may_close = False
        self._stack, self._sidebar = QStackedWidget(), Sidebar(session)
        self.notices = Notices(session)
        beside = column(self.notices, (self._stack, 1), spacing=0)
        self.setLayout(row(self._sidebar, (beside, 1), spacing=0))
        self.setWindowTitle(tr("Cohortium demo (synthetic)") if session.is_demo else "Cohortium")
        self.setAcceptDrops(True)
        self.setMinimumSize(960, 560)
        room = self.screen().availableSize()
        self.resize(min(1280, room.width() - 20), min(800, room.height() - 50))

        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_theme)
        QShortcut(QKeySequence.StandardKey.Open, self).activated.connect(
            lambda: choose_invitation(self, session)
        )
        session.go.page.connect(self.open_page)
        session.go.study.connect(self._open_study)
        session.go.invitation.connect(self._open_invitation)
        session.go.score.connect(self._score_with)
        session.go.tune.connect(self._tune)
        session.go.demo.connect(self._open_demo)
        session.changed.connect(self._leave_welcome)
        session.passphrase_needed.connect(self._ask_passphrase)
        session.start()
        self.open_page("home")
        if invitation:
            self._open_invitation(invitation)

    @property
    def view(self) -> Page | Flow:
        return self._views[self._shown]

    @property
    def page(self) -> Page:
        return self.view.page if isinstance(self.view, Flow) else self.view

    def open_page(self, name: str) -> None:
        if name == "home" and not self.session.is_set_up:
            name = "welcome"
        if name in ("welcome", "help", "invitation"):
            self._show(name, _PAGES[name])
        else:
            self.session.with_site(lambda: self._show(name, _PAGES[name]))

    def summon(self, invitation: Path | None) -> None:
        if self.isMinimized():
            self.showNormal()
        self.show()
        self.raise_()
        self.activateWindow()
        if invitation:
            self._open_invitation(invitation)

    def shut_down(self) -> None:
        self.hide()
        if self.demo_window:
            self.demo_window.shut_down()
        self.session.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        running = len(self.session.runs.live)
        if self._may_close or not running:
            self.shut_down()
            return
        event.ignore()
        title = trn("A study is running", "Studies are running", running)
        text = tr(
            "While Cohortium is closed this site sends nothing, and the other sites may have to "
            "wait or go on without it. It carries on when you open Cohortium again."
        )
        if self.session.is_demo:
            text = tr("Closing ends the demo and removes all that it made.")
        confirm(self, title, text, tr("Close Cohortium"), self._close_anyway)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._painted:
            self._painted = True
            QTimer.singleShot(0, _load_plotting)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()) and not self.session.is_demo:
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths[0].suffix.lower() == INVITATION_SUFFIX:
            self._open_invitation(paths[0])
        elif not self.page.take_files(paths):
            hint = tr("That is not an invitation. To add data, open a study and go to Files.")
            self.session.worker.failed.emit(Failure(hint))

    def _show(self, name: str, make: Callable[[Session], Page | Flow]) -> None:
        if name not in self._views:
            self._views[name] = make(self.session)
            self._stack.addWidget(self._views[name])
        self._shown = name
        self._stack.setCurrentWidget(self.view)
        self._sidebar.mark(name)
        self.page.scroller.setFocus()

    def _open_study(self, account_id: str) -> None:
        self._show(account_id, lambda session: StudyFlow(session, account_id))

    def _open_invitation(self, path: Path) -> None:
        self.open_page("invitation")
        assert isinstance(self.view, InvitationPage)
        self.view.read(path)

    def _score_with(self, model: KeptModel) -> None:
        self.open_page("score")
        assert isinstance(self.view, ScoringFlow)
        self.view.scoring.use(model)

    def _tune(self, account_id: str, study: Study) -> None:
        self._show(f"tune {account_id}", lambda session: TuningFlow(session, account_id, study))

    def _open_demo(self) -> None:
        if not (self.demo_window and self.demo_window.isVisible()):
            self.demo_window = MainWindow(None)
        self.demo_window.summon(None)

    def _leave_welcome(self) -> None:
        if self._shown == "welcome" and self.session.is_set_up:
            self.open_page("home")

    def _ask_passphrase(self, failure: Failure, retry: Callable[[], object]) -> None:
        def use(passphrase: str) -> None:
            self.session.passphrase = passphrase
            retry()

        new = failure.kind == "new-passphrase"
        title, text = tr("Unlock this site"), failure.message
        if new:
            title = tr("Choose a passphrase")
            text += " " + tr("You will type it each time Cohortium starts. Nobody can reset it.")
        ask_passphrase(self, title, text, use, new=new)

    def _follow_theme(self) -> None:
        apply_theme(chosen_theme(self.session.home))

    def _close_anyway(self) -> None:
        self._may_close = True
        self.close()


def _load_plotting() -> None:
    """It is slow to load, so that is done once the window is up, while the worker starts."""
    from siteapp.gui.widgets.plot import collect_garbage_on_this_thread

    collect_garbage_on_this_thread()
