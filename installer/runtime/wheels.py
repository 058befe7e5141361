"""The libraries and the app itself, as wheels for either system."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from installer.project import CONSTRAINTS, PROJECT, PYTHON_VERSION, ROOT, Target
from installer.runtime.conda import host_python
from installer.runtime.torch_build import torch_requirement, verify_flavour
from installer.tools import Word, module, scratch

COORDINATOR_NEEDS = [
    "click",
    "cryptography",
    "filelock",
    "msgspec",
    "numpy",
    "platformdirs",
    "rich",
    "safetensors",
    "tomli-w",
    "websockets",
]
_PLATFORMS = {"linux": "x86_64-manylinux_2_34", "windows": "x86_64-pc-windows-msvc"}


def install_libraries(packages: Path, target: Target) -> None:
    if target.is_site:
        install_wheels(packages, target, [*PROJECT["dependencies"], torch_requirement(target)])
        verify_flavour(packages, target)
    else:
        install_wheels(packages, target, COORDINATOR_NEEDS)


def install_app(packages: Path, target: Target) -> None:
    with scratch() as folder:
        install_wheels(packages, target, ["--no-deps", build_wheel(folder)])


def build_wheel(folder: Path) -> Path:
    # By way of a source archive, so that nothing left over from an earlier build gets in.
    module("uv", "build", "--out-dir", folder, "--build-constraints", CONSTRAINTS, ROOT)
    return next(folder.glob("*.whl"))


def install_wheels(packages: Path, target: Target, requirements: Sequence[Word]) -> None:
    # pip would pick dependencies for the system that it runs on.
    module(
        *("uv", "pip", "install", "--target", packages, "--constraints", CONSTRAINTS),
        *("--python", host_python(), "--python-version", PYTHON_VERSION),
        *("--python-platform", _PLATFORMS[target.system], "--only-binary", ":all:"),
        *("--excludes", Path(__file__).with_name("excluded.txt"), "--link-mode", "copy"),
        *requirements,
    )
    # These would carry the builder's paths.
    shutil.rmtree(packages / "bin", ignore_errors=True)
    for pattern in (".lock", "*.dist-info/direct_url.json", "*.dist-info/uv_cache.json"):
        for path in packages.glob(pattern):
            path.unlink()
