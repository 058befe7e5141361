"""The values that a network sees, and the study's public facts about each."""

from typing import NamedTuple

from coordinator.contract.features import Features, Kind


class Input(NamedTuple):
    name: str
    typical: float
    spread: float
    scale: float
    # The census measures its own scale, at the input this many places further on: a
    # measurement's months all take the last one's, so that changes over time survive.
    measured_at: int | None = None
    # How much of a feature it is.
    share: float = 1.0


def inputs_of(kind: Kind, block: Features) -> list[Input]:
    inputs = []
    columns = block.columns(kind)
    columns_each = len(columns) // len(block.names)
    for position, column in enumerate(columns):
        name = block.names[position // columns_each]
        ahead = (-position - 1) % columns_each if kind == "timeline" else 0
        measured_at = ahead if block.scaling == "each" else None
        if levels := block.categories.get(name):
            even, share = 1 / len(levels), (len(levels) - 1) ** 0.5 / len(levels)
            inputs += [Input(f"{name}={each}", even, 0.5, 0.5, None, share) for each in levels]
        elif kind == "mutations":
            # Scaled by its frequency, a rare one would get more of the budget than it can repay.
            inputs.append(Input(name, block.typical, block.spread, block.scale))
        elif name in block.ranges:
            low, high = block.ranges[name]
            quarter = (high - low) / 4
            inputs.append(Input(column, (low + high) / 2, quarter, quarter, measured_at))
        else:
            inputs.append(Input(column, block.typical, block.spread, block.scale, measured_at))
    return inputs
