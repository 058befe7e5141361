"""What a study asks of each site's files: the features, in order, and the outcome."""

from collections import Counter
from itertools import pairwise
from typing import Annotated, Literal, get_args

from msgspec import Meta, field

from coordinator.contract.fields import Line, Number, Positive, Strict

Kind = Literal[
    "expression",
    "mirna",
    "methylation",
    "variants",
    "mutations",
    "radiomics",
    "timeline",
    "clinical",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
Build = Literal["GRCh37", "GRCh38"]
REGION_CLASSES = (
    "exonic",
    "splicing",
    "UTR3",
    "UTR5",
    "intronic",
    "ncRNA_exonic",
    "ncRNA_intronic",
    "upstream",
    "downstream",
)
DAYS_PER_MONTH = 365.25 / 12
MAX_FEATURES = 100_000


class Features(Strict, frozen=True):
    """One kind of input. Every fact here is public and the same at all sites."""

    names: Annotated[tuple[Line, ...], Meta(min_length=1, max_length=MAX_FEATURES)]
    # Sites convert to this unit, patient by patient; "as-given" converts nothing.
    unit: Literal["tpm", "cpm", "beta", "as-given"] = "as-given"
    # Values that can't be converted, such as z-scores, may stay if all sites' are alike.
    allow_unconverted: bool = False
    # "rank" orders the features within each patient, and gives normal scores.
    transform: Literal["none", "log2", "signed-log", "rank"] = "none"
    # After the transform: a guess at a typical value, how far from that guess features lie,
    # and how far patients lie from each other.
    typical: Number = 0.0
    spread: Positive = 1.0
    scale: Positive = 1.0
    # The census can replace `scale`: by one for the whole kind, or by one for each feature.
    scaling: Literal["fixed", "pooled", "each"] = "fixed"
    ranges: dict[str, tuple[Number, Number]] = field(default_factory=dict)
    categories: dict[str, tuple[Line, ...]] = field(default_factory=dict)
    # Variants only.
    build: Build | None = None
    drop_synonymous: bool = False
    # Facts about genes, such as RVIS. A gene that is not listed has zeros.
    scores: dict[str, Annotated[tuple[Number, ...], Meta(max_length=16)]] = field(
        default_factory=dict
    )
    # Timelines only: values are read at months 0 to this one.
    landmark_month: Annotated[int, Meta(ge=0, le=120)] = 0

    def __post_init__(self) -> None:
        name, times = Counter(name.casefold() for name in self.names).most_common(1)[0]
        if times > 1:
            raise ValueError(f"The feature {name!r} is listed {times} times")
        if unknown := {*self.ranges, *self.categories, *self.scores} - set(self.names):
            raise ValueError(
                f"{min(unknown)!r} has a range, categories or scores but is not in names"
            )
        if len({len(scores) for scores in self.scores.values()}) > 1:
            raise ValueError("Every gene with scores needs the same number of them")
        if self.transform == "rank" and (self.ranges or self.categories or len(self.names) < 2):
            raise ValueError("Ranks need several features, with no ranges or categories")
        for name, (low, high) in self.ranges.items():
            if high - low < 1e-9:
                raise ValueError(f"The range of {name!r} must run from low to high")
        for name, levels in self.categories.items():
            if not 2 <= len({level.casefold() for level in levels}) == len(levels) <= 100:
                raise ValueError(f"{name!r} needs 2 to 100 different categories")

    @property
    def score_count(self) -> int:
        return len(next(iter(self.scores.values()), ()))

    def columns(self, kind: Kind) -> list[str]:
        """The columns of a cohort's matrix for this kind, in order."""
        if kind == "variants":
            return [f"{gene}:{region}" for gene in self.names for region in REGION_CLASSES]
        if kind == "timeline":
            months = range(self.landmark_month + 1)
            return [f"{name}:month{month}" for name in self.names for month in months]
        return list(self.names)


class BinaryOutcome(Strict, frozen=True):
    """A yes or no for each patient.

    "recist": yes if the best response is one of `positive`.
    "column": yes if the clinical column `column` holds one of `positive`, or any usual
    word for yes when that list is empty.
    "progression": yes if the disease progressed within `horizon_days`; unknown if the
    patient was censored earlier.
    """

    source: Literal["recist", "column", "progression"]
    positive: tuple[Line, ...] = ()
    column: Line = "label"
    horizon_days: Positive = 183.0

    def __post_init__(self) -> None:
        benefits = set(self.positive)
        if self.source == "recist" and not (benefits and benefits <= {"CR", "PR", "SD"}):
            raise ValueError('positive must list some of "CR", "PR" and "SD"')


class SurvivalOutcome(Strict, frozen=True):
    """Time to death ("os") or progression ("pfs"), in bins of which the last is open."""

    bin_edges_days: Annotated[tuple[Positive, ...], Meta(min_length=1, max_length=200)]
    endpoint: Literal["os", "pfs"] = "os"

    def __post_init__(self) -> None:
        if any(early >= late for early, late in pairwise(self.bin_edges_days)):
            raise ValueError("bin_edges_days must rise")


class Outcome(Strict, frozen=True):
    binary: BinaryOutcome | None = None
    survival: SurvivalOutcome | None = None

    def __post_init__(self) -> None:
        if self.binary is None and self.survival is None:
            raise ValueError("A study needs a binary outcome, a survival outcome or both")


class DataRequest(Strict, frozen=True):
    """All that reading a cohort needs to know of a study."""

    features: Annotated[dict[Kind, Features], Meta(min_length=1)]
    outcome: Outcome

    def __post_init__(self) -> None:
        for kind, block in self.features.items():
            if kind == "variants" and block.build is None:
                raise ValueError("Variants need a build: GRCh37 or GRCh38")
            if block.categories and kind != "clinical":
                raise ValueError("Only clinical features can have categories")
            if block.scores and kind != "variants":
                raise ValueError("Only variants can have gene scores")

    @property
    def landmark_days(self) -> float:
        """When the outcome's clock starts: after the last timeline value that is used."""
        timeline = self.features.get("timeline")
        return timeline.landmark_month * DAYS_PER_MONTH if timeline else 0.0
