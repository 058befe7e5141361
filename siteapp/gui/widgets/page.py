"""The frame of every page, and the steps that lead through several."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QStackedWidget, QTabBar, QWidget

from siteapp.gui.bridge import Job
from siteapp.gui.text import tr
from siteapp.gui.widgets.basics import Banner, Button, Label
from siteapp.gui.widgets.layouts import Item, add, column, evenly, group, row
from siteapp.gui.worker.protocol import Failure

_MARGIN = 28


class Page(QWidget):
    """A title, a body that scrolls if it must, and a footer that ends in the next step."""

    went_back = Signal()
    went_on = Signal()

    def __init__(self, title: str, subtitle: str = "") -> None:
        super().__init__()
        self.title, self.subtitle = Label(title, "title"), Label(subtitle, "muted")
        self.banner = Banner()
        self.header = row((column(self.title, self.subtitle, spacing=2), 1))
        self.body = column(self.header, self.banner)
        self.body.setContentsMargins(_MARGIN, 18, _MARGIN, 16)
        content = QWidget()
        content.setLayout(self.body)
        self.scroller = QScrollArea()
        self.scroller.setWidgetResizable(True)
        self.scroller.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.scroller.setWidget(content)
        self._layout = column((self.scroller, 1), spacing=0)
        self.setLayout(self._layout)

    def set_footer(self, *items: Item) -> None:
        footer, layout = QFrame(), row(*items, spacing=10)
        footer.setObjectName("footer")
        layout.setContentsMargins(_MARGIN, 10, _MARGIN, 10)
        footer.setLayout(layout)
        add(self._layout, footer)
        if isinstance(last := items[-1], Button):
            QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(last.click)

    def back_button(self) -> Button:
        button = Button(tr("Back"), self.went_back.emit)
        button.setShortcut(QKeySequence(QKeySequence.StandardKey.Back))
        return button

    def fail(self, failure: Failure) -> None:
        self.banner.say("error", failure.message)
        self.scroller.ensureVisible(0, 0)

    def succeed(self, text: str) -> None:
        self.banner.say("good", text)
        self.scroller.ensureVisible(0, 0)

    def report_saving(self, job: Job[Any], path: Path) -> None:
        job.then(lambda _: self.succeed(tr("Saved {}.").format(path.name))).on_failure(self.fail)

    def refresh(self) -> None:
        """Show the present state. It is called on coming into view, and on changes while in it."""

    def refresh_if_shown(self) -> None:
        if self.isVisible():
            self.refresh()

    def while_shown(self, seconds: float, action: Callable[[], object]) -> None:
        timer = QTimer(self)
        timer.timeout.connect(lambda: self.isVisible() and action())
        timer.start(round(seconds * 1000))

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def take_files(self, paths: list[Path]) -> bool:
        """Whether the page had a use for files that were dropped on the window."""
        return False


class Flow(QWidget):
    """Numbered steps, whose pages are made when they are first needed."""

    def __init__(self, steps: Mapping[str, tuple[str, Callable[[], Page]]]) -> None:
        super().__init__()
        self.step = ""
        self._steps, self._stack = steps, QStackedWidget()
        self._pages: dict[str, Page] = {}
        self._buttons = {name: self._button(name) for name in steps}
        first, *later = self._buttons.values()
        layout = row(first, spacing=5)
        for button in later:
            add(layout, Label("›", "muted", wrap=False), button)
        add(layout, None).setContentsMargins(_MARGIN - 10, 6, _MARGIN, 6)
        stepper = QFrame()
        stepper.setObjectName("stepper")
        stepper.setLayout(layout)
        self.setLayout(column(stepper, (self._stack, 1), spacing=0))

    @property
    def page(self) -> Page:
        return self._pages[self.step]

    def reachable(self) -> Sequence[str]:
        raise NotImplementedError

    def go(self, step: str) -> None:
        if step not in self._pages:
            page = self._pages[step] = self._steps[step][1]()
            page.went_back.connect(lambda: self._move(-1))
            page.went_on.connect(lambda: self._move(1))
            self._stack.addWidget(page)
        self.step = step
        self._stack.setCurrentWidget(self.page)
        self.page.scroller.setFocus()
        self.update_steps()

    def update_steps(self) -> None:
        reachable = self.reachable()
        if self.step and self.step not in reachable:
            self.go(reachable[-1])
        for name, button in self._buttons.items():
            button.setEnabled(name in reachable)
            button.setChecked(name == self.step)

    def _button(self, name: str) -> Button:
        text = f"{list(self._steps).index(name) + 1}  {self._steps[name][0]}"
        button = Button(text, lambda: self.go(name), "step")
        button.setCheckable(True)
        return button

    def _move(self, by: int) -> None:
        reachable = self.reachable()
        if self.step in reachable and 0 <= (to := reachable.index(self.step) + by) < len(reachable):
            self.go(reachable[to])


class Tabs(QWidget):
    """Unlike QTabWidget, it makes each view on demand and is only as tall as the one shown."""

    def __init__(
        self, name: str, views: Mapping[str, Callable[[], QWidget]], replaces: "Tabs | None" = None
    ) -> None:
        """It opens at the place where the one that it replaces was."""
        super().__init__()
        self._makers = list(views.values())
        self._views: dict[int, QWidget] = {}
        self.bar = QTabBar()
        self.bar.setAccessibleName(name)
        self.bar.setDrawBase(False)
        self.bar.setExpanding(False)
        self.bar.setUsesScrollButtons(False)
        self.bar.setElideMode(Qt.TextElideMode.ElideRight)
        for title in views:
            self.bar.addTab(title)
        self._layout = column(self.bar)
        self.setLayout(self._layout)
        self.bar.setCurrentIndex(replaces.bar.currentIndex() if replaces else 0)
        self.bar.currentChanged.connect(self._show)
        self._show(self.bar.currentIndex())

    def _show(self, index: int) -> None:
        for view in self._views.values():
            view.hide()
        if index not in self._views:
            self._views[index] = self._makers[index]()
            add(self._layout, (self._views[index], 1))
        self._views[index].show()


def one_by_one(makers: Sequence[Callable[[], QWidget]]) -> QWidget:
    """Side by side, and each made in its own turn of the event loop, as plots are slow to make."""
    places = [group() for _ in makers]
    whole = group(evenly(*places))

    def make(at: int) -> None:
        layout = places[at].layout()
        assert layout is not None
        layout.addWidget(makers[at]())
        if at + 1 < len(makers):
            QTimer.singleShot(1, whole, lambda: make(at + 1))

    QTimer.singleShot(1, whole, lambda: make(0))
    return whole


def batches(makers: Sequence[Callable[[], QWidget]], size: int = 10) -> QWidget:
    """A list that is built a few rows at a time, so that thousands can't stall the window."""
    rows = column(spacing=8)

    def extend() -> None:
        add(rows, *(make() for make in makers[rows.count() : rows.count() + size]))
        more.setText(tr("Show more ({:,} left)").format(len(makers) - rows.count()))
        more.setVisible(rows.count() < len(makers))

    more = Button("", extend, "link")
    listing = group(rows, row(more, None), spacing=6)
    extend()
    return listing
