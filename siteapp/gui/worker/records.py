"""What the worker's tasks return, and what the window asks the site to remember."""

from pathlib import Path

from msgspec import Struct, field

from coordinator.contract.audit import AuditEntry, AuditHead
from coordinator.contract.study import Study, StudyFile
from siteapp.federation.records import Budget, BudgetPreview, Federation, Point, Settings
from siteapp.intake.choices import Choices
from siteapp.intake.report import Report
from siteapp.learning.results import Results
from siteapp.privacy.summary import LedgerSummary, StudyLine


class Draft(Struct, frozen=True, kw_only=True):
    """How far the officer has come with a study that is not joined yet."""

    paths: tuple[str, ...] = ()
    budget: Budget | None = None


class SavedCohort(Struct, frozen=True, kw_only=True):
    name: str
    paths: tuple[str, ...]
    patients: int
    checked: str


class Desk(Struct, kw_only=True):
    """Kept encrypted with the ledger, since a file's name can name a patient."""

    drafts: dict[str, Draft] = field(default_factory=dict)
    cohorts: list[SavedCohort] = field(default_factory=list)
    paused: set[str] = field(default_factory=set)


class Overview(Struct, frozen=True, kw_only=True):
    federations: list[Federation]
    ledger: LedgerSummary
    settings: Settings
    titles: dict[str, str]
    # The accounts that have a tuned model.
    tuned: list[str]


class Checked(Struct, frozen=True):
    report: Report
    choices: Choices


class KeptModel(Struct, frozen=True):
    """A model that a finished study left at this site."""

    account_id: str
    tuned: bool = False


ModelSource = KeptModel | Path


class ModelCard(Struct, frozen=True):
    source: ModelSource
    study: Study


class Quote(Struct, frozen=True, kw_only=True):
    """What a budget would mean. A guess is the best chance of telling who took part."""

    budget: Budget
    preview: BudgetPreview
    guess: float
    guess_charged: float
    epsilon_left: float


class Joined(Struct, frozen=True, kw_only=True):
    """What the site holds about a study that it has joined."""

    study_file: StudyFile
    sites: tuple[str, ...]
    curve: list[Point]
    results: Results | None


class Evidence(Struct, frozen=True, kw_only=True):
    """All that a privacy report states, read at one moment from a verified audit log."""

    joined: Joined
    line: StudyLine
    federation: Federation | None
    ledger: LedgerSummary
    guess: float
    releases: list[AuditEntry]
    head: AuditHead
