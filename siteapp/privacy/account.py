"""What one study has cost at one site, and where it stands."""

from typing import Literal, Protocol

from msgspec import Struct

from coordinator.contract.messages import Round

AccountState = Literal["active", "finished", "withdrawn", "cancelled"]


class Tally(Struct, frozen=True, kw_only=True):
    """All that a release changes. Amounts are in μ²."""

    spent: float = 0.0
    epsilon_spent: float = 0.0
    # Against the pooled noise; differs from `spent` only when noise is shared.
    pooled_spent: float = 0.0
    noisy_count: float | None = None
    round: Round | None = None
    rounds_trained: int = 0


class Account(Struct, frozen=True, kw_only=True):
    id: str
    # New each time the study is approved, since the cohort and the terms may differ.
    approval: str
    federation: str
    name: str
    digest: str
    joined: str
    epsilon: float
    shared_noise: bool
    sampled: bool
    # Without permanent ids, the study is charged to every patient the site has or will have.
    permanent_ids: bool
    patients: int
    reserved: float
    state: AccountState = "active"
    tally: Tally = Tally()
    # Its number and size. The bytes are kept, to be sent again if they are asked for again.
    last_release: tuple[int, int] = (0, 0)

    @property
    def committed(self) -> float:
        """What it has spent, and while it runs, what it still may."""
        return self.reserved if self.state == "active" else self.tally.spent


class Bookkeeper(Protocol):
    """Where a study's releases are recorded: the ledger, or a rehearsal's memory."""

    def tally(self) -> Tally: ...

    def record(self, after: Tally, payload: memoryview, *, seeded: bool) -> int:
        """Durably charge a release and keep its bytes. Returns its release number."""

    def last_release(self) -> tuple[int, memoryview]: ...
