"""Choosing the files to read."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QFrame, QWidget

from siteapp.gui.reading import Reading
from siteapp.gui.text import patients_text, tr
from siteapp.gui.theme import icon
from siteapp.gui.widgets.basics import Button, Card, Label, bullets
from siteapp.gui.widgets.dialogs import choose_data
from siteapp.gui.widgets.layouts import add, column, group, refill, row
from siteapp.gui.widgets.page import Page, batches
from siteapp.gui.wording import data_needed


class DropZone(QFrame):
    def __init__(self, heading: str, detail: str, *buttons: Button) -> None:
        super().__init__()
        picture = Label().centred()
        picture.setPixmap(icon("folder").pixmap(QSize(52, 52), self.devicePixelRatio()))
        words = (Label(heading, "heading").centred(), Label(detail, "muted").centred())
        layout = column(None, picture, *words, row(None, *buttons, None), None, spacing=8)
        layout.setContentsMargins(20, 16, 20, 22)
        self.setLayout(layout)


class FilesPage(Page):
    def __init__(self, reading: Reading) -> None:
        super().__init__(
            tr("Your files"), tr("They are only read, here on this computer, and never changed.")
        )
        self._reading = reading
        if demo := reading.session.demo:
            # The demo keeps no lasting ledger, so real patients must stay out of it.
            zone = DropZone(
                tr("A synthetic cohort is ready for you"),
                tr("In a real study, you would drop your own folder here."),
                Button(tr("Use the synthetic cohort"), lambda: self._use([demo.data]), "primary"),
            )
        else:
            folder = partial(choose_data, self, self.take_files, folder=True)
            zone = DropZone(
                tr("Drop a folder or files here"),
                tr("CSV, TSV, Excel, Parquet, VCF or MAF, as they were exported."),
                Button(tr("Choose a folder…"), folder, "primary"),
                Button(tr("Choose files…"), partial(folder, folder=False)),
            )
        self._lists = column()
        add(self.body, zone, self._lists, None)
        self._next = Button(tr("Check the files"), self.went_on.emit, "primary")
        self.set_footer(self.back_button(), None, self._next)

    def refresh(self) -> None:
        reading, cards = self._reading, []
        self._next.setEnabled(bool(reading.paths))
        if reading.paths:
            chosen = batches([partial(self._chosen, path) for path in reading.paths])
            cards.append(Card(tr("Chosen"), chosen))
        if reading.study:
            needed = data_needed(reading.study, with_outcome=reading.need_outcome)
            cards.append(Card(tr("What is needed"), bullets(needed)))
        saved = [
            row(
                (Label(f"{cohort.name}  ·  {patients_text(cohort.patients)}"), 1),
                Button(tr("Use these files"), partial(self._use, cohort.paths), "link"),
            )
            for cohort in reading.session.desk.cohorts
        ]
        if saved:
            cards.append(Card(tr("Saved cohorts"), *saved))
        refill(self._lists, *cards)

    def take_files(self, paths: list[Path]) -> bool:
        self._use([*self._reading.paths, *paths])
        return True

    def _use(self, paths: Sequence[Path | str]) -> None:
        self._reading.set_paths([Path(path) for path in paths])
        self.went_on.emit()

    def _chosen(self, path: Path) -> QWidget:
        def remove() -> None:
            self._reading.set_paths([each for each in self._reading.paths if each != path])
            self.refresh()

        button = Button(tr("Remove"), remove, "link")
        button.setAccessibleName(tr("Remove {}").format(path.name))
        shown = path.name if self._reading.session.is_demo else str(path)
        return group(row((Label(shown), 1), button))
