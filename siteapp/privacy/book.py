"""The ledger's main record, and the sums over it."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from coordinator.contract.audit import AuditHead
from coordinator.contract.messages import DELTA
from siteapp.privacy.account import Account
from siteapp.privacy.gaussian_dp import epsilon_for, mu_squared_for

DEFAULT_CAP = 8.0
# Rounds that add up to a budget may pass it by a rounding error.
ROUNDING = 1 + 1e-10


class Book(Struct, kw_only=True):
    cap: float = DEFAULT_CAP
    delta: float = DELTA
    accounts: dict[str, Account] = field(default_factory=dict)
    # Counted apart for each federation, so that none learns about the others.
    releases: dict[str, int] = field(default_factory=dict)
    # Federations whose coordinator has seen more releases than this ledger holds.
    gaps: dict[str, int] = field(default_factory=dict)
    # A backup can't know what was sent after it, and a coordinator may not tell.
    restored: bool = False
    # μ² charged to every patient for releases that a lost ledger had recorded.
    written_off: float = 0.0
    audit: AuditHead = AuditHead()

    @property
    def out_of_date(self) -> bool:
        return self.restored or bool(self.gaps)

    def end_as_spent(self, applies: Callable[[Account], bool]) -> None:
        """End running studies at their whole reservation: they may have finished unrecorded."""
        for account in self.accounts.values():
            if account.state == "active" and applies(account):
                whole = account.reserved
                tally = replace(account.tally, spent=whole, epsilon_spent=epsilon_for(whole))
                self.accounts[account.id] = replace(account, state="withdrawn", tally=tally)

    def fits(self, mu_squared: float) -> bool:
        return mu_squared <= mu_squared_for(self.cap) * ROUNDING


class Burdens:
    """The μ² on each patient, from every study that does or might include them."""

    def __init__(
        self,
        book: Book,
        amount: Callable[[Account], float],
        patients_of: Callable[[Account], Iterable[bytes]],
    ) -> None:
        self._everyone = book.written_off
        self._known: defaultdict[bytes, float] = defaultdict(float)
        for account in book.accounts.values():
            charge = amount(account)
            if not account.permanent_ids:
                self._everyone += charge
                continue
            for pseudonym in patients_of(account):
                self._known[pseudonym] += charge

    def on(self, pseudonym: bytes) -> float:
        return self._everyone + self._known.get(pseudonym, 0.0)

    @property
    def heaviest(self) -> float:
        return self._everyone + max(self._known.values(), default=0.0)
