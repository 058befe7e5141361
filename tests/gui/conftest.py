import gc
from contextlib import ExitStack
from threading import Event

import pytest
from PySide6.QtCore import QCoreApplication, QEvent

from tests.gui.officer import Officer


@pytest.fixture
def open_window(qtbot, tmp_path, monkeypatch):
    """Opens the app on a home, or the demo on None, and ends its processes afterwards."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    officers = []

    def open_on(home, invitation=None):
        officers.append(Officer(qtbot, home, invitation))
        return officers[-1]

    # As in the app, only the window's thread may free Qt's objects.
    gc.disable()
    yield open_on
    while officers:
        officer = officers.pop()
        officer.close()
        officer.window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    gc.enable()


@pytest.fixture
def hospital(federation):
    """An enrolled site with a synthetic cohort, and an open study that needs two sites."""
    federation.open_study(sites=2)
    return federation.enrol("Ours")


@pytest.fixture
def officer(open_window, hospital):
    """At that site's home page."""
    officer = open_window(hospital.home)
    officer.unlock()
    return officer


@pytest.fixture
def partner(federation):
    """Starts another site, which holds the study in round 4 until the event it returns is set."""
    with ExitStack() as stack:

        def start(name="Theirs", study="trial", **terms):
            other, go_on = federation.enrol(name), Event()
            stack.callback(go_on.set)
            account = other.approve(study, **terms)
            other.attend(account, lambda progress: progress.round < 3 or go_on.wait())
            return go_on

        yield start
