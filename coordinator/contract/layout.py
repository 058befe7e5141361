"""Every array's name, shape and initial rule, derived from the study alone."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from coordinator.contract.errors import ProtocolError
from coordinator.contract.features import Kind
from coordinator.contract.study import Study

Vector = NDArray[np.float32]
SCORE_BINS = 16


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
class Input:
    """One value that the network sees, with the study's public facts about it."""

    kind: Kind
    name: str
    typical: float
    spread: float
    scale: float


class Layout:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.inputs = _inputs(study)
        self.width = len(self.inputs)
        self.typical = np.array([each.typical for each in self.inputs], np.float32)
        self.spread = np.array([each.spread for each in self.inputs], np.float32)
        self.scale = np.array([each.scale for each in self.inputs], np.float32)
        self.parameters = [
            Parameter("output.weight", (1, self.width)),
            Parameter("output.bias", (1,)),
        ]
        self.weight_count = sum(parameter.size for parameter in self.parameters)
        # Held-out patients, counted by outcome and score.
        self.histogram_size = 2 * SCORE_BINS

    @property
    def model_bytes(self) -> int:
        return 4 * (self.width + self.weight_count)

    def initial_model(self, generator: np.random.Generator) -> "Model":
        parts = [self.typical]
        for parameter in self.parameters:
            if parameter.initial == "uniform":
                draws = generator.random(parameter.size, np.float32)
                parts.append((2 * draws - 1) * np.float32(parameter.bound))
            else:
                parts.append(np.full(parameter.size, parameter.initial == "ones", np.float32))
        return Model(self, np.concatenate(parts))

    def decode_model(self, payload: bytes | bytearray) -> "Model":
        if len(payload) != self.model_bytes:
            raise ProtocolError("The model does not have the shape that the study approves.")
        values = np.frombuffer(payload, "<f4")
        if not np.isfinite(values).all():
            raise ProtocolError("The model holds values that are not finite numbers.")
        return Model(self, values)


@dataclass(frozen=True)
class Model:
    """The preprocessing record and the weights, in one flat vector."""

    layout: Layout
    values: Vector

    @property
    def centre(self) -> Vector:
        return self.values[: self.layout.width]

    @property
    def weights(self) -> Vector:
        return self.values[self.layout.width :]

    def named_weights(self) -> dict[str, Vector]:
        parameters = self.layout.parameters
        parts = np.split(self.weights, np.cumsum([each.size for each in parameters])[:-1])
        return {
            each.name: part.reshape(each.shape)
            for each, part in zip(parameters, parts, strict=True)
        }


def _inputs(study: Study) -> list[Input]:
    inputs = []
    for kind, block in study.features.items():
        columns = block.columns(kind)
        columns_each = len(columns) // len(block.names)
        for position, column in enumerate(columns):
            name = block.names[position // columns_each]
            if levels := block.categories.get(name):
                share = 1 / len(levels)
                inputs += [Input(kind, f"{name}={level}", share, 0.5, 1.0) for level in levels]
            elif name in block.ranges:
                low, high = block.ranges[name]
                quarter = (high - low) / 4
                inputs.append(Input(kind, column, (low + high) / 2, quarter, quarter))
            else:
                inputs.append(Input(kind, column, block.typical, block.spread, block.scale))
    return inputs
