"""A study's model, and how it is trained."""

from typing import Annotated, Literal

from msgspec import Meta

from coordinator.contract.fields import Fraction, NonNegative, Positive, Strict

Strategy = Literal["fedavg", "fedprox", "fedavgm", "fedadam", "fedyogi", "fedadagrad"]


class Network(Strict, frozen=True):
    kind: Literal["linear"]


class Recipe(Strict, frozen=True):
    """ "full-batch" takes one step a round over all patients; "minibatch" is local DP-SGD."""

    method: Literal["full-batch", "minibatch"]
    rounds: Annotated[int, Meta(ge=1, le=10_000)]
    clip: Positive
    learning_rate: Positive
    weight_decay: NonNegative = 0.0
    # Shares of μ²: the count's of the whole budget, the centre's of what is then left.
    count_share: Annotated[float, Meta(ge=0.001, le=0.5)] = 0.05
    centre_share: Annotated[float, Meta(ge=0, le=0.9)] = 0.25

    batch_size: Annotated[int, Meta(ge=1, le=100_000)] = 32
    local_epochs: Annotated[int, Meta(ge=1, le=1000)] = 1
    proximal: NonNegative = 0.0

    strategy: Strategy = "fedavg"
    server_rate: Positive = 1.0
    server_momentum: Fraction = 0.9
    server_variance_decay: Fraction = 0.99
    server_adaptivity: Positive = 1e-3

    def __post_init__(self) -> None:
        if (self.strategy == "fedprox") != (self.proximal > 0):
            raise ValueError('The strategy "fedprox" and a proximal weight above 0 go together')
