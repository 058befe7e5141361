"""Colours, icons and the style sheet, in light and dark."""

from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from siteapp.gui.text import RESOURCES

ICONS = RESOURCES / "icons"
# From Okabe and Ito's colour-blind-safe set, adjusted to show on both backgrounds. Lines also
# differ in their dashes.
SERIES = ("#1f83c9", "#d9820b", "#009e73", "#cc79a7")
GUIDE = "#85909c"

_COLOURS = {
    # name: (light, dark)
    "window": ("#f4f6f8", "#14191f"),
    "card": ("#ffffff", "#1d242c"),
    "line": ("#dce2e8", "#313b46"),
    "edge": ("#b4bfca", "#4c5967"),
    "text": ("#18232e", "#e6ebf0"),
    "muted": ("#566472", "#9eabb8"),
    "faint": ("#94a0ac", "#657280"),
    "hover": ("#ebeff3", "#28313b"),
    "accent": ("#0f66a8", "#66b5f0"),
    "strong": ("#0f66a8", "#1e72b4"),
    "stronger": ("#0b5389", "#175f99"),
    "side": ("#12293d", "#0d1116"),
    "side_text": ("#c3d1de", "#b4c0cc"),
    "side_hover": ("#1b3850", "#182029"),
    "side_chosen": ("#25496a", "#213244"),
    "note": ("#0f5a93", "#8cc8f5"),
    "note_fill": ("#e5f0f9", "#182c3d"),
    "good": ("#14663f", "#7fd6a8"),
    "good_fill": ("#e3f3ea", "#163024"),
    "warning": ("#7a4a00", "#f0c070"),
    "warning_fill": ("#fcf0d8", "#372b14"),
    "error": ("#a4231c", "#f5a09a"),
    "error_fill": ("#fbe8e6", "#3d1f1e"),
}
_LEVEL = """
Banner[level=NAME] { background: $NAME_fill; }
Pill[level=NAME] { background: $NAME_fill; color: $NAME; }
Banner[level=NAME] { border-left: 4px solid $NAME; }
"""
_SHEET = """
QLabel[role=title] { font-size: 17pt; font-weight: 600; }
QLabel[role=heading] { font-size: 11.5pt; font-weight: 600; }
QLabel[role=figure] { font-size: 16pt; font-weight: 600; }
QLabel[role=strong] { font-weight: 600; }
QLabel[role=muted] { color: $muted; }
QLabel[role=code] { font-family: "$mono"; }
Card { background: $card; border: 1px solid $line; border-radius: 8px; }
DropZone { background: $card; border: 2px dashed $edge; border-radius: 10px; }
Banner { border-radius: 4px; }
Pill { background: $hover; color: $muted; border-radius: 9px; padding: 2px 9px;
    font-size: 9pt; font-weight: 600; }
#footer { background: $card; border-top: 1px solid $line; }
#stepper { background: $card; border-bottom: 1px solid $line; }
#rule { background: $line; }
#synthetic { background: $warning_fill; color: $warning; padding: 5px; font-weight: 600; }
QScrollArea { border: none; }

QPushButton { background: $card; border: 1px solid $edge; border-radius: 6px;
    padding: 7px 14px; outline: none; }
QPushButton:hover { background: $hover; }
QPushButton:checked { background: $note_fill; border-color: $accent; color: $note; }
QPushButton[role=primary] { background: $strong; border-color: $strong; color: white;
    font-weight: 600; padding: 7px 20px; }
QPushButton[role=primary]:hover { background: $stronger; }
QPushButton[role=danger] { color: $error; }
QPushButton[role=link] { background: none; border-color: transparent; color: $accent;
    padding: 3px 2px; }
QPushButton[role=link]:hover { text-decoration: underline; }
QPushButton:disabled, QPushButton[role=primary]:disabled { background: $hover;
    border-color: $line; color: $faint; }
QPushButton[role=step] { background: none; border-color: transparent; padding: 6px 10px; }
QPushButton[role=step]:hover { background: $hover; }
QPushButton[role=step]:checked { background: $note_fill; }
QPushButton[role=step]:disabled { background: none; }
QPushButton:focus, QPushButton[role]:focus { border-color: $text; }

Sidebar { background: $side; }
Sidebar QLabel, Sidebar QLabel[role=muted] { color: $side_text; }
Sidebar QLabel[role=heading] { color: white; font-size: 14pt; }
Sidebar QPushButton, Sidebar QPushButton:disabled { background: none; color: $side_text;
    border-color: transparent; text-align: left; padding: 9px 12px; }
Sidebar QPushButton:disabled { color: #657280; }
Sidebar QPushButton:hover { background: $side_hover; }
Sidebar QPushButton:checked { background: $side_chosen; border-color: transparent; color: white; }
Sidebar QPushButton:focus, Sidebar QPushButton[role]:focus { border-color: white; }

QLineEdit, QPlainTextEdit, QComboBox, QDoubleSpinBox { background: $card; padding: 6px 8px;
    border: 1px solid $edge; border-radius: 6px; }
QLineEdit:focus, QPlainTextEdit:focus, QComboBox:focus, QDoubleSpinBox:focus,
QTableView:focus, QTextBrowser:focus { border-color: $accent; }
QLineEdit:disabled, QComboBox:disabled { background: $hover; border-color: $line; }
QComboBox { combobox-popup: 0; }
QComboBox::drop-down { border: none; width: 26px; }
QComboBox::down-arrow { image: url("$icons/down.svg"); width: 14px; height: 14px; }
QComboBox QAbstractItemView { background: $card; border: 1px solid $edge; }
QCheckBox { spacing: 9px; border: 1px solid transparent; border-radius: 4px; outline: none; }
QCheckBox:focus { border-color: $text; }
QCheckBox::indicator { width: 16px; height: 16px; border: 1px solid $muted; border-radius: 4px; }
QCheckBox::indicator:disabled { border-color: $line; background: $hover; }
QCheckBox::indicator:checked { background: $strong; border-color: $strong;
    image: url("$icons/tick.svg"); }
QSlider { min-height: 24px; }
QSlider::groove { height: 6px; background: $line; border-radius: 3px; }
QSlider::sub-page { background: $accent; border-radius: 3px; }
QSlider::handle { background: $card; border: 2px solid $accent; width: 16px; margin: -7px 0;
    border-radius: 10px; }
QSlider::handle:focus { background: $accent; }
QProgressBar { background: $line; border: none; border-radius: 3px; max-height: 6px; }
QProgressBar::chunk { background: $accent; border-radius: 3px; }

QTabBar { outline: none; }
QTabBar::tab { background: none; color: $muted; padding: 7px 14px;
    border-bottom: 2px solid $line; }
QTabBar::tab:selected { color: $accent; border-bottom-color: $accent; }
QTabBar::tab:hover, QTabBar::tab:focus { background: $hover; }
QTableView, QTextBrowser { background: $card; border: 1px solid $line; border-radius: 4px;
    selection-background-color: $note_fill; selection-color: $text; }
QTableView::item { border-bottom: 1px solid $line; padding: 0 6px; }
QTableView::item:selected { background: $note_fill; color: $text; }
QHeaderView { background: $card; }
QHeaderView::section { background: $card; color: $muted; border: none; padding: 6px 9px;
    border-bottom: 1px solid $edge; }
QScrollBar { background: transparent; border: none; }
QScrollBar:vertical { width: 12px; }
QScrollBar:horizontal { height: 12px; }
QScrollBar::handle { background: $edge; border-radius: 4px; margin: 2px; }
QScrollBar::handle:vertical { min-height: 30px; }
QScrollBar::handle:horizontal { min-width: 30px; }
QScrollBar::add-line, QScrollBar::sub-line { border: none; width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: none; }
QToolTip { background: $card; color: $text; border: 1px solid $edge; padding: 4px; }
""" + "".join(_LEVEL.replace("NAME", name) for name in ("note", "good", "warning", "error"))
_ROLES = {
    "Window": "window",
    "Base": "card",
    "AlternateBase": "hover",
    "Button": "card",
    "WindowText": "text",
    "Text": "text",
    "ButtonText": "text",
    "PlaceholderText": "muted",
    "Mid": "line",
    "Link": "accent",
    "Highlight": "strong",
}


def icon(name: str) -> QIcon:
    return QIcon(str(ICONS / f"{name}.svg"))


def apply_theme(choice: str) -> None:
    """`choice` is "light", "dark" or "system"."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    dark = choice == "dark" or (choice == "system" and system_is_dark)
    colours = {name: pair[dark] for name, pair in _COLOURS.items()}
    mono = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
    sheet = Template(_SHEET).substitute(colours, icons=ICONS.as_posix(), mono=mono)
    if sheet == application.styleSheet():
        return
    palette = QPalette(QColor(colours["card"]), QColor(colours["window"]))
    for role, name in _ROLES.items():
        palette.setColor(QPalette.ColorRole[role], QColor(colours[name]))
        if name == "text":
            faint = QColor(colours["faint"])
            palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], faint)
    palette.setColor(QPalette.ColorRole.HighlightedText, QColor("white"))
    font = application.font()
    font.setPointSizeF(max(font.pointSizeF(), 10))
    application.setStyleSheet("")
    application.setStyle("Fusion")
    application.setFont(font)
    application.setPalette(palette)
    application.setStyleSheet(sheet)
