"""Fed-MM-GNN: an encoder and a similarity graph for each kind, then attention over time.

Graphs join the patients of one training group. A patient who is scored has no neighbours but
themselves, so the model needs nobody else's data.
"""

import torch
from torch import Tensor
from torch.nn import functional

from coordinator.contract.features import Kind
from coordinator.contract.layers import GRU_LAYERS
from coordinator.contract.layout import Layout
from coordinator.contract.recipe import MultimodalGnn
from siteapp.learning.batch import Batch
from siteapp.learning.networks.base import Network
from siteapp.privacy.groups import Groups


class GraphNetwork(Network):
    def __init__(self, layout: Layout, device: torch.device, settings: MultimodalGnn) -> None:
        super().__init__(layout, device)
        self._settings = settings
        self.binary_weight, self.survival_weight = settings.binary_weight, settings.survival_weight

    def forward(self, inputs: Tensor) -> Tensor:
        return self._outputs(inputs, self._codes(inputs), None)

    def loss(self, batch: Batch, groups: Groups | None = None) -> Tensor:
        codes = self._codes(batch.inputs)
        loss = self.outcome_losses(self._outputs(batch.inputs, codes, groups), batch).sum()
        if weight := self._settings.reconstruction_weight:
            for kind, code in codes.items():
                original = batch.inputs[:, self.layout.blocks[kind]]
                errors = (self.through(f"{kind}_decoder", code) - original).square()
                loss = loss + weight * errors.mean(dim=1).sum()
        return loss

    def _codes(self, inputs: Tensor) -> dict[Kind, Tensor]:
        """The autoencoders' middle layers."""
        return {
            kind: self.through(f"{kind}_encoder", inputs[:, place])
            for kind, place in self.layout.blocks.items()
            if kind != "timeline"
        }

    def _outputs(self, inputs: Tensor, codes: dict[Kind, Tensor], groups: Groups | None) -> Tensor:
        # Each is [patients, months, width], with one month for what doesn't change.
        embeddings = {kind: self._perceptron(kind, code)[:, None] for kind, code in codes.items()}
        if place := self.layout.blocks.get("timeline"):
            measurements = len(self.layout.study.features["timeline"].names)
            embeddings["timeline"] = self._gru(
                torch.unflatten(inputs[:, place], 1, (measurements, -1)).mT
            )
        states = torch.cat(torch.broadcast_tensors(*embeddings.values()), dim=2)  # type: ignore[no-untyped-call]
        messages = []
        for kind, embedding in embeddings.items():
            heard = states
            if groups is not None and self._settings.neighbours:
                features = codes.get(kind, embedding[:, -1]).detach()
                edges = similarity_graph(features, groups, self._settings.neighbours)
                heard = groups.unpad(edges @ groups.pad(states.flatten(1))).view_as(states)
            name = f"{kind}_message" if self._settings.weights_per_kind else "message"
            messages.append(self.through(name, heard))
        hidden = torch.stack(messages).sum(dim=0).relu()
        if self._settings.time_attention and "timeline" in embeddings:
            scores = self.through("time_query", self.through("time_key", hidden).tanh())
            return self.through("output", (scores.softmax(dim=1) * hidden).sum(dim=1))
        return self.through("output", hidden.mean(dim=1))

    def _perceptron(self, kind: str, hidden: Tensor) -> Tensor:
        for at in range(2):
            hidden = self.through(f"{kind}_{at}", hidden).relu()
        return self.through(f"{kind}_2", hidden)

    def _gru(self, series: Tensor) -> Tensor:
        """torch's GRU, written with Linear layers so that book-keeping can clip it."""
        for at in range(GRU_LAYERS):
            state = series.new_zeros(len(series), self._settings.width)
            states = []
            for seen in self.through(f"gru_input_{at}", series).unbind(dim=1):
                reset, update, new = seen.chunk(3, dim=1)
                kept = self.through(f"gru_state_{at}", state).chunk(3, dim=1)
                candidate = (new + (reset + kept[0]).sigmoid() * kept[2]).tanh()
                state = torch.lerp(candidate, state, (update + kept[1]).sigmoid())
                states.append(state)
            series = torch.stack(states, dim=1)
        return series


def similarity_graph(features: Tensor, groups: Groups, neighbours: int) -> Tensor:
    """[group, to, from] weights of each patient and their nearest others, adding up to 1."""
    directions = groups.pad(functional.normalize(features, dim=1))
    distances = (1 - directions @ directions.mT).clamp(min=0)
    itself = torch.eye(distances.shape[1], dtype=torch.bool, device=distances.device)
    apart = ~(groups.present[:, :, None] & groups.present[:, None, :]) | itself
    median = distances.masked_fill(apart, torch.nan).flatten(1).nanmedian(dim=1).values
    bandwidth = median.nan_to_num(1).clamp(min=1e-6)[:, None, None]
    nearest, who = distances.masked_fill(apart, torch.inf).sort(dim=2, stable=True)
    weights = (-((nearest[..., :neighbours] / bandwidth) ** 2)).exp()
    edges = torch.zeros_like(distances).scatter(2, who[..., :neighbours], weights) + itself
    return edges / edges.sum(dim=2, keepdim=True)
