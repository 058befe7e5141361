import json
import os
import subprocess
import sys

import psutil
import pytest

from tests.support import PATIENCE, wait_until

# In a process of its own, since other tests have loaded the engine into this one.
TOUR = """
import json, pathlib, sys
from PySide6.QtWidgets import QApplication
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot
from scripts.make_screenshots import tour
from tests.gui.habits import faults_of
from tests.gui.officer import Officer

qt_api.set_qt_api("pyside6")
application, folder = QApplication([]), pathlib.Path(sys.argv[1])
officer = Officer(QtBot(None), None)
officer.type = None
pages = {name: [officer.text, faults_of(officer)] for name in tour(officer, folder)}
officer.close()
print(json.dumps({"pages": pages, "modules": list(sys.modules)}))
"""


@pytest.fixture
def sandbox(tmp_path):
    """An environment in which all that a process could leave behind is in one folder."""
    folder = tmp_path / "sandbox"
    folder.mkdir()
    places = {name: str(folder) for name in ("TMPDIR", "TEMP", "TMP")}
    homes = {"COHORTIUM_HOME": str(folder / "real"), "XDG_CONFIG_HOME": str(folder / "config")}
    return folder, {**os.environ, **places, **homes, "OMP_NUM_THREADS": "1"}


def survivors(folder):
    def ours(process):
        environment = process.info["environ"] or {}
        return environment.get("TMPDIR") == str(folder)

    return [each for each in psutil.process_iter(["environ"]) if ours(each)]


def left_in(folder):
    """Apart from the size of Qt's file dialog, and folders that torch makes for itself."""
    names = [path.name for path in folder.rglob("*")]
    return [name for name in names if not name.startswith(("config", "QtProject", "torchinductor"))]


def test_the_whole_demo_needs_no_typing_and_no_engine_in_the_window(
    sandbox, tmp_path, pytestconfig
):
    folder, environment = sandbox
    done = subprocess.run(
        [sys.executable, "-c", TOUR, tmp_path],
        env=environment,
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    seen = json.loads(done.stdout)
    assert not {"torch", "opacus", "scipy", "pandas", "polars"} & set(seen["modules"])
    assert {"training", "results", "scores", "settings"} <= seen["pages"].keys()
    for name, (text, faults) in seen["pages"].items():
        assert "every patient is synthetic" in text and faults == [], name
    assert "with this noise, and" in seen["pages"]["budget"][0]
    for name in ("review.pdf", "privacy-report.pdf"):
        assert (tmp_path / name).read_bytes().startswith(b"%PDF")
    wait_until(lambda: not survivors(folder))
    assert left_in(folder) == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows can only kill a process outright")
def test_terminating_the_demo_leaves_nothing(sandbox):
    folder, environment = sandbox
    start = "import sys; from siteapp.gui.app import run_app; sys.exit(run_app(None, demo=True))"
    with subprocess.Popen([sys.executable, "-c", start], env=environment) as app:
        try:
            wait_until(lambda: list(folder.glob("*/Your practice site/home/site.key")))
            assert len(survivors(folder)) >= 7
            app.terminate()
            assert app.wait(PATIENCE) == 1
        finally:
            app.kill()
    wait_until(lambda: not survivors(folder))
    assert left_in(folder) == []


def test_a_first_start_offers_the_demo_which_takes_no_real_invitation(
    federation, open_window, tmp_path
):
    real = federation.invite("Ours")
    officer = open_window(real.home)
    officer.click("Try the demo")
    officer.window, first = officer.window.demo_window, officer.window
    try:
        officer.sees("Practice federation")
        officer.drop(real.invitation)
        officer.click("Join the federation")
        officer.sees("synthetic-demo")
        assert [each.name for each in officer.window.session.federations] == ["Practice federation"]
        officer.click("Settings")
        officer.sees("Back up after each study")
        assert not officer.buttons("Start Cohortium when I log in")
    finally:
        officer.window = first
    assert not real.home.exists()
