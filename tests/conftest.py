import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if os.name == "nt":
    # Offscreen, Qt would find no fonts there, and measure every letter as a wide box.
    os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"], "Fonts")))
# Tests must never touch the keyring of whoever runs them.
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public cohorts, which is not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("COHORTIUM_REAL_DATA", default))
    if not folder.is_dir():
        pytest.skip("no public cohorts here; set COHORTIUM_REAL_DATA to their folder")
    return folder


@pytest.fixture(autouse=True)
def no_real_home(tmp_path_factory, monkeypatch):
    """Nor may they touch a real site's state."""
    monkeypatch.setenv("COHORTIUM_HOME", str(tmp_path_factory.getbasetemp() / "no home"))
    monkeypatch.delenv("COHORTIUM_PASSPHRASE_FILE", raising=False)


@pytest.fixture
def federation(tmp_path):
    """A coordinator that is serving; see `tests.support`."""
    from tests.support import Federation

    with Federation(tmp_path) as running:
        running.serve()
        yield running
