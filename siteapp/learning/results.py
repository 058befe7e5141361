"""What a model achieves and predicts, ready to show. Light enough for the window to import.

Every number is finite, and every text is a plain sentence or label.
"""

from msgspec import Struct

FLATTERED = "Some of these patients tuned the model, which flatters their scores."


class Estimate(Struct, frozen=True):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


class Metric(Struct, frozen=True, kw_only=True):
    name: str
    meaning: str
    higher_is_better: bool = True
    # What guessing would score, where that is one fixed number.
    chance: float | None = None
    federated: Estimate
    # A model trained at this site alone, and the federated value minus its value.
    local: Estimate | None = None
    difference: Estimate | None = None
    # Of that difference: by DeLong's test for AUROC, otherwise by the paired bootstrap.
    p_value: float | None = None
    # The federated model after tuning at this site. It has no ε.
    tuned: Estimate | None = None
    # The tuned value minus the federated one.
    tuning_gain: Estimate | None = None


class Curve(Struct, frozen=True):
    label: str
    x: tuple[float, ...]
    y: tuple[float, ...]


class Chart(Struct, frozen=True, kw_only=True):
    """The y axis runs from 0 to 1."""

    title: str
    caption: str
    x_label: str
    y_label: str
    curves: tuple[Curve, ...]
    # Each y holds until the next x.
    steps: bool = False
    # The line y = x belongs on the chart.
    diagonal: bool = False


class Influence(Struct, frozen=True):
    """The change in log odds or log hazard for one standard deviation more of a feature."""

    name: str
    effect: float
    local_effect: float | None = None


class Results(Struct, frozen=True, kw_only=True):
    """Exact, so it stays on the workstation."""

    training_patients: int
    held_out_patients: int
    # None when too few patients were held out to tell.
    better_than_chance: bool | None
    verdict: str
    # The federated model against this site's own; empty if they can't be compared.
    comparison: str = ""
    # The same for the tuned model against the federated one.
    tuned_comparison: str = ""
    # The first is the one that the verdict rests on. Empty if nothing could be measured.
    metrics: tuple[Metric, ...] = ()
    # Whichever apply of ROC, calibration and survival by risk group.
    charts: tuple[Chart, ...] = ()
    # The strongest first.
    features: tuple[Influence, ...] = ()
    notes: tuple[str, ...] = ()

    def describe(self) -> str:
        return " ".join(filter(None, [self.verdict, self.comparison]))


class Predictions(Struct, frozen=True, kw_only=True):
    """An entry a patient. A higher score means that the event or response is likelier."""

    patient_ids: tuple[str, ...]
    scores: tuple[float, ...]
    score_meaning: str
    # The chance of the yes-or-no outcome; empty if the model has none.
    probabilities: tuple[float, ...] = ()
    # Each patient's chance of being free of the event on these days; empty without survival.
    days: tuple[float, ...] = ()
    survival: tuple[tuple[float, ...], ...] = ()
    # The share of the model's inputs that each patient lacks, and that count as typical.
    missing: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()

    def columns(self) -> dict[str, tuple[object, ...]]:
        """As a table of scores."""
        table: dict[str, tuple[object, ...]] = {
            "patient_id": self.patient_ids,
            "score": self.scores,
        }
        if self.survival and self.probabilities:
            table["probability"] = self.probabilities
        for day, chances in zip(self.days, zip(*self.survival, strict=True), strict=False):
            table[f"survival_day_{day:g}"] = chances
        return table | {"missing_share": self.missing}


class Forecast(Struct, frozen=True, kw_only=True):
    """What each ε costs in accuracy on a synthetic task of the study's size."""

    metric: str
    epsilons: tuple[float, ...]
    # For each ε: the mean, and the lowest and highest of a few draws of the noise.
    expected: tuple[Estimate, ...]
    without_noise: float
    # One site of this size, by itself and without noise.
    alone: float
    caption: str
