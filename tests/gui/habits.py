"""What every page owes its users, whatever it shows."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QScrollArea,
    QSlider,
    QTabBar,
    QTableView,
    QWidget,
)

CONTROLS = (QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit, QSlider, QTabBar, QTableView)


def faults_of(officer):
    faults = []
    for label in officer.visible(QLabel):
        if label.textFormat() != Qt.TextFormat.PlainText:
            faults.append(f"may show markup: {label.text()}")
    for control in officer.visible(QWidget):
        if isinstance(control, CONTROLS) and not isinstance(control.parent(), CONTROLS):
            name = control.accessibleName() or (
                isinstance(control, QAbstractButton) and control.text()
            )
            if not name:
                faults.append(f"has no accessible name: {type(control).__name__}")
            if not control.focusPolicy() & Qt.FocusPolicy.TabFocus:
                faults.append(f"is out of the keyboard's reach: {name}")
    if any(
        area.widget().width() > area.viewport().width() for area in officer.visible(QScrollArea)
    ):
        faults.append("is wider than the window")
    return faults
