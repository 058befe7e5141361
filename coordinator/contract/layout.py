"""Every array's name, shape and initial rule, derived from the study alone."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from coordinator.contract.census import Census
from coordinator.contract.errors import ProtocolError
from coordinator.contract.features import Kind
from coordinator.contract.inputs import Input, inputs_of
from coordinator.contract.layers import layers_of
from coordinator.contract.life_table import GUESSED_RATE
from coordinator.contract.pooled import histogram_shapes
from coordinator.contract.recipe import Linear
from coordinator.contract.study import Study

Vector = NDArray[np.float32]
# Past about this many features, a kind gains little more of the inputs' length.
_LEARNABLE_FEATURES = 10


class Layout:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.inputs: list[Input] = []
        self.blocks: dict[Kind, slice] = {}
        for kind, block in study.features.items():
            start = len(self.inputs)
            self.inputs += inputs_of(kind, block)
            self.blocks[kind] = slice(start, len(self.inputs))
        self.width = len(self.inputs)
        self.typical = np.array([each.typical for each in self.inputs], np.float32)
        self.spread = np.array([each.spread for each in self.inputs], np.float32)
        self.scale = np.array([each.scale for each in self.inputs], np.float32)
        # For each input, the one whose measured centre and scale it takes, or -1.
        self.measured_at = np.array(
            [
                -1 if e.measured_at is None else at + e.measured_at
                for at, e in enumerate(self.inputs)
            ]
        )
        self.widths = {kind: place.stop - place.start for kind, place in self.blocks.items()}

        survival = study.outcome.survival
        self.edges = np.array(survival.bin_edges_days if survival else (), np.float64)
        self.bins = len(self.edges) + 1
        self.layers = layers_of(study, self.widths)
        self.parameters = [each for layer in self.layers for each in layer.parameters]
        self.weight_count = sum(parameter.size for parameter in self.parameters)
        self.histogram_size = sum(map(math.prod, histogram_shapes(study).values()))

        self._first_record = {
            "centre": self.typical,
            "scale": self.scale,
            "log_odds": np.zeros(1, np.float32),
            "log_rates": np.full(self.bins, math.log(GUESSED_RATE), np.float32),
            "known": np.array([bool(study.outcome.binary), bool(survival)], np.float32),
        }
        self.record_size = sum(map(len, self._first_record.values()))
        self.shapes = {f"preprocessing.{k}": each.shape for k, each in self._first_record.items()}
        self.shapes |= {each.name: each.shape for each in self.parameters}

    @cached_property
    def census(self) -> Census:
        return Census(self)

    @cached_property
    def gain(self) -> Vector:
        """What each standardised input is multiplied by."""
        network, gain = self.study.network, np.ones(self.width, np.float32)
        if isinstance(network, Linear) and network.input_length:
            counts = np.array([len(block.names) for block in self.study.features.values()])
            claims = counts / (counts + _LEARNABLE_FEATURES)
            for place, claim in zip(self.blocks.values(), claims / claims.sum(), strict=True):
                shares = np.array([each.share for each in self.inputs[place]])
                gain[place] = network.input_length * np.sqrt(claim * shares / shares.sum())
        return gain

    @property
    def model_bytes(self) -> int:
        return 4 * (self.record_size + self.weight_count)

    def initial_model(self, generator: np.random.Generator) -> "Model":
        parts = list(self._first_record.values())
        for parameter in self.parameters:
            if parameter.initial == "uniform":
                draws = generator.random(parameter.size, np.float32)
                parts.append((2 * draws - 1) * np.float32(parameter.bound))
            else:
                parts.append(np.full(parameter.size, parameter.initial == "ones", np.float32))
        return Model(self, np.concatenate(parts))

    def decode_model(self, payload: memoryview) -> "Model":
        if len(payload) != self.model_bytes:
            raise ProtocolError("The model does not have the shape that the study approves.")
        values = np.frombuffer(payload, "<f4")
        if not np.isfinite(values).all():
            raise ProtocolError("The model holds values that are not finite numbers.")
        return Model(self, values)


@dataclass(frozen=True)
class Model:
    """The preprocessing record and the weights, in one flat vector. Its parts are views."""

    layout: Layout
    values: Vector

    @property
    def record(self) -> Vector:
        return self.values[: self.layout.record_size]

    @property
    def centre(self) -> Vector:
        return self.values[: self.layout.width]

    @property
    def scale(self) -> Vector:
        return self.values[self.layout.width : 2 * self.layout.width]

    @property
    def log_odds(self) -> Vector:
        """One value: of the yes-or-no outcome, for a typical patient."""
        return self.record[2 * self.layout.width :][:1]

    @property
    def log_rates(self) -> Vector:
        """Of the event, a year, in each time bin."""
        return self.record[2 * self.layout.width + 1 : -2]

    @property
    def known(self) -> Vector:
        """The shares of training patients with a label, and with a survival time."""
        return self.record[-2:]

    @property
    def weights(self) -> Vector:
        return self.values[self.layout.record_size :]

    def named_arrays(self) -> dict[str, Vector]:
        shapes = self.layout.shapes
        parts = np.split(self.values, np.cumsum([*map(math.prod, shapes.values())])[:-1])
        return {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)}
