"""What a site sends in a round: fixed-point integers that the coordinator only adds up.

An upload is a site's noisy sum, then the number of patients it stands for (its mass), then
a check word. Sums wrap at 2³², so that masks cancel exactly.
"""

import numpy as np
from numpy.typing import NDArray

from coordinator.contract.layout import Layout, Vector
from coordinator.contract.recipe import Recipe
from coordinator.contract.schedule import phase_of

Words = NDArray[np.uint32]
STEPS_PER_UNIT = 1 << 12
# There is room for a total of 2¹⁹, and a unit of mass adds at most 4 to any sum of the census.
MAX_MASS = 120_000
_LARGEST = float(2**31 - 128)
# Large arrays are converted in parts that stay in the processor's cache.
_BLOCK = 1 << 16


def upload_words(layout: Layout, index: int) -> int:
    sizes = {
        "census": layout.census.size,
        "train": layout.weight_count,
        "evaluate": layout.histogram_size,
    }
    return sizes[phase_of(layout.study, index)] + 2


def update_unit(recipe: Recipe) -> float:
    """The change in a weight that a training upload writes as 1 for each unit of mass."""
    if recipe.method == "full-batch":
        return -recipe.learning_rate * recipe.clip
    if recipe.method == "whole-update":
        return 32 * recipe.clip
    return 256 * recipe.learning_rate


def encode(total: Vector, mass: float, weight: float) -> Words:
    words = np.empty(len(total) + 2, np.uint32)
    numbers, scale = words.view(np.int32), weight * STEPS_PER_UNIT
    for start in range(0, len(total), _BLOCK):
        scaled = total[start : start + _BLOCK] * np.float32(scale)
        np.minimum(np.maximum(scaled, -_LARGEST, out=scaled), _LARGEST, out=scaled)
        numbers[start : start + len(scaled)] = np.rint(scaled, out=scaled)
    numbers[-2] = min(round(mass * scale), _LARGEST)
    words[-1] = words[:-1].sum(dtype=np.uint32)
    return words


def is_whole(words: Words) -> bool:
    """False for junk and for masks that did not cancel."""
    return bool(words[:-1].sum(dtype=np.uint32) == words[-1] and words.view(np.int32)[-2] > 0)


def decode(words: Words) -> tuple[Vector, float]:
    """The total and the mass in an upload, or in a sum of uploads. It overwrites `words`."""
    numbers, values = words[:-1].view(np.int32), words[:-1].view(np.float32)
    for start in range(0, len(values), _BLOCK):
        place = slice(start, start + _BLOCK)
        values[place] = np.multiply(numbers[place], 1 / STEPS_PER_UNIT, dtype=np.float32)
    return values[:-1], float(values[-1])
