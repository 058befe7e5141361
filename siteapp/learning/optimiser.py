"""Adam and RMSprop on one flat tensor.

They call torch's functions directly: its optimiser classes would add a third to a small step.
"""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

from coordinator.contract.recipe import Recipe

# Torch's own defaults.
_COMMON: dict[str, Any] = {"eps": 1e-8, "maximize": False}
_ADAM: dict[str, Any] = _COMMON | {"beta1": 0.9, "beta2": 0.999, "amsgrad": False, "fused": True}
_RMSPROP: dict[str, Any] = _COMMON | {
    "alpha": 0.99,
    "momentum": 0,
    "centered": False,
    "foreach": False,
}


class Optimiser:
    def __init__(self, weights: Tensor, recipe: Recipe) -> None:
        self._weights = weights
        self._is_adam = recipe.optimiser == "adam"
        self._terms: dict[str, Any] = {
            "lr": recipe.learning_rate,
            "weight_decay": recipe.weight_decay,
        }
        self._mean, self._square = torch.zeros_like(weights), torch.zeros_like(weights)
        self._steps = weights.new_zeros(())

    def forget(self) -> None:
        for memory in (self._mean, self._square, self._steps):
            memory.zero_()

    def step(self, gradient: Tensor) -> None:
        weights, mean, square, steps = [self._weights], [self._mean], [self._square], [self._steps]
        if self._is_adam:
            adam(weights, [gradient], mean, square, [], steps, **_ADAM, **self._terms)
        else:
            rmsprop(weights, [gradient], square, [], [], steps, **_RMSPROP, **self._terms)
