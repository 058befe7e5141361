"""What the engine tells the window and the command line. Light enough for the window to import."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from coordinator.contract.messages import SiteBudget, Status
from coordinator.contract.study import StudyFile


class Federation(Struct, frozen=True, kw_only=True):
    # The fingerprint of its certificate authority.
    id: str
    name: str
    site: str
    host: str
    port: int
    certificate_expires: datetime


class StudyOffer(Struct, frozen=True, kw_only=True):
    federation: Federation
    study_file: StudyFile
    status: Status
    sites: tuple[str, ...]

    @property
    def account_id(self) -> str:
        return f"{self.federation.id}/{self.study_file.digest}"


class Budget(Struct, frozen=True, kw_only=True):
    """The officer's terms for one study."""

    epsilon: float
    shared_noise: bool = False
    permanent_ids: bool = False


class BudgetPreview(Struct, frozen=True, kw_only=True):
    admitted: int
    left_out: int
    # What the ledger would count for this study: more than the budget's ε with shared noise.
    epsilon_charged: float
    # The most on any of these patients afterwards, over all studies.
    epsilon_after: float
    # The largest ε, without shared noise, that would leave nobody out.
    epsilon_available: float
    cap: float


class RosterQuestion(Struct, frozen=True, kw_only=True):
    """Put to the officer before noise is shared: do the other officers see the same?"""

    fingerprint: str
    sites: tuple[SiteBudget, ...]


class Point(Struct, kw_only=True):
    """After this many rounds. A round's losses come when its model does."""

    round: int
    epsilon: float
    training_loss: float | None = None
    validation_loss: float | None = None


class Progress(Struct, kw_only=True):
    state: Literal["connecting", "waiting", "training", "paused", "offline", "finished"]
    message: str
    round: int = 0
    rounds: int
    # With shared noise, the budget and the curve are the shared ε; `epsilon_spent` never is.
    epsilon_budget: float
    epsilon_spent: float = 0.0
    epsilon_shared: float | None = None
    device: str = ""
    sites: tuple[str, ...] = ()
    waiting_for: tuple[str, ...] = ()
    curve: list[Point] = field(default_factory=list)

    def describe(self) -> str:
        if self.state != "training":
            return self.message
        epsilon = self.epsilon_spent if self.epsilon_shared is None else self.epsilon_shared
        losses = [point.training_loss for point in self.curve if point.training_loss is not None]
        loss = f", loss {losses[-1]:.4f}" if losses else ""
        return f"{self.message} ε {epsilon:.3f} of {self.epsilon_budget:g}{loss}"


class Settings(Struct, frozen=True, kw_only=True):
    # "" follows the system's proxy, "direct" uses none; otherwise http://user:password@host:port.
    proxy: str = ""
    allow_gpu: bool = True


class Diagnosis(Struct, frozen=True):
    """One step of testing the way to a coordinator. A failure's text is for passing on to IT."""

    step: str
    ok: bool
    text: str
