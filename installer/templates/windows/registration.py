"""Run by the setup: `add` or `remove` what points at this copy in the user's registry.

NSIS can't do this, because it cuts strings such as PATH off at 1,024 characters.
"""

import sys
import winreg
from contextlib import suppress
from pathlib import Path

assert sys.platform == "win32"

RUNTIME = Path(sys.executable).parent
COMMANDS = str(RUNTIME.with_name("commands"))
RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"


def set_on_path(wanted: bool) -> None:
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            path, kind = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            path, kind = "", winreg.REG_EXPAND_SZ
        others = [each for each in path.split(";") if path and each.lower() != COMMANDS.lower()]
        winreg.SetValueEx(key, "Path", 0, kind, ";".join([*others, COMMANDS] if wanted else others))


def forget_start_at_login() -> None:
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key, suppress(FileNotFoundError):
        if str(RUNTIME).lower() in winreg.QueryValueEx(key, "Cohortium")[0].lower():
            winreg.DeleteValue(key, "Cohortium")


set_on_path(sys.argv[1] == "add")
if sys.argv[1] == "remove":
    forget_start_at_login()
