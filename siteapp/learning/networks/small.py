"""The linear model, and FedCrohn's network."""

import torch
from torch import Tensor
from torch.nn import functional

from coordinator.contract.features import REGION_CLASSES
from coordinator.contract.layout import Layout
from coordinator.contract.recipe import FedCrohn, Linear
from siteapp.learning.batch import Batch
from siteapp.learning.networks.base import Network
from siteapp.privacy.groups import Groups
from siteapp.privacy.layer_rows import LayerRows


class LinearNetwork(Network):
    def __init__(self, layout: Layout, device: torch.device, settings: Linear) -> None:
        super().__init__(layout, device)
        self._length = settings.input_length

    def forward(self, inputs: Tensor) -> Tensor:
        return self.through("output", inputs)

    def loss(self, batch: Batch, groups: Groups | None = None) -> Tensor:
        if not (self.training and self._length):
            return super().loss(batch)
        # Weighted so that clipping depends on the misfit alone. It would otherwise cut events
        # more in patients with unusual values, and so make those values look protective.
        lengths: Tensor = (torch.linalg.vector_norm(batch.inputs, dim=1).square() + 1).sqrt()
        losses = self.outcome_losses(self(batch.inputs), batch, bounded=True)
        return losses @ (self._length / lengths)

    def known_slopes(self, batch: Batch) -> list[LayerRows]:
        if self._length or self.layout.study.outcome.survival:
            return []
        log_odds = torch.addmv(self.weights[-1] + batch.log_odds, batch.inputs, self.weights[:-1])
        slopes = log_odds.sigmoid_().sub_(batch.label).mul_(batch.labelled)
        return [
            LayerRows(
                self.get_submodule("output"), batch.inputs.unsqueeze(1), slopes.view(-1, 1, 1)
            )
        ]


class GeneNetwork(Network):
    """One neuron that all genes share, then a logistic layer over the genes."""

    def __init__(self, layout: Layout, device: torch.device, settings: FedCrohn) -> None:
        super().__init__(layout, device)
        self._dropout = settings.dropout
        genes = layout.study.features["variants"]
        unknown = (0.0,) * genes.score_count
        scores = [genes.scores.get(name, unknown) for name in genes.names]
        self._scores = torch.tensor(scores, dtype=torch.float32, device=device)

    def forward(self, inputs: Tensor) -> Tensor:
        counts = torch.unflatten(inputs, 1, (-1, len(REGION_CLASSES)))
        genes = torch.cat([counts, self._scores.expand(len(inputs), -1, -1)], dim=2)
        burdens = functional.leaky_relu(self.through("gene", genes)[..., 0])
        return self.through("output", self.dropped(burdens, self._dropout))
