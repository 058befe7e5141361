"""Starting at login, for this user alone: the registry's Run key, or an XDG desktop entry."""

import re
import subprocess
import sys
from pathlib import Path

import platformdirs
from PySide6.QtCore import QSettings

from coordinator.contract.errors import CohortiumError
from coordinator.contract.files import write_file
from siteapp.gui.text import tr

_NAME = "Cohortium"
_RUN_KEY = r"HKEY_CURRENT_USER\Software\Microsoft\Windows\CurrentVersion\Run"


def is_enabled() -> bool:
    return _registry().contains(_NAME) if sys.platform == "win32" else _entry().exists()


def set_enabled(enabled: bool, home: Path) -> None:
    python = Path(sys.executable)
    if sys.platform == "win32":
        python = python.with_name("pythonw.exe")
    # Without -P, modules in whichever folder the login starts in would come first.
    command = [str(python), "-P", "-m", "siteapp.gui", str(home.resolve())]
    if sys.platform == "win32":
        _set_in_registry(subprocess.list2cmdline(command) if enabled else None)
    elif enabled:
        line = " ".join(map(desktop_quoted, command))
        entry = f"[Desktop Entry]\nType=Application\nName={_NAME}\nExec={line}\n"
        write_file(_entry(), entry.encode())
    else:
        _entry().unlink(missing_ok=True)


def _registry() -> QSettings:
    return QSettings(_RUN_KEY, QSettings.Format.NativeFormat)


def _set_in_registry(command: str | None) -> None:
    registry = _registry()
    if command:
        registry.setValue(_NAME, command)
    else:
        registry.remove(_NAME)
    registry.sync()
    if registry.status() != QSettings.Status.NoError:
        raise CohortiumError(tr("This computer does not let you change what starts at login."))


def _entry() -> Path:
    return platformdirs.user_config_path() / "autostart" / "cohortium.desktop"


def desktop_quoted(argument: str) -> str:
    """The Desktop Entry Specification escapes once for the argument, and once for the file."""
    escaped = re.sub(r'["`$\\]', r"\\\g<0>", argument).replace("\\", "\\\\")
    return f'"{escaped.replace("%", "%%")}"'
