"""Uses the window as an officer does: by what is written on it, with the mouse and the keys."""

import psutil
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QFileDialog,
    QLabel,
    QLineEdit,
    QScrollArea,
    QTabBar,
    QWidget,
)

from siteapp.gui.window import MainWindow
from tests.support import PASSPHRASE, PATIENCE

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Officer:
    def __init__(self, qtbot, home, invitation=None):
        self.qtbot = qtbot
        self.clicks = 0
        self.window = MainWindow(home, invitation)
        self.window.resize(1366, 700)
        self.window.show()
        self.session = self.window.session

    def close(self):
        for dialog in self.window.findChildren(QDialog):
            dialog.close()
        self.window.shut_down()

    @property
    def page(self):
        return self.window.page

    @property
    def front(self):
        """A dialog is in the way of everything else."""
        dialogs = [each for each in self.window.findChildren(QDialog) if each.isVisible()]
        return dialogs[-1] if dialogs else self.window

    @property
    def text(self):
        return "\n".join(label.text() for label in self.visible(QLabel))

    def visible(self, kind):
        QApplication.sendPostedEvents()
        return [widget for widget in self.front.findChildren(kind) if widget.isVisible()]

    def wait(self, condition, what="the condition"):
        try:
            self.qtbot.waitUntil(
                lambda: bool(condition()),
                timeout=PATIENCE * 1000,
            )
        except self.qtbot.TimeoutError:
            raise AssertionError(f"Gave up on {what}. The window says:\n{self.text}") from None
        return condition()

    def sees(self, text):
        self.wait(lambda: text in self.text, repr(text))

    def buttons(self, text):
        return [
            button
            for button in self.visible(QAbstractButton)
            if button.isEnabled()
            and any(n.strip().startswith(text) for n in (button.text(), button.accessibleName()))
        ]

    def field(self, name):
        def named():
            return [
                w for w in self.visible(QWidget) if name in w.accessibleName() and w.isEnabled()
            ]

        return self.wait(named, f"the field {name!r}")[0]

    def click(self, text):
        self.press(lambda: self.buttons(text), f"the button {text!r}")

    def press(self, find, what, place=lambda widget: QPoint(12, widget.height() // 2)):
        """Clicks on the window itself, so a control that is covered or cut off is missed."""

        def clicked():
            for widget in find()[:1]:
                for area in self.visible(QScrollArea):
                    area.ensureWidgetVisible(widget)
                top = widget.window()
                spot = widget.mapTo(top, place(widget))
                if top.childAt(spot) is widget:
                    self.qtbot.mouseClick(top.windowHandle(), LEFT, PLAIN, spot)
                    done.append(widget)
            return done

        done = []
        self.wait(lambda: done or clicked(), what)
        self.clicks += 1

    def open_tab(self, title):
        def index(bar):
            return next((i for i in range(bar.count()) if bar.tabText(i).startswith(title)), None)

        self.press(
            lambda: [bar for bar in self.visible(QTabBar) if index(bar) is not None],
            f"the tab {title!r}",
            lambda bar: bar.tabRect(index(bar)).center(),
        )

    def pick(self, name, option):
        choice = self.field(name)
        self.press(lambda: [choice], name)
        view = choice.view()
        self.wait(view.isVisible, f"the options of {name!r}")
        at = choice.findText(option, Qt.MatchFlag.MatchContains)
        assert at >= 0, [choice.itemText(each) for each in range(choice.count())]
        view.setCurrentIndex(view.model().index(at, 0))
        self.qtbot.keyClick(view, Qt.Key.Key_Return)

    def type(self, name, text):
        field = self.field(name)
        field.selectAll()
        self.qtbot.keyClicks(field, text)

    def choose(self, path):
        """In the file dialog that is open."""
        self.wait(lambda: isinstance(self.front, QFileDialog), "a file dialog")
        dialog = self.front
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.clicks += 1

    def save(self, button, path):
        # Or else the file dialog would ask before replacing it.
        path.unlink(missing_ok=True)
        self.click(button)
        self.choose(path)
        self.sees(f"Saved {path.name}.")
        return path

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        spot = self.window.rect().center().toPointF()
        for kind in (QDragEnterEvent, QDropEvent):
            event = kind(spot, Qt.DropAction.CopyAction, data, LEFT, PLAIN)
            QApplication.sendEvent(self.window, event)

    def give_passphrase(self, passphrase=PASSPHRASE, *, new=False):
        self.type("Passphrase", passphrase)
        if new:
            self.type("Once more", passphrase)
        self.click("Continue")

    def enrol(self, invitation):
        self.click("Open an invitation")
        self.choose(invitation)
        self.click("Join the federation")
        self.give_passphrase(new=True)
        self.sees("What leaves this site")

    def unlock(self):
        self.give_passphrase()
        self.sees("Studies running")

    def kill_worker(self):
        psutil.Process(self.session.worker.pid).kill()

    def give_files(self, folder):
        self.click("Continue")
        self.click("Choose a folder")
        self.choose(folder)

    def pass_checks(self, then="What it means"):
        self.sees("Ready: ")
        self.press(lambda: self.buttons("Confirm the unit") or self.buttons("Continue"), "going on")
        self.sees(then)

    def join(self, folder):
        """From the study's review to its training."""
        self.give_files(folder)
        self.pass_checks()
        self.click("Join with ε")
        self.sees("Time left")
