"""The layers of each built-in network. The coordinator and the sites both build from these."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from coordinator.contract.features import REGION_CLASSES, Kind
from coordinator.contract.recipe import FedCrohn, Linear, Mosahit, MultimodalGnn
from coordinator.contract.study import Study

ATTENTION_HEADS = 2
ATTENTION_WIDTH = 200
FUSED_WIDTH = 40
BILINEAR_FACTORS = 20
GRU_LAYERS = 2


@dataclass(frozen=True)
class Parameter:
    name: str
    shape: tuple[int, ...]
    initial: Literal["zeros", "ones", "uniform"] = "zeros"
    # "uniform" draws from ±bound.
    bound: float = 0.0

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Layer:
    """A linear layer, or a LayerNorm if it has no `outputs`."""

    name: str
    inputs: int
    outputs: int | None = None
    bias: bool = True
    from_zero: bool = False

    @property
    def parameters(self) -> list[Parameter]:
        weight, bias = f"{self.name}.weight", f"{self.name}.bias"
        if self.outputs is None:
            return [Parameter(weight, (self.inputs,), "ones"), Parameter(bias, (self.inputs,))]
        shapes = {weight: (self.outputs, self.inputs), bias: (self.outputs,)}
        return [
            Parameter(name, shape, "zeros" if self.from_zero else "uniform", self.inputs**-0.5)
            for name, shape in shapes.items()
            if self.bias or name == weight
        ]


def layers_of(study: Study, widths: dict[Kind, int]) -> list[Layer]:
    """`widths` gives the number of inputs of each kind."""
    heads = bool(study.outcome.binary) + bool(study.outcome.survival)
    match study.network:
        case Linear():
            return [Layer("output", sum(widths.values()), heads, from_zero=True)]
        case FedCrohn():
            genes = study.features["variants"]
            return [
                Layer("gene", len(REGION_CLASSES) + genes.score_count, 1),
                Layer("output", len(genes.names), heads),
            ]
        case Mosahit() as network:
            assert study.outcome.survival is not None
            return _mosahit(network, widths, len(study.outcome.survival.bin_edges_days) + 1)
        case MultimodalGnn() as network:
            return [*_gnn(study, network, widths), Layer("output", network.width, heads)]


def _mosahit(network: Mosahit, widths: dict[Kind, int], bins: int) -> list[Layer]:
    layers, token = [], network.widths[-1]
    for kind, width in widths.items():
        layers += _stack(kind, width, *network.widths)
        layers += [Layer(f"{kind}_norm_{at}", network.widths[at]) for at in range(2)]
    fused = token * len(widths) if network.fusion == "concatenation" else token
    if network.fusion == "attention":
        layers.append(Layer("attention", token, 3 * ATTENTION_HEADS * ATTENTION_WIDTH, bias=False))
        layers.append(Layer("head", ATTENTION_WIDTH * len(widths), FUSED_WIDTH))
        fused = ATTENTION_HEADS * FUSED_WIDTH
    elif network.fusion == "bilinear":
        layers += [Layer(f"{k}_factors", token, FUSED_WIDTH * BILINEAR_FACTORS) for k in widths]
        fused = FUSED_WIDTH
    return [
        *layers,
        Layer("fused_norm", fused),
        *_stack("fused", fused, 100, 60),
        Layer("output", 60, bins),
    ]


def _gnn(study: Study, network: MultimodalGnn, widths: dict[Kind, int]) -> list[Layer]:
    layers, hidden = [], network.width
    for kind, width in widths.items():
        if kind == "timeline":
            for at in range(GRU_LAYERS):
                inputs = hidden if at else len(study.features[kind].names)
                layers.append(Layer(f"gru_input_{at}", inputs, 3 * hidden))
                layers.append(Layer(f"gru_state_{at}", hidden, 3 * hidden))
        else:
            layers += [Layer(f"{kind}_encoder", width, hidden), *_stack(kind, *[hidden] * 4)]
            if network.reconstruction_weight:
                layers.append(Layer(f"{kind}_decoder", hidden, width))
    messages = [f"{kind}_message" for kind in widths] if network.weights_per_kind else ["message"]
    layers += [Layer(name, hidden * len(widths), hidden) for name in messages]
    if network.time_attention and "timeline" in widths:
        layers += [Layer("time_key", hidden, hidden), Layer("time_query", hidden, 1, bias=False)]
    return layers


def _stack(name: str, *widths: int) -> list[Layer]:
    return [Layer(f"{name}_{at}", *sizes) for at, sizes in enumerate(pairwise(widths))]
