import subprocess
import sys

import pytest
import torch

from siteapp.learning import graphics
from tests.stand_in_driver import build_driver


@pytest.mark.parametrize(
    ("built_for", "driver", "state", "words"),
    [
        (None, None, "no-card", "no NVIDIA card"),
        (None, {}, "cpu-build", "NVIDIA T400, run the installer whose name ends in “-cuda”"),
        (None, {"cuda": 12040}, "cpu-build", "update the driver to one for CUDA 13"),
        (None, {"capability": 61}, "old-card", "too old a card"),
        ((13, 0), None, "driver", "driver is not installed"),
        ((13, 0), {"status": 100}, "no-card", "no NVIDIA card"),
        ((13, 0), {"status": 803}, "driver", "does not work (CUDA error 803)"),
        ((13, 0), {"cuda": 12080}, "driver", "driver of the NVIDIA T400 is too old"),
        ((13, 2), {}, "ready", "can use the NVIDIA T400"),
        ((12, 6), {"cuda": 12020, "capability": 61}, "ready", "can use"),
    ],
)
def test_the_advice_names_the_cause(built_for, driver, state, words, tmp_path, monkeypatch):
    library = tmp_path / "none" if driver is None else build_driver(tmp_path, **driver)
    monkeypatch.setattr(graphics, "_DRIVER", str(library))
    monkeypatch.setattr(graphics, "_torch_cuda", lambda: built_for)
    found = graphics.examine_graphics(allow_gpu=True)
    assert found.state == state and words in found.text
    assert graphics.examine_graphics(allow_gpu=False).state == "off"


@pytest.mark.parametrize("stand_in", [False, True])
def test_the_build_is_read_without_loading_torch(stand_in, tmp_path):
    cuda = torch.version.cuda
    if stand_in:
        cuda = "12.6"
        (tmp_path / "torch").mkdir()
        (tmp_path / "torch" / "__init__.py").touch()
        (tmp_path / "torch" / "version.py").write_text(f"cuda = {cuda!r}")
    code = (
        "import sys; sys.path.insert(0, sys.argv[1]); from siteapp.learning import graphics;"
        "print(*graphics._torch_cuda() or [None], sep='.'); assert 'torch' not in sys.modules"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert output.strip() == str(cuda)
