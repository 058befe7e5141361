"""MOSAHit: an encoder for each omics layer, their fusion, and a chance for each time bin."""

import torch
from torch import Tensor
from torch.nn import functional

from coordinator.contract.layers import ATTENTION_HEADS, ATTENTION_WIDTH, BILINEAR_FACTORS
from coordinator.contract.layout import Layout
from coordinator.contract.recipe import Mosahit
from siteapp.learning.batch import Batch
from siteapp.learning.networks.base import Network
from siteapp.privacy.groups import Groups


class MosahitNetwork(Network):
    def __init__(self, layout: Layout, device: torch.device, settings: Mosahit) -> None:
        super().__init__(layout, device)
        self._settings = settings

    def forward(self, inputs: Tensor) -> Tensor:
        tokens = [self._encode(kind, inputs[:, at]) for kind, at in self.layout.blocks.items()]
        hidden = self.through("fused_norm", self._fuse(tokens))
        for at in range(2):
            hidden = self.through(f"fused_{at}", hidden).relu()
        return self.through("output", hidden)

    def loss(self, batch: Batch, groups: Groups | None = None) -> Tensor:
        log_chances = _log_chances(self(batch.inputs), batch)
        bins, last = batch.time_bin[:, None], self.layout.bins - 1
        at_event = log_chances.gather(1, bins)[:, 0]
        later = _log_tails(log_chances).gather(1, (bins + 1).clamp(max=last))[:, 0]
        loss = -(batch.followed * torch.where(batch.event == 1, at_event, later)).sum()
        if groups is None or not self._settings.ranking_weight:
            return loss
        return loss + self._settings.ranking_weight * self._ranking(log_chances, batch, groups)

    def log_hazard_ratios(self, outputs: Tensor, batch: Batch, typical: Tensor) -> Tensor:
        hazards = -_log_tails(_log_chances(outputs.double(), batch))[:, 1:]
        return hazards.clamp(min=1e-12).log() - typical

    def _encode(self, kind: str, hidden: Tensor) -> Tensor:
        for at in range(2):
            hidden = self.through(f"{kind}_norm_{at}", self.through(f"{kind}_{at}", hidden).tanh())
        return self.through(f"{kind}_2", hidden).sigmoid()

    def _fuse(self, tokens: list[Tensor]) -> Tensor:
        match self._settings.fusion:
            case "concatenation":
                return torch.cat(tokens, dim=1)
            case "sum":
                return torch.stack(tokens).sum(dim=0)
            case "bilinear":
                pairs = zip(self.layout.blocks, tokens, strict=True)
                product = torch.stack([self.through(f"{k}_factors", t) for k, t in pairs]).prod(0)
                return _normalised(torch.unflatten(product, 1, (-1, BILINEAR_FACTORS)).sum(dim=2))
            case "attention":
                projected = self.through("attention", torch.stack(tokens, dim=1))
                split = torch.unflatten(projected, 2, (3, ATTENTION_HEADS, ATTENTION_WIDTH))
                queries, keys, values = split.permute(2, 0, 3, 1, 4)
                attention = (queries @ keys.mT * ATTENTION_WIDTH**-0.5).softmax(dim=-1)
                return _normalised(self.through("head", (attention @ values).flatten(2))).flatten(1)

    def _ranking(self, log_chances: Tensor, batch: Batch, groups: Groups) -> Tensor:
        """Each group's mean penalty over its comparable pairs, once for each of its patients."""
        incidence = groups.pad(log_chances.exp().cumsum(dim=1))
        days, event, bins = map(groups.pad, (batch.days, batch.event, batch.time_bin))
        # [group, i, j]: the chance that j has had the event by the time of i.
        by_then = incidence.mT.gather(1, bins[:, :, None].expand(-1, -1, bins.shape[1]))
        lead = by_then - by_then.diagonal(dim1=1, dim2=2)[:, :, None]
        comparable = event[:, :, None] * (days[:, :, None] < days[:, None, :])
        penalties = (comparable * (lead / self._settings.ranking_temperature).exp()).sum((1, 2))
        return (penalties / comparable.sum((1, 2)).clamp(min=1) * groups.present.sum(1)).sum()


def _log_chances(outputs: Tensor, batch: Batch) -> Tensor:
    return (outputs + batch.log_chances).log_softmax(dim=1)


def _log_tails(log_chances: Tensor) -> Tensor:
    """Of the event falling in each bin or a later one."""
    return log_chances.flip(1).logcumsumexp(dim=1).flip(1)


def _normalised(values: Tensor) -> Tensor:
    """A signed square root, smoothed where its slope would be infinite, then unit length."""
    return functional.normalize(values * (values.square() + 1e-6) ** -0.25, dim=-1)
