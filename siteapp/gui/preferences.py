"""The look that the officer chose. It is needed before the site is unlocked, so it isn't sealed."""

from pathlib import Path

from PySide6.QtCore import QSettings


def _settings(home: Path) -> QSettings:
    return QSettings(str(home / "window.ini"), QSettings.Format.IniFormat)


def chosen_theme(home: Path | None) -> str:
    return str(_settings(home).value("theme", "system")) if home else "system"


def choose_theme(home: Path, theme: str) -> None:
    _settings(home).setValue("theme", theme)
