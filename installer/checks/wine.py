"""A throwaway Wine prefix, with stand-ins for what Windows has and Wine 8 lacks."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pefile

from installer.checks.screen import Screen
from installer.checks.steps import Program
from installer.runtime.conda import unpack
from installer.templating import TEMPLATES, render
from installer.tools import run, scratch

COMPILER = "x86_64-w64-mingw32-gcc"
_ICU = 78


@dataclass(frozen=True)
class Wine:
    run: Program
    prefix: Path

    def folder(self, variable: str) -> Path:
        windows_path = self.run("cmd", "/c", f"echo %{variable}%").strip()
        return self.prefix / "drive_c" / windows_path[3:].replace("\\", "/")

    def windows_path(self, path: Path) -> str:
        return "C:\\" + str(path.relative_to(self.prefix / "drive_c")).replace("/", "\\")

    def merge_file_types(self) -> None:
        """Windows reads the user's file types as well as the machine's. Wine doesn't."""
        self.run("reg", "copy", r"HKCU\Software\Classes", r"HKLM\Software\Classes", "/s", "/f")

    def add_libraries(self, runtime: Path) -> None:
        system = self.prefix / "drive_c" / "windows" / "system32"
        qt = pefile.PE(runtime / "Lib" / "site-packages" / "PySide6" / "Qt6Core.dll")
        [icu] = [each for each in qt.DIRECTORY_ENTRY_IMPORT if each.dll == b"icuuc.dll"]
        names = [each.name.decode() for each in icu.imports]
        qt.close()
        with scratch() as work:
            unpack(work / "conda", "windows", [f"icu={_ICU}.3", "ucrt=10.0.26100.0"])
            for name in (f"icuuc{_ICU}.dll", f"icudt{_ICU}.dll", "ucrtbase.dll"):
                (system / name).unlink(missing_ok=True)
                shutil.copyfile(work / "conda" / "Library" / "bin" / name, system / name)
            forwarder = render("checks/icuuc.def", work / "icuuc.def", names=names, icu=_ICU)
            for source in (forwarder, *TEMPLATES.glob("checks/*.c")):
                run(COMPILER, "-shared", "-o", system / f"{source.stem}.dll", source)


@contextmanager
def wine_prefix(work: Path, screen: Screen) -> Iterator[Wine]:
    settings = {
        "DISPLAY": screen.display,
        "WINEPREFIX": str(work / "wine"),
        "WINEDEBUG": "-all",
        # Wine would otherwise offer to download Mono and Gecko, and write to the user's own menu.
        "WINEDLLOVERRIDES": "ucrtbase,mscms=n,b;mscoree,mshtml,winemenubuilder.exe=",
        # torch's OpenMP asks for a list of processors that Wine doesn't give.
        "KMP_AFFINITY": "disabled",
        "LC_ALL": "C.UTF-8",
    }
    wine = Wine(Program(["wine"], settings, work), work / "wine")
    server = Program(["wineserver"], settings)
    wine.prefix.mkdir()
    try:
        server.launch("--persistent").wait()
        wine.run.launch("winecfg", "-v", "win10").wait()
        yield wine
    finally:
        for option in ("--kill", "--wait"):
            server.launch(option).wait()
