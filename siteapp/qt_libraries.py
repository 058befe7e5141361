"""The system libraries that Qt's wheels need on Linux. Uses the standard library only."""

import ctypes
import sys

# By file, with the Debian and Ubuntu package of each.
_ALWAYS = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_FOR_X11 = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
}


def missing_libraries(*, for_x11: bool) -> dict[str, str]:
    wanted = _ALWAYS | _FOR_X11 if for_x11 else _ALWAYS
    if sys.platform != "linux":
        wanted = {}
    return {file: package for file, package in wanted.items() if not _loads(file)}


def debian_packages() -> list[str]:
    return list((_ALWAYS | _FOR_X11).values())


def install_advice(missing: dict[str, str]) -> str:
    return (
        f"Qt needs system libraries that this computer lacks: {', '.join(missing)}.\n"
        f"On Debian or Ubuntu, run: sudo apt-get install {' '.join(missing.values())}"
    )


def _loads(file: str) -> bool:
    try:
        ctypes.CDLL(file)
    except OSError:
        return False
    return True
