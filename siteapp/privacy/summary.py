"""The ledger in ε, as people read it."""

import math

from msgspec import Struct

from siteapp.privacy.account import Account, AccountState
from siteapp.privacy.book import Book
from siteapp.privacy.gaussian_dp import epsilon_for, mu_squared_for


class StudyLine(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    federation: str
    sha256: str
    joined: str
    state: AccountState
    patients: int
    permanent_ids: bool
    rounds: int
    epsilon: float
    epsilon_spent: float
    # What it counts for against the cap, with what a running study may still spend.
    epsilon_committed: float
    epsilon_shared: float | None


class LedgerSummary(Struct, frozen=True, kw_only=True):
    cap: float
    delta: float
    # The most on any one patient.
    epsilon_spent: float
    epsilon_committed: float
    # The largest budget that a new study could have and leave nobody out.
    epsilon_left: float
    out_of_date: bool
    studies: list[StudyLine]


def room_for(book: Book, committed: float) -> float:
    """Rounded down, so that the figure shown always fits."""
    return math.floor(epsilon_for(mu_squared_for(book.cap) - committed) * 100 + 1e-9) / 100


def summarise(book: Book, spent: float, committed: float) -> LedgerSummary:
    return LedgerSummary(
        cap=book.cap,
        delta=book.delta,
        epsilon_spent=epsilon_for(spent),
        epsilon_committed=epsilon_for(committed),
        epsilon_left=room_for(book, committed),
        out_of_date=book.out_of_date,
        studies=[_line(account) for account in book.accounts.values()],
    )


def _line(account: Account) -> StudyLine:
    tally = account.tally
    return StudyLine(
        id=account.id,
        name=account.name,
        federation=account.federation,
        sha256=account.digest,
        joined=account.joined,
        state=account.state,
        patients=account.patients,
        permanent_ids=account.permanent_ids,
        rounds=tally.rounds_trained,
        epsilon=account.epsilon,
        epsilon_spent=tally.epsilon_spent,
        epsilon_committed=epsilon_for(account.committed),
        epsilon_shared=epsilon_for(tally.pooled_spent) if account.shared_noise else None,
    )
