"""Questions put to the officer. None of them blocks the event loop."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import QDialog, QDoubleSpinBox, QFileDialog, QLineEdit, QWidget

from siteapp.gui.bridge import Job
from siteapp.gui.text import tr
from siteapp.gui.widgets.basics import Banner, Button, Label, facts
from siteapp.gui.widgets.layouts import Item, column, row
from siteapp.gui.worker.protocol import Failure

MIN_PASSPHRASE = 8
_WIDTH = 520
T = TypeVar("T")


class Dialog(QDialog):
    """`action` gets the dialog, and either accepts it or tells it what is wrong."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        text: str,
        *items: Item,
        confirm: str = "",
        action: Callable[["Dialog"], object] = QDialog.accept,
    ) -> None:
        super().__init__(parent.window())
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.banner = Banner()
        buttons = [Button(tr("Cancel") if confirm else tr("Close"), self.reject)]
        if confirm:
            buttons.append(Button(confirm, lambda: action(self), "primary"))
        buttons[-1].setDefault(True)
        heading = Label(title, "heading")
        layout = column(heading, Label(text), *items, self.banner, None, row(None, *buttons))
        layout.setContentsMargins(24, 20, 24, 18)
        self.setLayout(layout)
        self.setFixedWidth(_WIDTH)
        self.fit()
        self.open()

    def fit(self) -> None:
        self.ensurePolished()
        self.resize(_WIDTH, self.heightForWidth(_WIDTH))

    def complain(self, text: str) -> None:
        self.setEnabled(True)
        self.banner.say("error", text)
        self.fit()

    def fail(self, failure: Failure) -> None:
        self.complain(failure.message)

    def await_job(self, job: Job[T], then: Callable[[T], object]) -> None:
        """Stay open until the job is done, so that a refusal loses nothing that was typed."""

        def finish(value: T) -> None:
            self.accept()
            then(value)

        self.setEnabled(False)
        job.then(finish).on_failure(self.fail)

    def reject(self) -> None:
        if self.isEnabled():
            super().reject()


def confirm(parent: QWidget, title: str, text: str, yes: str, then: Callable[[], object]) -> None:
    Dialog(parent, title, text, confirm=yes).accepted.connect(then)


def secret_field() -> QLineEdit:
    field = QLineEdit()
    field.setEchoMode(QLineEdit.EchoMode.Password)
    return field


def epsilon_field(name: str, value: float, lowest: float, highest: float) -> QDoubleSpinBox:
    field = QDoubleSpinBox()
    field.setAccessibleName(name)
    field.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
    field.setRange(lowest, highest)
    field.setSingleStep(0.1)
    field.setValue(value)
    return field


def ask_passphrase(
    parent: QWidget, title: str, text: str, then: Callable[[str], object], *, new: bool
) -> None:
    first = secret_field()
    again = secret_field() if new else first

    def check(dialog: Dialog) -> None:
        if len(first.text()) < (MIN_PASSPHRASE if new else 1):
            short = tr("Use at least {} characters.").format(MIN_PASSPHRASE)
            dialog.complain(short if new else tr("Type the passphrase."))
        elif first.text() != again.text():
            dialog.complain(tr("The two passphrases differ."))
        else:
            dialog.accept()
            then(first.text())

    fields = facts([(tr("Passphrase"), first), *([(tr("Once more"), again)] if new else [])])
    Dialog(parent, title, text, fields, confirm=tr("Continue"), action=check)
    first.setFocus()


def choose_file(parent: QWidget, title: str, kinds: str, then: Callable[[Path], object]) -> None:
    dialog = _file_dialog(parent, title, QFileDialog.FileMode.ExistingFile, lambda p: then(p[0]))
    dialog.setNameFilters([kinds, tr("All files (*)")])
    dialog.open()


def choose_data(parent: QWidget, then: Callable[[list[Path]], object], *, folder: bool) -> None:
    mode = QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFiles
    _file_dialog(parent, tr("Choose a folder") if folder else tr("Choose files"), mode, then).open()


def choose_target(parent: QWidget, title: str, name: str, then: Callable[[Path], object]) -> None:
    dialog = _file_dialog(parent, title, QFileDialog.FileMode.AnyFile, lambda p: then(p[0]))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDirectory(
        QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    )
    dialog.setNameFilter(f"*{Path(name).suffix}")
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.selectFile(name)
    dialog.open()


def _file_dialog(
    parent: QWidget, title: str, mode: QFileDialog.FileMode, then: Callable[[list[Path]], object]
) -> QFileDialog:
    dialog = QFileDialog(parent.window(), title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(mode)
    dialog.accepted.connect(lambda: then([Path(name) for name in dialog.selectedFiles()]))
    return dialog
