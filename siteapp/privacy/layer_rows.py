"""What goes into each layer, and the loss's slope at what comes out, a patient at a time."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn


class LayerRows(NamedTuple):
    """Both tensors are [patients, rows, width]."""

    layer: nn.Module
    inputs: Tensor
    slopes: Tensor


def trainable_layers(network: nn.Module) -> list[nn.Module]:
    """In the order of the network's parameters. Each must see patients along its first axis."""
    layers = [each for each in network.modules() if list(each.parameters(recurse=False))]
    if not all(type(layer) in (nn.Linear, nn.LayerNorm) for layer in layers):
        raise TypeError("Clipping knows Linear and LayerNorm layers only")
    return layers


def layer_rows(layers: list[nn.Module], loss: Callable[[], Tensor]) -> list[LayerRows]:
    """One backward pass, which goes to the layers' outputs and not to their weights."""
    calls: list[tuple[nn.Module, Tensor, Tensor]] = []

    def record(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        calls.append((layer, inputs[0].detach(), output))

    hooks = [layer.register_forward_hook(record) for layer in layers]
    try:
        value = loss()
    finally:
        for hook in hooks:
            hook.remove()
    slopes = torch.autograd.grad(value, [call[2] for call in calls], materialize_grads=True)
    found = []
    for layer in layers:
        own = [at for at, call in enumerate(calls) if call[0] is layer]
        inputs = _rows([calls[at][1] for at in own])
        found.append(LayerRows(layer, inputs, _rows([slopes[at] for at in own])))
    return found


def _rows(calls: list[Tensor]) -> Tensor:
    """A layer that is shared, or sees several tokens, has several rows for each patient."""
    rows = [each.reshape(each.shape[0], -1, each.shape[-1]) for each in calls]
    return rows[0] if len(rows) == 1 else torch.cat(rows, dim=1)
