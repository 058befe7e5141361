"""Where training runs."""

import torch

CPU = torch.device("cpu")


def choose_device(allow_gpu: bool = True) -> torch.device:
    return torch.device("cuda" if allow_gpu and torch.cuda.is_available() else "cpu")


def describe_device(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
