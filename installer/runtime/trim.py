"""Removes what the app never loads."""

import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from installer.project import PYTHON_VERSION, Target

_RUNTIME = {
    "windows": "Library Scripts Tools bin etc include libs DLLs/_test* DLLs/_tkinter*",
    "linux": "compiler_compat include share ssl lib/cmake lib/pkgconfig lib/python3.1 bin/*",
}
_LIBRARY = """
    config-* curses distutils/tests ensurepip idlelib lib2to3 pydoc_data test tkinter turtledemo
    lib-dynload/_crypt.* lib-dynload/_curses* lib-dynload/_test* lib-dynload/_tkinter.*
    lib-dynload/nis.* lib-dynload/readline.* venv
"""
# The licences' texts are in the notices, and torch's have paths near Windows' limit.
_PACKAGES = """
    **/tests torch-*.dist-info/licenses torch/include torch/share torch/test torch/bin/*
    torch/lib/*test* nvidia/*/include pyqtgraph/examples PySide6/**/*.exe
"""
_ANYWHERE = "conda-meta **/__pycache__ **/*.a **/*.lib **/*.pdb **/*.h"
_KEPT = {f"python{PYTHON_VERSION}", "torch_shm_manager"}

# With those that pyqtgraph and the platform plugins load. Some of the others are GPL only.
_QT_MODULES = "Core DBus Gui Network OpenGL OpenGLWidgets Svg Test Widgets"
_QT_PLATFORMS = "WaylandClient WlShellIntegration XcbQpa"
_QT_MODULE = re.compile(r"(?:lib)?Qt6?(\w+)\.")
_QT_EXTRAS = """
    doc glue include lib scripts typesystems *qml* assistant designer linguist lrelease lupdate
    **/qml **/metatypes **/translations **/resources Qt/libexec opengl32sw.dll
    **/plugins/designer **/plugins/egldeviceintegrations **/plugins/generic **/plugins/printsupport
    **/plugins/qml* **/plugins/sqldrivers **/plugins/vectorimageformats **/plugins/*-server
    **/plugins/*/*pdf* **/plugins/*/*virtualkeyboard* **/plugins/platforms/*eglfs*
"""


def trim(runtime: Path, target: Target) -> None:
    _remove(_matches(runtime, f"{_RUNTIME[target.system]} {_ANYWHERE}"))
    _remove(_matches(runtime / target.library, _LIBRARY))
    _remove(_matches(runtime / target.packages, _PACKAGES))
    qt, wanted = runtime / target.packages / "PySide6", f"{_QT_MODULES} {_QT_PLATFORMS}".split()
    _remove(_matches(qt, _QT_EXTRAS))
    _remove(
        path
        for path in _matches(qt, "* Qt/lib/*")
        if (found := _QT_MODULE.match(path.name)) and found[1] not in wanted
    )


def trim_app(packages: Path, target: Target) -> None:
    if not target.is_site:
        _remove(_matches(packages, "siteapp"))
        _remove(_matches(packages / "cohortium_resources", "genes help icons"))


def _matches(folder: Path, patterns: str) -> Iterator[Path]:
    for pattern in patterns.split():
        yield from (path for path in folder.glob(pattern) if path.name not in _KEPT)


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
