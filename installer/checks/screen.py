"""A virtual screen, to see windows and to press keys."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from installer.checks.steps import eventually
from installer.project import DIST
from installer.tools import environment, run

SCREEN_TOOLS = ("Xvfb", "xdotool", "import")
_SECONDS_TO_PAINT = 8


@dataclass(frozen=True)
class Screen:
    display: str

    def shows(self, title: str) -> bool:
        search = ["xdotool", "search", "--onlyvisible", "--name", f"^{title}$"]
        env = environment({"DISPLAY": self.display})
        return subprocess.run(search, env=env, capture_output=True, check=False).returncode == 0

    def see(self, title: str, picture: str, claim: str) -> None:
        eventually(lambda: self.shows(title), claim)
        self.photograph(picture)

    def photograph(self, picture: str) -> None:
        time.sleep(_SECONDS_TO_PAINT)
        path = DIST / "screenshots" / f"{picture}.png"
        path.parent.mkdir(exist_ok=True)
        run("import", "-display", self.display, "-window", "root", path)

    def press(self, title: str, keys: str) -> None:
        run(
            *("xdotool", "search", "--onlyvisible", "--name", f"^{title}$"),
            *("windowfocus", "--sync", "sleep", "0.5", "key", "--window", "0", keys),
            env={"DISPLAY": self.display},
        )


@contextmanager
def virtual_screen() -> Iterator[Screen]:
    line = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1366x860x24"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout is not None
            yield Screen(f":{int(server.stdout.readline())}")
        finally:
            server.terminate()
