"""The way to every part of the app, and the budget that is left."""

from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFrame

from siteapp.gui.session import Session
from siteapp.gui.text import epsilon_text, tr
from siteapp.gui.theme import icon
from siteapp.gui.widgets.basics import Button, Label
from siteapp.gui.widgets.layouts import column, row


class Sidebar(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        places = {
            "home": (tr("Home"), "Ctrl+1"),
            "score": (tr("Score patients"), "Ctrl+2"),
            "ledger": (tr("Ledger"), "Ctrl+3"),
            "audit": (tr("Audit log"), "Ctrl+4"),
            "settings": (tr("Settings"), "Ctrl+5"),
            "help": (tr("Help"), "F1"),
        }
        self._buttons: dict[str, Button] = {}
        self._marked = "home"
        for name, (title, keys) in places.items():
            button = self._buttons[name] = Button(f"  {title}", partial(self._go, name))
            button.setIcon(icon(name))
            button.setIconSize(QSize(19, 19))
            button.setShortcut(QKeySequence(keys))
            button.setCheckable(True)
        logo = Label(wrap=False)
        logo.setPixmap(icon("cohortium").pixmap(QSize(28, 28), self.devicePixelRatio()))
        brand = row(logo, Label("Cohortium", "heading", wrap=False), None, spacing=10)
        brand.setContentsMargins(8, 8, 0, 18)
        self._room = Label()
        self._room.setContentsMargins(12, 0, 0, 4)
        layout = column(brand, *self._buttons.values(), None, self._room, spacing=3)
        layout.setContentsMargins(10, 12, 10, 12)
        self.setLayout(layout)
        self.setFixedWidth(200)
        session.changed.connect(self._refresh)
        self._refresh()

    def mark(self, name: str) -> None:
        self._marked = name if name in self._buttons else "home"
        for each, button in self._buttons.items():
            button.setChecked(each == self._marked)

    def _go(self, name: str) -> None:
        # The page may not open, if the site stays locked.
        self.mark(self._marked)
        self._session.go.page.emit(name)

    def _refresh(self) -> None:
        # Looking around must not make a site: a backup can be restored only where there is none.
        has_site = self._session.state in ("open", "locked")
        for name, button in self._buttons.items():
            button.setEnabled(has_site or name in ("home", "help"))
        if overview := self._session.overview:
            left, cap = map(epsilon_text, (overview.ledger.epsilon_left, overview.ledger.cap))
            self._room.setText(tr("Budget left\nε = {} of {}").format(left, cap))
