"""Sums that one patient can move by only a bounded amount."""

import warnings
from collections.abc import Callable

import torch
from opacus import GradSampleModule
from torch import Tensor, nn

# Clip a little inside the bound, so that float32 rounding can't carry a sum past it.
_MARGIN = 1 - 1e-5
# Opacus's hooks want just what this warns of.
warnings.filterwarnings("ignore", "Full backward hook is firing")


def clipped_sum(rows: Tensor, bound: float) -> Tensor:
    """The sum of a row a patient, each cut to length `bound`. A non-finite row counts as zero."""
    lengths: Tensor = torch.linalg.vector_norm(rows, dim=1)
    factors = (bound * _MARGIN / lengths).clamp_(max=1).nan_to_num_(0)
    return factors @ rows.nan_to_num(0, 0, 0)


class GradientClipper:
    """Sums each patient's clipped gradient, from Opacus's per-sample gradients."""

    def __init__(self, network: nn.Module) -> None:
        self._parameters = list(network.parameters())
        self._hooks = GradSampleModule(network, loss_reduction="sum")

    def clipped_sum(self, patient_losses: Callable[[], Tensor], bound: float) -> Tensor:
        """`patient_losses` runs the network on a batch that is not empty."""
        patient_losses().sum().backward()  # type: ignore[no-untyped-call]
        gradients = [parameter.grad_sample.flatten(1) for parameter in self._parameters]  # type: ignore[attr-defined]
        self._hooks.zero_grad(set_to_none=True)
        return clipped_sum(torch.cat(gradients, dim=1), bound)
