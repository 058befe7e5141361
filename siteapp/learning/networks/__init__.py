"""The built-in networks. Their layers are those of `Layout.layers`, name for name."""

import torch

from coordinator.contract import recipe
from coordinator.contract.layout import Layout
from siteapp.learning.networks.base import Network
from siteapp.learning.networks.gnn import GraphNetwork
from siteapp.learning.networks.mosahit import MosahitNetwork
from siteapp.learning.networks.small import GeneNetwork, LinearNetwork

__all__ = ["Network", "build_network"]


def build_network(layout: Layout, device: torch.device) -> Network:
    match layout.study.network:
        case recipe.Linear() as settings:
            return LinearNetwork(layout, device, settings)
        case recipe.FedCrohn() as settings:
            return GeneNetwork(layout, device, settings)
        case recipe.Mosahit() as settings:
            return MosahitNetwork(layout, device, settings)
        case recipe.MultimodalGnn() as settings:
            return GraphNetwork(layout, device, settings)
