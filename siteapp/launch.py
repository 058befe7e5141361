"""cohortium: the desktop app, and the demo."""

import ctypes
import os
import signal
import sys
from pathlib import Path

import click

from coordinator.contract.console import FILE, Command, note, say
from coordinator.contract.errors import CohortiumError
from siteapp.qt_libraries import install_advice, missing_libraries


@click.command(cls=Command)
@click.option("--demo", is_flag=True, help="Practise in a federation of synthetic sites.")
@click.argument("invitation", type=FILE, required=False)
@click.version_option(package_name="cohortium")
def main(demo: bool, invitation: Path | None) -> None:
    """Open the desktop app, with INVITATION if one is given."""
    if demo and invitation:
        raise click.UsageError("The demo brings its own invitation.")
    if sys.stderr is None:
        sys.excepthook = lambda _, error, __: _complain(f"Cohortium could not start: {error!r}")
    # Lets the demo tidy up when it is terminated.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        if has_display():
            if missing := missing_libraries(for_x11="WAYLAND_DISPLAY" not in os.environ):
                raise CohortiumError(install_advice(missing))
            from siteapp.gui.app import run_app

            sys.exit(run_app(invitation, demo=demo))
        if not demo:
            raise CohortiumError("There is no display. Use cohortium-site in a terminal.")
        demo_in_terminal()
    except CohortiumError as error:
        _complain(f"Error: {error}")
        sys.exit(1)


def has_display() -> bool:
    if sys.platform != "linux":
        return True
    # Qt's offscreen platform would leave the demo waiting for clicks that can't come.
    return any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))


def _complain(text: str) -> None:
    """From Windows' Start menu there is no console, and Qt may be what failed."""
    if sys.platform == "win32" and sys.stderr is None:
        error_icon = 0x10
        ctypes.windll.user32.MessageBoxW(None, text, "Cohortium", error_icon)
    else:
        note(text)


def demo_in_terminal() -> None:
    from siteapp.demo import demo_federation, take_part

    say("There is no display, so the demo runs here in the terminal.")
    say("Starting a coordinator and four sites on this computer. All patients are synthetic.")
    shown: set[str] = set()

    def report(line: str) -> None:
        if line not in shown:
            shown.add(line)
            say(line)

    with demo_federation(round_seconds=0) as site:
        say(take_part(site, lambda progress: report(progress.describe())))


if __name__ == "__main__":
    main(prog_name="cohortium")
