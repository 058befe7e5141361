"""Rows and columns, written as nested calls."""

from collections.abc import Iterable
from typing import TypeVar

from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLayout, QVBoxLayout, QWidget

# None is empty space that stretches; a pair gives the item's share of the space.
Item = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
Box = TypeVar("Box", bound=QBoxLayout)


def add(layout: Box, *items: Item) -> Box:
    for item in items:
        part, share = item if isinstance(item, tuple) else (item, 0)
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QWidget):
            layout.addWidget(part, share)
        else:
            layout.addLayout(part, share)
    return layout


def refill(layout: QBoxLayout, *items: Item) -> None:
    _empty(layout)
    add(layout, *items)


def _empty(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            _empty(inner)
            inner.deleteLater()


def _box(layout: Box, items: Iterable[Item], spacing: int) -> Box:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    return add(layout, *items)


def row(*items: Item, spacing: int = 12) -> QHBoxLayout:
    return _box(QHBoxLayout(), items, spacing)


def column(*items: Item, spacing: int = 12) -> QVBoxLayout:
    return _box(QVBoxLayout(), items, spacing)


def evenly(*parts: QWidget | QLayout) -> QHBoxLayout:
    return row(*((part, 1) for part in parts))


def group(*items: Item, spacing: int = 12) -> QWidget:
    widget = QWidget()
    widget.setLayout(column(*items, spacing=spacing))
    return widget
