"""Which build of torch a flavour takes. PyPI's is for CUDA on Linux, and for the CPU on Windows."""

import re
from pathlib import Path

from installer.project import CACHE, CONSTRAINTS, PYTHON_VERSION, Target
from installer.tools import BuildError, module

_INDEX = "https://download.pytorch.org/whl"
_NOT_ON_PYPI = {Target("linux", "cpu"): "cpu", Target("windows", "cuda"): "cu130"}
_WHEEL_PLATFORMS = {"linux": "manylinux_2_28_x86_64", "windows": "win_amd64"}


def pinned_torch() -> str:
    return str(re.findall(r"(?m)^torch==(\S+)$", CONSTRAINTS.read_text("utf-8"))[0])


def torch_requirement(target: Target) -> str:
    """Only torch itself is taken from PyTorch's index, which has old copies of other packages."""
    label = _NOT_ON_PYPI.get(target)
    if label is None:
        return f"torch==={pinned_torch()}"
    version = f"{pinned_torch()}+{label}"
    folder = CACHE / "torch" / f"{target.system}-{PYTHON_VERSION}-{version}"
    if not any(folder.glob("*.whl")):
        download = [
            *("download", "--no-deps", "--dest", str(folder), f"torch=={version}"),
            *("--platform", _WHEEL_PLATFORMS[target.system], "--python-version", PYTHON_VERSION),
        ]
        try:
            # A builder's own mirror or wheel folder comes first.
            module("pip", *download)
        except BuildError:
            module("pip", *download, "--index-url", f"{_INDEX}/{label}")
    return f"torch @ {next(folder.glob('*.whl')).as_uri()}"


def verify_flavour(packages: Path, target: Target) -> None:
    found = "cuda" if any(packages.glob("torch/lib/*torch_cuda.*")) else "cpu"
    if found != target.flavour:
        raise BuildError(f"The {target.flavour} flavour was asked for, but this torch is {found}.")
