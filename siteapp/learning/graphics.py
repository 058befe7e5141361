"""Whether training can use a graphics card, and if not, what to do. It doesn't load torch.

It asks NVIDIA's driver, since a build of torch for the CPU sees no card at all.
"""

import ctypes
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Literal

from msgspec import Struct

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
# From the driver's cuda.h.
_NO_DEVICE = 100
_CAPABILITY_ATTRIBUTES = (75, 76)
# The CUDA of the installers, and the least compute capability that builds of torch have code for.
_INSTALLERS_CUDA = (13, 0)
_LEAST_CAPABILITY, _LEAST_UP_TO_CUDA_12_6 = (7, 5), (5, 0)
Version = tuple[int, ...]


class Graphics(Struct, frozen=True):
    state: Literal["ready", "off", "no-card", "old-card", "cpu-build", "driver"]
    text: str


class _Card(Struct, frozen=True):
    name: str
    capability: Version
    # The newest CUDA that its driver runs.
    cuda: Version


class _DriverError(Exception):
    """Its argument is the driver's status."""


def examine_graphics(allow_gpu: bool) -> Graphics:
    if not allow_gpu:
        return Graphics("off", "Training runs on the CPU, as the settings ask.")
    built_for = _torch_cuda()
    try:
        return _advise(_first_card(), built_for)
    except (OSError, AttributeError):
        if built_for:
            return _on_cpu(
                "driver",
                "NVIDIA's driver is not installed. If this computer has an NVIDIA card, ask IT "
                "to install its driver.",
            )
    except _DriverError as error:
        if error.args != (_NO_DEVICE,):
            return _on_cpu(
                "driver",
                f"NVIDIA's driver does not work (CUDA error {error}). Restart the computer; if "
                "that doesn't help, ask IT to install the driver again.",
            )
    return _on_cpu("no-card", "no NVIDIA card was found.")


def _advise(card: _Card, built_for: Version | None) -> Graphics:
    cuda = built_for or _INSTALLERS_CUDA
    if card.capability < (_LEAST_CAPABILITY if cuda > (12, 6) else _LEAST_UP_TO_CUDA_12_6):
        return _on_cpu("old-card", f"the {card.name} is too old a card for Cohortium.")
    # A driver runs every release of CUDA that has its major version.
    outdated = card.cuda[0] < cuda[0]
    update = f"Ask IT to update the driver to one for CUDA {cuda[0]} or later."
    if not built_for:
        install = (
            f"this is the CPU edition of Cohortium. To use the {card.name}, run the installer "
            "whose name ends in “-cuda”, or if you used pip, install a CUDA build of torch."
        )
        return _on_cpu("cpu-build", f"{install} {update}" if outdated else install)
    if outdated:
        return _on_cpu("driver", f"the driver of the {card.name} is too old. {update}")
    return Graphics("ready", f"Training can use the {card.name}.")


def _on_cpu(state: Literal["no-card", "old-card", "cpu-build", "driver"], why: str) -> Graphics:
    return Graphics(state, f"Training runs on the CPU, since {why}")


def _torch_cuda() -> Version | None:
    """Runs torch's version module alone, since importing torch takes seconds."""
    package = find_spec("torch")
    spec = package and PathFinder.find_spec("torch.version", package.submodule_search_locations)
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return tuple(map(int, module.cuda.split(".")[:2])) if module.cuda else None


def _first_card() -> _Card:
    """The one that torch would take."""
    driver = ctypes.CDLL(_DRIVER)

    def call(function: str, *arguments: object) -> None:
        if status := getattr(driver, function)(*arguments):
            raise _DriverError(status)

    def number(function: str, *arguments: int) -> int:
        call(function, ctypes.byref(value := ctypes.c_int()), *arguments)
        return value.value

    call("cuInit", 0)
    if not number("cuDeviceGetCount"):
        raise _DriverError(_NO_DEVICE)
    device, name = number("cuDeviceGet", 0), ctypes.create_string_buffer(256)
    call("cuDeviceGetName", name, len(name), device)
    return _Card(
        name.value.decode(errors="replace"),
        tuple(number("cuDeviceGetAttribute", each, device) for each in _CAPABILITY_ATTRIBUTES),
        divmod(number("cuDriverGetVersion") // 10, 100),
    )
