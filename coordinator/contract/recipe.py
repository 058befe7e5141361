"""A study's model, and how it is trained."""

from typing import Annotated, ClassVar, Literal, get_args

from msgspec import Meta

from coordinator.contract.features import DataRequest
from coordinator.contract.fields import Fraction, Name, NonNegative, Positive, Strict

Strategy = Literal["fedavg", "fedprox", "fedavgm", "fedadam", "fedyogi", "fedadagrad"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
Fusion = Literal["attention", "concatenation", "sum", "bilinear"]
FUSIONS: tuple[Fusion, ...] = get_args(Fusion)
Width = Annotated[int, Meta(ge=2, le=2048)]


class _Network(Strict, frozen=True, tag_field="kind"):
    title: ClassVar[str]

    @property
    def couples_patients(self) -> bool:
        return False


class Linear(_Network, frozen=True, tag="linear"):
    """Logistic regression, proportional hazards or both."""

    title = "linear"
    # Scale the inputs so that a patient's have about this length.
    # One clipping norm and learning rate then suit any number of features.
    input_length: Positive | None = None


class Mosahit(_Network, frozen=True, tag="mosahit"):
    title = "MOSAHit"
    fusion: Fusion = "attention"
    widths: tuple[Width, Width, Width] = (1000, 500, 500)
    ranking_weight: NonNegative = 0.1
    ranking_temperature: Annotated[float, Meta(ge=0.02, le=100)] = 0.1

    @property
    def couples_patients(self) -> bool:
        return self.ranking_weight > 0


class FedCrohn(_Network, frozen=True, tag="fedcrohn"):
    title = "FedCrohn"
    dropout: Fraction = 0.1


class MultimodalGnn(_Network, frozen=True, tag="fed-mm-gnn"):
    title = "Fed-MM-GNN"
    width: Width = 128
    neighbours: Annotated[int, Meta(ge=0, le=100)] = 10
    weights_per_kind: bool = True
    time_attention: bool = True
    survival_weight: NonNegative = 0.6
    binary_weight: NonNegative = 0.4
    reconstruction_weight: NonNegative = 0.1

    @property
    def couples_patients(self) -> bool:
        return self.neighbours > 0


Network = Linear | Mosahit | FedCrohn | MultimodalGnn


class Recipe(Strict, frozen=True):
    """ "full-batch" takes one step a round over all patients; "minibatch" is local DP-SGD;
    "whole-update" trains plainly, then clips the site's whole update and adds noise to it.
    """

    method: Literal["full-batch", "minibatch", "whole-update"]
    rounds: Annotated[int, Meta(ge=1, le=10_000)]
    clip: Positive
    learning_rate: Positive
    weight_decay: NonNegative = 0.0
    # Shares of μ²: the count's of the whole budget, the census's of what is then left.
    count_share: Annotated[float, Meta(ge=0.001, le=0.5)] = 0.05
    centre_share: Annotated[float, Meta(ge=0, le=0.9)] = 0.25
    # Clip the gradients of this many random groups, and not of patients. It doubles the noise.
    groups: Annotated[int, Meta(ge=0, le=100_000)] = 0

    batch_size: Annotated[int, Meta(ge=1, le=100_000)] = 32
    local_epochs: Annotated[int, Meta(ge=1, le=1000)] = 1
    # Minibatch only: steps a round, in place of epochs, and an optimiser that outlasts a round.
    local_steps: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    keep_optimiser: bool = False
    optimiser: Literal["adam", "rmsprop"] = "adam"
    proximal: NonNegative = 0.0

    equal_weights: bool = False
    # The site that the model is for. Its patients count `target_weight` times.
    target: Name | None = None
    target_weight: Annotated[float, Meta(ge=1, le=100)] = 4.0

    strategy: Strategy = "fedavg"
    # Left out, it suits the strategy.
    server_rate: Positive | None = None
    server_momentum: Fraction = 0.9
    server_variance_decay: Fraction = 0.99
    server_adaptivity: Positive = 1e-3
    # The model is the mean of the weights over this many last rounds.
    averaged_rounds: Annotated[int, Meta(ge=1, le=10_000)] = 1
    # Full-batch only: steps are halved when a patient's share of the noise is this large.
    noise_tolerance: Positive | None = None

    def __post_init__(self) -> None:
        if (self.strategy == "fedprox") != (self.proximal > 0):
            raise ValueError('The strategy "fedprox" and a proximal weight above 0 go together')
        if self.method != "minibatch" and (self.local_steps or self.keep_optimiser):
            raise ValueError('local_steps and keep_optimiser need the method "minibatch"')
        if self.method == "whole-update" and self.groups:
            raise ValueError('The method "whole-update" has one group, so leave out groups')
        if self.noise_tolerance and not (self.method == "full-batch" and self.centre_share):
            raise ValueError('noise_tolerance needs the method "full-batch" and a centre_share')


def require_match(request: DataRequest, network: Network, recipe: Recipe) -> None:
    """Refuse a network that can't take these data, or that this recipe would not keep private."""
    if network.couples_patients and not recipe.groups and recipe.method != "whole-update":
        raise ValueError(
            "A ranking loss or a graph makes patients interact, so the recipe needs groups"
        )
    if isinstance(network, Mosahit) and request.outcome.binary:
        raise ValueError("The MOSAHit network predicts survival only")
    if isinstance(network, FedCrohn) and list(request.features) != ["variants"]:
        raise ValueError("The FedCrohn network takes variants and nothing else")
    if not recipe.centre_share and any(b.scaling != "fixed" for b in request.features.values()):
        raise ValueError('A scaling other than "fixed" needs a centre_share above 0')
