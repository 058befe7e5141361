import pytest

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

    yield open_on
    for officer in officers:
        officer.close()
        officer.window.deleteLater()
