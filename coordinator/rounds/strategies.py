"""How the coordinator turns the sites' mean update into a step.

FedAvgM is from Hsu et al. 2019; FedAdagrad, FedAdam and FedYogi are Algorithm 2 of
Reddi et al. 2021. FedProx differs from FedAvg only at the sites.
"""

import numpy as np

from coordinator.contract.layout import Vector
from coordinator.contract.recipe import Recipe


def server_step(recipe: Recipe, update: Vector, memory: dict[str, Vector]) -> Vector:
    """The change to the weights. `memory` is updated, and must be kept between rounds."""
    if recipe.strategy in ("fedavg", "fedprox"):
        return _scaled(update, recipe.server_rate)
    momentum = memory.setdefault("momentum", np.zeros_like(update))
    decay = 0.0 if recipe.strategy == "fedadagrad" else recipe.server_momentum
    momentum *= decay
    if recipe.strategy == "fedavgm":
        momentum += update
        return _scaled(momentum, recipe.server_rate)
    momentum += (1 - decay) * update
    variance = memory.setdefault("variance", np.zeros_like(update))
    square = np.square(update)
    if recipe.strategy == "fedadagrad":
        variance += square
    elif recipe.strategy == "fedadam":
        variance += (1 - recipe.server_variance_decay) * (square - variance)
    else:
        variance += (1 - recipe.server_variance_decay) * square * np.sign(square - variance)
    steadied = np.divide(momentum, np.sqrt(variance) + recipe.server_adaptivity, dtype=np.float32)
    return _scaled(steadied, recipe.server_rate)


def _scaled(step: Vector, rate: float) -> Vector:
    return step if rate == 1 else step * np.float32(rate)
