"""What reading a site's files tells the app. It names patients, so it stays on the workstation."""

from msgspec import Struct, field

from siteapp.intake.choices import Choices
from siteapp.intake.findings import Finding


class Option(Struct, frozen=True):
    value: str
    label: str


class Decision(Struct, frozen=True, kw_only=True):
    """One question about one file. Answering it may raise further questions."""

    file: str
    key: str
    question: str
    options: list[Option]
    # The option chosen or else proposed; empty if there is nothing to propose.
    value: str
    # Whether the value is the officer's own.
    chosen: bool
    # There is no cohort until the officer answers.
    must_confirm: bool
    # Worth the officer's eye even when the proposal was taken, as a unit is.
    prominent: bool = False


class Preview(Struct, frozen=True, kw_only=True):
    """The top left corner of a table, and its full size."""

    file: str
    kind: str
    header: list[str]
    rows: list[list[str]]
    row_count: int
    column_count: int


class Missingness(Struct, frozen=True, kw_only=True):
    """For each column of one kind, how many of the cohort's patients have no value."""

    kind: str
    features: list[str]
    missing: list[int]


class Histogram(Struct, frozen=True, kw_only=True):
    title: str
    axis: str
    # One more edge than counts.
    edges: list[float]
    counts: list[int]


class Report(Struct, frozen=True, kw_only=True):
    ok: bool
    patients: int
    # Errors first, then warnings, then notes.
    findings: list[Finding]
    previews: list[Preview] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    missingness: list[Missingness] = field(default_factory=list)
    outcome_counts: dict[str, int] = field(default_factory=dict)
    histograms: list[Histogram] = field(default_factory=list)


def answer(choices: Choices, decision: Decision, value: str) -> Choices:
    """The choices with `value`, that of one of the decision's options, as its answer."""
    return choices.with_answer(decision.file, decision.key, value)
