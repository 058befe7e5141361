"""The built-in networks. Their parameters match `Layout.parameters`, name for name."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from coordinator.contract.layout import Layout, Vector


class Network(nn.Module):
    """Maps inputs to outputs for each patient alone; it has no buffers."""

    def patient_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(outputs[:, 0], labels, reduction="none")

    def scores(self, outputs: Tensor) -> Tensor:
        """From 0 to 1; higher means that the outcome is likelier."""
        return outputs[:, 0].double().sigmoid()


class LinearNetwork(Network):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.output = nn.Linear(layout.width, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.output(inputs)
        return outputs


def build_network(layout: Layout, device: torch.device) -> tuple[Network, Tensor]:
    """The network, and one flat tensor of which all its parameters are views."""
    network = LinearNetwork(layout).to(device)
    weights = torch.zeros(layout.weight_count, device=device)
    parts = torch.split(weights, [each.size for each in layout.parameters])
    for described, part in zip(layout.parameters, parts, strict=True):
        network.get_parameter(described.name).data = part.view(described.shape)
    return network, weights


def load_weights(weights: Tensor, values: Vector) -> None:
    weights.copy_(torch.from_numpy(values if values.flags.writeable else values.copy()))
