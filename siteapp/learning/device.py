"""Where training runs."""

import torch

CPU = torch.device("cpu")
_ALL_THREADS = torch.get_num_threads()
_WEIGHTS_WORTH_THREADS = 100_000


def choose_device(allow_gpu: bool = True) -> torch.device:
    return torch.device("cuda" if allow_gpu and torch.cuda.is_available() else "cpu")


def use_threads_for(weights: int) -> None:
    """On a busy computer, threads that wait for each other make a small step ten times slower."""
    torch.set_num_threads(_ALL_THREADS if weights > _WEIGHTS_WORTH_THREADS else 1)


def describe_device(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
