"""Sums that one patient can move by only a bounded amount."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from siteapp.privacy.groups import Groups
from siteapp.privacy.layer_rows import LayerRows, layer_rows, trainable_layers

# Clip a little inside the bound, so that float32 rounding can't carry a sum past it.
_MARGIN = 1 - 1e-5


def clipping_factors(lengths: Tensor, bound: float) -> Tensor:
    """What cuts each length to the bound; zero where the length is not finite."""
    return (bound * _MARGIN / lengths).clamp_(max=1).nan_to_num_(0)


def clipped_sum(rows: Tensor, bound: float) -> Tensor:
    """The sum of a row a patient, each cut to length `bound`. A non-finite row counts as zero."""
    factors = clipping_factors(torch.linalg.vector_norm(rows, dim=1), bound)
    return factors @ (rows if factors.all() else rows.nan_to_num(0, 0, 0))


class Clipper(ABC):
    def __init__(self, network: nn.Module) -> None:
        self._layers = trainable_layers(network)

    def accumulate(self, loss: Callable[[], Tensor], groups: Groups | None, **terms: Any) -> None:
        """`loss` runs the network on a batch that is not empty, and sums over its patients."""
        self.accumulate_rows(layer_rows(self._layers, loss), groups, **terms)

    @abstractmethod
    def accumulate_rows(
        self,
        layers: list[LayerRows],
        groups: Groups | None,
        *,
        bound: float,
        scale: float,
        total: Tensor,
        keep: bool,
    ) -> None:
        """Put `scale` times the sum of clipped gradients in `total`, or add it if `keep`.

        A gradient is one patient's, or one group's if there are groups.
        """


class SampleClipper(Clipper):
    """From Opacus's per-sample gradients, which take a copy of the weights for each patient."""

    def __init__(self, network: nn.Module) -> None:
        from opacus import GradSampleModule  # Slow to load.

        super().__init__(network)
        # Its samplers are called directly: its backward hooks would double a small step's time.
        self._samplers = GradSampleModule.GRAD_SAMPLERS

    def accumulate_rows(
        self,
        layers: list[LayerRows],
        groups: Groups | None,
        *,
        bound: float,
        scale: float,
        total: Tensor,
        keep: bool,
    ) -> None:
        gradients = [
            gradient.flatten(1)
            for layer, inputs, slopes in layers
            for gradient in self._samplers[type(layer)](layer, [inputs], slopes).values()
        ]
        rows = torch.cat(gradients, dim=1)
        if groups is not None:
            rows = groups.pad(rows).sum(dim=1)
        summed = clipped_sum(rows, bound).mul_(scale)
        total.copy_(summed.add_(total) if keep else summed)
