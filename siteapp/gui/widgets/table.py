"""A read-only table that sorts, and stays quick with many rows."""

import html
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QTableView

Cell = str | int | float
Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_WIDEST_COLUMN = 340
_ROWS_MEASURED = 20


def _text(cell: Cell) -> str:
    return f"{cell:.3f}" if isinstance(cell, float) else str(cell)


class _Rows(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.header: Sequence[str] = ()
        self.rows: list[Sequence[Cell]] = []

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.header)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            cells = self.rows[index.row()]
            return _text(cells[index.column()]) if index.column() < len(cells) else ""
        if role == Qt.ItemDataRole.ToolTipRole:
            # Tooltips can't be told to be plain text.
            return f"<p>{html.escape(self.data(index))}</p>"
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self.header[section]
        return None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self.header):
            self.beginResetModel()
            self.rows.sort(key=lambda row: row[column], reverse=bool(order.value))
            self.endResetModel()


class Table(QTableView):
    def __init__(self, name: str, *, sortable: bool = True) -> None:
        super().__init__()
        self._rows = _Rows(self)
        self.setModel(self._rows)
        self.setAccessibleName(name)
        self.setMinimumHeight(170)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 12)
        header = self.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(sortable)

    @property
    def rows(self) -> list[Sequence[Cell]]:
        """In the order shown."""
        return self._rows.rows

    def display(self, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        self._rows.beginResetModel()
        self._rows.header, self._rows.rows = header, list(rows)
        self._rows.endResetModel()
        bar = self.horizontalHeader()
        self._rows.sort(bar.sortIndicatorSection(), bar.sortIndicatorOrder())
        # Qt's own measuring would call `data` thousands of times.
        measure, sample = self.fontMetrics().horizontalAdvance, rows[:_ROWS_MEASURED]
        for at, title in enumerate(header):
            texts = [f"{title}  ", *(_text(row[at]) for row in sample if at < len(row))]
            # The last column stretches, so it needs room for its title only.
            longest = max(texts, key=len) if at < len(header) - 1 else title
            self.setColumnWidth(at, min(measure(longest) + 30, _WIDEST_COLUMN))
