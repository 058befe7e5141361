"""Sums that one patient can move by only a bounded amount."""

import warnings
from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor, nn

from siteapp.privacy.groups import Groups

# Clip a little inside the bound, so that float32 rounding can't carry a sum past it.
_MARGIN = 1 - 1e-5
# Opacus's hooks want just what this warns of.
warnings.filterwarnings("ignore", "Full backward hook is firing")


def clipping_factors(lengths: Tensor, bound: float) -> Tensor:
    """What cuts each length to the bound; zero where the length is not finite."""
    return (bound * _MARGIN / lengths).clamp_(max=1).nan_to_num_(0)


def without_junk(rows: Tensor, factors: Tensor) -> Tensor:
    """Zero times infinity is NaN, so rows whose factor is zero have to be cleared."""
    return rows if factors.all() else rows.nan_to_num(0, 0, 0)


def clipped_sum(rows: Tensor, bound: float) -> Tensor:
    """The sum of a row a patient, each cut to length `bound`. A non-finite row counts as zero."""
    factors = clipping_factors(torch.linalg.vector_norm(rows, dim=1), bound)
    return factors @ without_junk(rows, factors)


class Clipper(Protocol):
    def accumulate(
        self,
        loss: Callable[[], Tensor],
        groups: Groups | None,
        *,
        bound: float,
        scale: float,
        total: Tensor,
        keep: bool,
    ) -> None:
        """Put `scale` times the sum of clipped gradients in `total`, or add it if `keep`.

        `loss` runs the network on a batch that is not empty, and sums over its patients.
        A gradient is one patient's, or one group's if there are groups.
        """


class SampleClipper:
    """From Opacus's per-sample gradients, which take a copy of the weights for each patient."""

    def __init__(self, network: nn.Module) -> None:
        from opacus import GradSampleModule  # Slow to load, and large networks don't use it.

        self._parameters = list(network.parameters())
        self._hooks = GradSampleModule(network, loss_reduction="sum")

    def accumulate(
        self,
        loss: Callable[[], Tensor],
        groups: Groups | None,
        *,
        bound: float,
        scale: float,
        total: Tensor,
        keep: bool,
    ) -> None:
        try:
            loss().backward()  # type: ignore[no-untyped-call]
            rows = torch.cat([p.grad_sample.flatten(1) for p in self._parameters], dim=1)  # type: ignore[attr-defined]
        finally:
            self._hooks.zero_grad(set_to_none=True)
        if groups is not None:
            rows = groups.pad(rows).sum(dim=1)
        summed = clipped_sum(rows, bound).mul_(scale)
        total.copy_(summed.add_(total) if keep else summed)
