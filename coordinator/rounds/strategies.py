"""How the coordinator turns the sites' mean update into a step.

FedAvgM is from Hsu et al. 2019; FedAdagrad, FedAdam and FedYogi are Algorithm 2 of
Reddi et al. 2021. FedProx differs from FedAvg only at the sites.
"""

import numpy as np

from coordinator.contract.layout import Model, Vector
from coordinator.contract.recipe import Recipe
from coordinator.rounds.preprocessing import CENSUS_NOISE


def apply_update(model: Model, round_: int, update: Vector, memory: dict[str, Vector]) -> None:
    """Move the weights, in place, by the sites' mean update in this round."""
    recipe, weights = model.layout.study.recipe, model.weights
    if recipe.method == "full-batch" and recipe.weight_decay:
        update -= recipe.learning_rate * recipe.weight_decay * weights
    step = server_step(recipe, round_, update, memory)
    # The intercepts go at full speed: until they fit, errors in the centres bias every slope.
    slopes = len(weights) - model.layout.parameters[-1].size
    weights[:slopes] += _scaled(step[:slopes], _caution(recipe, memory))
    weights[slopes:] += step[slopes:]
    if recipe.averaged_rounds > 1 and round_ > recipe.rounds - recipe.averaged_rounds:
        # Rounds can be lost, so the sum is kept with its count.
        total = memory.setdefault("sum and count", np.zeros(len(weights) + 1, np.float32))
        total += np.append(weights, np.float32(1))
        if round_ == recipe.rounds:
            weights[:] = total[:-1] / total[-1]


def server_step(recipe: Recipe, round_: int, update: Vector, memory: dict[str, Vector]) -> Vector:
    """The change to the weights. `memory` is updated, and must be kept between rounds."""
    adaptive = recipe.strategy in ("fedadagrad", "fedadam", "fedyogi")
    # An adaptive step is about the rate for a large update, and rate / adaptivity of a small one.
    rate = recipe.server_rate or (max(0.1, 2 * recipe.server_adaptivity) if adaptive else 1.0)
    if recipe.strategy in ("fedavg", "fedprox"):
        return _scaled(update, rate)
    momentum = memory.setdefault("momentum", np.zeros_like(update))
    decay = 0.0 if recipe.strategy == "fedadagrad" else recipe.server_momentum
    momentum *= decay
    if recipe.strategy == "fedavgm":
        momentum += update
        return _scaled(momentum, rate)
    momentum += (1 - decay) * update
    variance = memory.setdefault("variance", np.zeros_like(update))
    square = np.square(update)
    if recipe.strategy == "fedadagrad":
        variance += square
    elif recipe.strategy == "fedadam":
        variance += (1 - recipe.server_variance_decay) * (square - variance)
        # Adam's correction for starting from zero, with the rounds counted as Flower does.
        rate *= (1 - recipe.server_variance_decay ** (round_ + 1)) ** 0.5
        rate /= 1 - decay ** (round_ + 1)
    else:
        variance += (1 - recipe.server_variance_decay) * square * np.sign(square - variance)
    steadied = np.divide(momentum, np.sqrt(variance) + recipe.server_adaptivity, dtype=np.float32)
    return _scaled(steadied, rate)


def _caution(recipe: Recipe, memory: dict[str, Vector]) -> float:
    """Shorter steps stop the fit early, as a ridge penalty that grows with the noise would."""
    if recipe.noise_tolerance is None or CENSUS_NOISE not in memory:
        return 1.0
    variance = float(memory[CENSUS_NOISE][0]) ** 2 * recipe.centre_share / (1 - recipe.centre_share)
    return 1 / (1 + variance / recipe.noise_tolerance**2)


def _scaled(step: Vector, rate: float) -> Vector:
    return step if rate == 1 else step * np.float32(rate)
