"""Labels, buttons and cards. Text is always shown as plain text."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QGridLayout,
    QLabel,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from siteapp.gui.widgets.layouts import Item, column, group, refill, row

Level = Literal["", "note", "good", "warning", "error"]
Action = tuple[str, Callable[[], object]]
_METER_STEPS = 1000


class Label(QLabel):
    def __init__(self, text: str = "", role: str = "", *, wrap: bool = True) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrap(wrap)
        if wrap:
            # Or else one long file name would widen the whole page.
            self.setMinimumWidth(40)
        self.setProperty("role", role)
        self.setText(text)

    def centred(self) -> "Label":
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        return self


class Pill(Label):
    def __init__(self, text: str = "", level: Level = "") -> None:
        super().__init__(text, wrap=False)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.setProperty("level", level)

    def display(self, text: str, level: Level) -> None:
        self.setText(text)
        restyle(self, "level", level)


class Button(QPushButton):
    def __init__(self, text: str, action: Callable[[], object], role: str = "") -> None:
        super().__init__(text)
        self.setProperty("role", role)
        self.setAutoDefault(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda: action())


class Choice(QComboBox):
    def __init__(self, name: str, options: Mapping[str, str], value: str | None = None) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(22)
        self.offer(options, value)

    def offer(self, options: Mapping[str, str], value: str | None = None) -> None:
        self._values = list(options)
        self.clear()
        self.addItems(list(options.values()))
        if value is not None:
            self.setCurrentIndex(self._values.index(value) if value in options else -1)

    @property
    def value(self) -> str:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else ""

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling a page must not change the answers on it.
        event.ignore()


class Meter(QProgressBar):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setTextVisible(False)
        self.fill(0)

    def fill(self, fraction: float | None) -> None:
        """None shows that work of unknown length is going on."""
        self.setRange(0, 0 if fraction is None else _METER_STEPS)
        self.setValue(round(min(fraction or 0, 1) * _METER_STEPS))


class Card(QFrame):
    def __init__(self, title: str = "", *items: Item) -> None:
        super().__init__()
        self.body = column(*([Label(title, "heading")] if title else []), *items, spacing=8)
        self.body.setContentsMargins(16, 14, 16, 14)
        self.setLayout(self.body)


class Figure(Card):
    """One number, what it is, and a line about it."""

    def __init__(self, name: str, value: str = "", detail: str = "") -> None:
        self.value, self.detail = Label(value, "figure"), Label(detail, "muted")
        super().__init__("", Label(name, "muted"), self.value, self.detail, None)
        self.body.setSpacing(1)
        self.body.setContentsMargins(16, 10, 16, 10)

    def display(self, value: str, detail: str = "") -> None:
        self.value.setText(value)
        self.detail.setText(detail)


class Banner(QFrame):
    """A message with the things to do about it. It takes no room while it has none."""

    def __init__(self) -> None:
        super().__init__()
        self.label, self._actions = Label(), row()
        layout = row((self.label, 1), self._actions)
        layout.setContentsMargins(14, 9, 12, 9)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._shown: tuple[str, ...] = ()
        self.hide()

    def say(self, level: Level, text: str, *actions: Action) -> "Banner":
        shown = (level, text, *(name for name, _ in actions))
        # Rebuilding the same buttons would lose a click that is under way.
        if shown != self._shown:
            self._shown = shown
            self.label.setText(text)
            restyle(self, "level", level)
            refill(self._actions, *(Button(*action) for action in actions))
        self.setVisible(bool(text))
        return self


class Details(QWidget):
    """More, for those who ask."""

    def __init__(self, title: str, *items: Item) -> None:
        super().__init__()
        self._title, self._content = title, group(*items)
        self._toggle = Button("", lambda: self._reveal(self._content.isHidden()), "link")
        self.setLayout(column(row(self._toggle, None), self._content, spacing=6))
        self._reveal(False)

    def _reveal(self, shown: bool) -> None:
        self._toggle.setText(f"{self._title} {'▴' if shown else '▾'}")
        self._content.setVisible(shown)


def restyle(widget: QWidget, name: str, value: str) -> None:
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def titled(title: str, detail: str, role: str = "muted") -> QVBoxLayout:
    return column(Label(title, "strong"), Label(detail, role), spacing=1)


def rule() -> QFrame:
    line = QFrame()
    line.setObjectName("rule")
    line.setFixedHeight(1)
    return line


def bullets(lines: Iterable[str]) -> QGridLayout:
    return facts([("•", line) for line in lines], spacing=8)


def facts(pairs: Iterable[tuple[str, str | QWidget]], spacing: int = 18) -> QGridLayout:
    """Names beside their values, or beside the fields that ask for them."""
    grid = QGridLayout()
    grid.setHorizontalSpacing(spacing)
    grid.setVerticalSpacing(6)
    grid.setColumnStretch(1, 1)
    for number, (name, value) in enumerate(pairs):
        title = Label(name, "muted", wrap=False)
        shown = Label(value) if isinstance(value, str) else value
        if isinstance(shown, Label):
            title.setAlignment(Qt.AlignmentFlag.AlignTop)
            shown.setAlignment(Qt.AlignmentFlag.AlignTop)
        else:
            shown.setAccessibleName(name)
        grid.addWidget(title, number, 0)
        grid.addWidget(shown, number, 1)
    return grid
