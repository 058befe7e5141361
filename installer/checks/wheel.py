"""The two installs that pip makes, each of which must run the demo outside the checkout."""

import sys

from installer.checks.steps import DEMO_RESULT, Program, expect
from installer.project import CONSTRAINTS, ROOT
from installer.runtime.wheels import build_wheel
from installer.tools import require, run, scratch


def check_wheel() -> None:
    """The wheel, and the last commit by its git URL."""
    require("git")
    with scratch() as work:
        run(sys.executable, "-m", "venv", work / "venv")
        pip = Program([work / "venv" / "bin" / "pip"], cwd=work)
        app = Program([work / "venv" / "bin" / "cohortium"], cwd=work)
        for name, source in (
            ("The wheel", str(build_wheel(work / "wheel"))),
            ("An install from the git URL", f"git+{ROOT.as_uri()}"),
        ):
            pip("install", "--constraint", CONSTRAINTS, source)
            result = app.given(DISPLAY="", WAYLAND_DISPLAY="")("--demo")
            expect(DEMO_RESULT in result, f"{name} runs the demo")
            pip("uninstall", "--yes", "cohortium")
