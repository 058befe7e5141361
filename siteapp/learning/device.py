"""Where training runs."""

from collections.abc import Callable
from typing import TypeVar

import torch

CPU = torch.device("cpu")
_ALL_THREADS = torch.get_num_threads()
_WEIGHTS_WORTH_THREADS = 100_000
T = TypeVar("T")


class Processor:
    """The GPU for as long as it can do the work, and from then on the CPU."""

    def __init__(self, allow_gpu: bool = True) -> None:
        self.device, self.description = (allow_gpu and find_gpu()) or (CPU, "CPU")

    def run(self, work: Callable[[torch.device], T]) -> T:
        """`work` may be started again, so it must change nothing until it can't fail."""
        if self.device != CPU:
            try:
                return work(self.device)
            except RuntimeError as error:
                # Torch has no one class for a GPU's errors. Any other recurs on the CPU.
                full = isinstance(error, torch.OutOfMemoryError)
                fault = "has too little free memory for this study" if full else "gave an error"
                self.device, self.description = CPU, f"CPU, since {self.description} {fault}"
        return work(CPU)


def find_gpu() -> tuple[torch.device, str] | None:
    if not torch.cuda.is_available():
        return None
    try:
        return torch.device("cuda"), torch.cuda.get_device_name()
    except RuntimeError:
        return CPU, "CPU, since the GPU could not be started"


def use_threads_for(weights: int) -> None:
    """On a busy computer, threads that wait for each other make a small step ten times slower."""
    threads = _ALL_THREADS if weights > _WEIGHTS_WORTH_THREADS else 1
    if threads != torch.get_num_threads():
        torch.set_num_threads(threads)
