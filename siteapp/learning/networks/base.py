"""What all networks share: their flat weights, and the usual heads for the two outcomes."""

import math
from collections.abc import Callable

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional

from coordinator.contract.layout import Layout, Vector
from siteapp.learning.batch import Batch
from siteapp.learning.device import use_threads_for
from siteapp.privacy.groups import Groups
from siteapp.privacy.layer_rows import LayerRows

# Activations are held for about this many patients at a time.
PATIENTS_AT_ONCE = 2048


class Network(nn.Module):
    """It has no buffers, and without `groups` it treats each patient alone.

    Unless a network says otherwise, its first output adds to a typical patient's log odds and
    its last to their log hazard.
    """

    binary_weight = survival_weight = 1.0

    def __init__(self, layout: Layout, device: torch.device) -> None:
        super().__init__()
        self.layout = layout
        # Private training puts its secret generator here.
        self.uniform: Callable[[int], ArrayLike | Tensor] = torch.rand
        for each in layout.layers:
            if each.outputs is None:
                self.add_module(each.name, nn.LayerNorm(each.inputs, device="meta"))
            else:
                self.add_module(each.name, nn.Linear(each.inputs, each.outputs, each.bias, "meta"))
        # Every parameter is a view of this.
        self.weights = torch.zeros(layout.weight_count, device=device)
        parts = torch.split(self.weights, [each.size for each in layout.parameters])
        for described, part in zip(layout.parameters, parts, strict=True):
            layer, name = described.name.split(".")
            setattr(self.get_submodule(layer), name, nn.Parameter(part.view(described.shape)))

    def load(self, weights: Vector) -> None:
        use_threads_for(len(weights))
        if self.weights.is_cpu:
            self.weights.numpy()[:] = weights
        else:
            self.weights.copy_(torch.tensor(weights))

    def through(self, layer: str, inputs: Tensor) -> Tensor:
        outputs: Tensor = getattr(self, layer)(inputs)
        return outputs

    def dropped(self, values: Tensor, share: float) -> Tensor:
        if not (self.training and share):
            return values
        draws = torch.as_tensor(self.uniform(values.numel()), device=values.device)
        return values * (draws.view_as(values) >= share) / (1 - share)

    def loss(self, batch: Batch, groups: Groups | None = None) -> Tensor:
        """Summed over the batch."""
        return self.outcome_losses(self(batch.inputs), batch).sum()

    def known_slopes(self, batch: Batch) -> list[LayerRows]:
        """The training loss's slopes, where a formula for them is much quicker than autograd."""
        return []

    @torch.no_grad()
    def mean_loss(self, batch: Batch) -> float | None:
        """With each patient alone. None if there is no finite value."""
        if self.training:
            self.eval()
        starts = range(0, len(batch), PATIENTS_AT_ONCE)
        loss = sum(float(self.loss(batch[at : at + PATIENTS_AT_ONCE])) for at in starts)
        return loss / len(batch) if len(batch) and math.isfinite(loss) else None

    def outcome_losses(self, outputs: Tensor, batch: Batch, *, bounded: bool = False) -> Tensor:
        """Negative log likelihoods, a patient each, for outputs of [..., patients, heads].

        `bounded` reweights them so that their slopes just fill the range from -1 to 1. The weights
        don't depend on the outcome, so unlike clipping they leave the predicted chances unbiased.
        """
        outcome, terms = self.layout.study.outcome, []
        if outcome.binary:
            log_odds = outputs[..., 0] + batch.log_odds
            misfit = functional.softplus(log_odds) - batch.label * log_odds
            if bounded:
                misfit = misfit / log_odds.detach().abs().sigmoid()
            terms.append(self.binary_weight * batch.labelled * misfit)
        if outcome.survival:
            # A piecewise exponential model, which uses exact times and needs no risk sets.
            risk = outputs[..., -1]
            expected = batch.hazard * risk.clamp(max=20).exp()
            if bounded:
                # Follow-up stops once a whole event is expected.
                misfit = (expected.detach().clamp(max=1) - batch.event * (expected < 1)) * risk
            else:
                misfit = expected - batch.event * risk
            terms.append(self.survival_weight * misfit)
        return sum(terms[1:], terms[0])

    def log_hazard_ratios(self, outputs: Tensor, batch: Batch, typical: Tensor) -> Tensor:
        """Each patient's log cumulative hazard at each edge, less the `typical` one."""
        return outputs[:, -1:].double().expand(-1, len(typical))
