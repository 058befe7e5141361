"""Plots that follow the theme. Titles and keys are plain labels, as pyqtgraph's take markup."""

import gc
import html
from collections.abc import Mapping, Sequence
from functools import cache

import pyqtgraph as pg
from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from siteapp.gui.theme import GUIDE, SERIES
from siteapp.gui.widgets.basics import Card, Label
from siteapp.gui.widgets.layouts import add, row
from siteapp.learning.results import Estimate

_DASHES = (
    Qt.PenStyle.SolidLine,
    Qt.PenStyle.DashLine,
    Qt.PenStyle.DashDotLine,
    Qt.PenStyle.DashDotDotLine,
)
Values = Sequence[float]


@cache
def collect_garbage_on_this_thread() -> GarbageCollector:
    """A plot's discarded items must not be freed by the thread that reads the worker's pipe."""
    # The libraries' own objects never go, and walking them all would stall the window.
    gc.freeze()
    return GarbageCollector()


class _Swatch(QWidget):
    def __init__(self, pen: QPen) -> None:
        super().__init__()
        self._pen = pen
        self.setFixedSize(24, 12)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(self._pen)
            painter.drawLine(0, 6, self.width(), 6)


class Plot(Card):
    def __init__(self, title: str, x_axis: str = "", y_axis: str = "") -> None:
        self._key = row(spacing=6)
        self._view = pg.PlotWidget(background=None, enableMenu=False)
        self.heading = Label(title, "strong")
        super().__init__("", self.heading, (self._view, 1), row(None, self._key, None))
        self.body.setSpacing(4)
        self.body.setContentsMargins(16, 12, 16, 10)
        self._view.setAccessibleName(title or y_axis)
        self._view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._view.setStyleSheet("background: transparent")
        self._view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._view.setMinimumSize(160, 150)
        self._view.setAntialiasing(True)
        self._item = self._view.getPlotItem()
        self._item.setMouseEnabled(False, False)
        self._item.hideButtons()
        self._item.showGrid(y=True, alpha=0.18)
        self._item.setContentsMargins(0, 8, 10, 0)
        self._series = 0
        for side, name in (("bottom", x_axis), ("left", y_axis)):
            axis = self._item.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setStyle(
                hideOverlappingLabels=False, maxTickLevel=0, tickLength=0, tickTextOffset=6
            )
            axis.setTickDensity(1.5)
            axis.setLabel(html.escape(name))
        self._follow_theme()

    def explain(self, caption: str) -> None:
        self.body.insertWidget(1, Label(caption, "muted"))

    def line(
        self, name: str, x: Values = (), y: Values = (), *, steps: bool = False
    ) -> pg.PlotDataItem:
        colour, dashes = SERIES[self._series % len(SERIES)], _DASHES[self._series % len(_DASHES)]
        self._series += 1
        return self._draw(name, x, y, pg.mkPen(colour, width=2, style=dashes), steps)

    def guide(self, name: str, x: Values = (), y: Values = ()) -> pg.PlotDataItem:
        pen = pg.mkPen(GUIDE, width=1.5, style=Qt.PenStyle.DotLine)
        return self._draw(name, x, y, pen, steps=False)

    def bars(self, edges: Values, heights: Values) -> None:
        gap = (edges[1] - edges[0]) * 0.08
        left, right = [x + gap for x in edges[:-1]], [x - gap for x in edges[1:]]
        bars = pg.BarGraphItem(x0=left, x1=right, height=heights, brush=SERIES[0], pen=(0, 0, 0, 0))
        self._item.addItem(bars)
        self.span(x=(edges[0], edges[-1]), y=(0, max(1, *heights)))

    def ranking(self, names: Sequence[str], values: Values) -> None:
        """A horizontal bar for each name, from the top down."""
        places = [-at for at in range(len(names))]
        bars = pg.BarGraphItem(
            y=places,
            height=0.62,
            x0=[min(value, 0) for value in values],
            x1=[max(value, 0) for value in values],
            brushes=[SERIES[value < 0] for value in values],
            pen=(0, 0, 0, 0),
        )
        self._item.addItem(bars)
        self._name_rows(names)

    def intervals(self, estimates: Mapping[str, Estimate]) -> None:
        """A dot on its interval for each name, from the top down."""
        for at, each in enumerate(estimates.values()):
            colour = SERIES[at % len(SERIES)]
            self._item.plot([each.low, each.high], [-at, -at], pen=pg.mkPen(colour, width=3))
            self._item.plot([each.value], [-at], symbol="o", symbolBrush=colour, symbolPen=None)
        self._name_rows(list(estimates))

    def _name_rows(self, names: Sequence[str]) -> None:
        self._item.showGrid(x=True, y=False)
        short = [name if len(name) < 30 else f"{name[:28]}…" for name in names]
        axis = self._item.getAxis("left")
        axis.setTicks([[(-at, name) for at, name in enumerate(short)]])
        axis.setWidth(max(map(self.fontMetrics().horizontalAdvance, short), default=0) + 16)
        self._view.setMinimumHeight(50 + (self.fontMetrics().height() + 2) * len(names))
        self.span(y=(0.5 - len(names), 0.5))

    def span(
        self, x: tuple[float, float] | None = None, y: tuple[float, float] | None = None
    ) -> None:
        self._item.setRange(xRange=x, yRange=y, padding=0.03)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "_item"):
            self._follow_theme()
        super().changeEvent(event)

    def _draw(self, name: str, x: Values, y: Values, pen: QPen, steps: bool) -> pg.PlotDataItem:
        if name:
            add(self._key, _Swatch(pen), Label(f"{name}   ", "muted", wrap=False))
        mode = "right" if steps else None
        return self._item.plot(list(x), list(y), pen=pen, antialias=True, stepMode=mode)

    def _follow_theme(self) -> None:
        for side in ("bottom", "left"):
            axis = self._item.getAxis(side)
            axis.setPen(GUIDE)
            axis.setTextPen(self.palette().placeholderText().color())
