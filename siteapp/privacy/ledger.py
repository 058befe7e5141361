"""The durable record of what each patient's data has cost, over all studies and federations."""

import hashlib
import hmac
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from coordinator.contract.audit import AuditEntry, AuditHead, Details, next_entries, verify_log
from coordinator.contract.errors import CohortiumError
from coordinator.contract.messages import MAX_EPSILON, MIN_EPSILON
from siteapp.privacy.account import Account, AccountState, Tally
from siteapp.privacy.book import ROUNDING, Book, Burdens
from siteapp.privacy.gaussian_dp import MAX_SAMPLED_STUDIES, epsilon_for, mu_squared_for
from siteapp.privacy.store import SealedStore
from siteapp.privacy.summary import LedgerSummary, room_for, summarise
from siteapp.privacy.vault import Vault


@dataclass(frozen=True)
class Admission:
    """Who can take part in a new study, and the most ε on any of them afterwards."""

    admitted: list[bool]
    epsilon_after: float
    # The largest budget that would leave nobody out.
    epsilon_available: float


def keyed_hash(key: bytes, patient_id: str) -> bytes:
    """Ids that differ only in case or surrounding spaces are one patient."""
    folded = unicodedata.normalize("NFKC", patient_id).strip().casefold()
    return hmac.digest(key, folded.encode(), "sha256")[:16]


def require_epsilon(epsilon: float, what: str = "ε") -> None:
    if not MIN_EPSILON <= epsilon <= MAX_EPSILON:
        raise CohortiumError(f"{what} must be between {MIN_EPSILON:g} and {MAX_EPSILON:g}.")


class Ledger:
    def __init__(self, store: SealedStore, vault: Vault, *, create: bool = False) -> None:
        self._store = store
        self._pseudonym_key = vault.key("pseudonyms")
        self._audit_key = Ed25519PrivateKey.from_private_bytes(vault.key("audit"))
        if create:
            with store.transaction():
                store.put("book", Book())
                store.put("withdrawn", set())
                self.log("ledger created", {"cap": self.book().cap})
        self.book()

    def book(self) -> Book:
        return self._store.get("book", Book)

    def account(self, account_id: str) -> Account:
        return self.book().accounts[account_id]

    def pseudonyms(self, patient_ids: Sequence[str]) -> list[bytes]:
        return [keyed_hash(self._pseudonym_key, patient_id) for patient_id in patient_ids]

    def withdrawn_patients(self) -> set[bytes]:
        return self._store.get("withdrawn", set[bytes])

    def summary(self) -> LedgerSummary:
        with self._store.transaction():
            spent = self._burdens(lambda account: account.tally.spent).heaviest
            committed = self._burdens(lambda account: account.committed).heaviest
            return summarise(self.book(), spent, committed)

    def admit(self, patient_ids: Sequence[str], cost: float, *, permanent_ids: bool) -> Admission:
        book, withdrawn = self.book(), self.withdrawn_patients()
        burdens = self._burdens(lambda account: account.committed)
        heaviest, pseudonyms = burdens.heaviest, self.pseudonyms(patient_ids)
        before = [burdens.on(each) if permanent_ids else heaviest for each in pseudonyms]
        admitted = [
            book.fits(burden + cost) and pseudonym not in withdrawn
            for burden, pseudonym in zip(before, pseudonyms, strict=True)
        ]
        most = max((b for b, fits in zip(before, admitted, strict=True) if fits), default=heaviest)
        room = room_for(book, max(before, default=heaviest))
        return Admission(admitted, epsilon_for(most + cost), room)

    def open_account(self, account: Account, patient_ids: Sequence[str]) -> list[bool]:
        """Reserve a study's whole cost, for the patients who have that much left."""
        with self._editing() as book:
            _require_current(book)
            earlier = book.accounts.get(account.id)
            if earlier and (earlier.state == "active" or earlier.tally.spent):
                raise CohortiumError(f"This site has already joined {account.name}.")
            if sum(each.sampled for each in book.accounts.values()) >= MAX_SAMPLED_STUDIES:
                raise CohortiumError("This site has used up its allowance of minibatch studies.")
            admission = self.admit(
                patient_ids, account.reserved, permanent_ids=account.permanent_ids
            )
            if not any(admission.admitted):
                raise CohortiumError(
                    f"No patient has enough budget left: the study would take them to "
                    f"ε = {admission.epsilon_after:.3g}, and the site's cap is {book.cap:g}. "
                    f"There is room for ε = {admission.epsilon_available:g}. "
                    "Choose a smaller ε, or raise the cap."
                )
            admitted = [p for p, fits in zip(patient_ids, admission.admitted, strict=True) if fits]
            self._store.put(f"patients/{account.id}", set(self.pseudonyms(admitted)))
            book.accounts[account.id] = replace(account, patients=len(admitted))
            terms = {"epsilon": account.epsilon, "shared_noise": account.shared_noise}
            self._log(book, "study approved", _about(account) | terms | {"hash": account.digest})
        return admission.admitted

    def close_account(self, account_id: str, state: AccountState) -> None:
        """End a study here, and free what it did not spend."""
        with self._editing() as book:
            self._close(book, book.accounts[account_id], state)

    def charge(self, account: Account, after: Tally, payload: memoryview) -> Account:
        """`account` is what the caller last saw. Returns it as it now stands."""
        with self._editing() as book:
            _require_unchanged(book, account)
            assert after.round is not None
            if not account.tally.spent <= after.spent <= account.reserved * ROUNDING:
                raise CohortiumError("This round would pass the study's budget, so it wasn't sent.")
            number = book.releases.get(account.federation, 0) + 1
            book.releases[account.federation] = number
            book.accounts[account.id] = charged = replace(
                account, tally=after, last_release=(number, len(payload))
            )
            self._store.put_bytes(f"release/{account.id}", payload)
            details: Details = {
                "round": after.round.index,
                "release": number,
                "bytes": payload.nbytes,
                "sha256": hashlib.sha256(payload).hexdigest(),
                "epsilon_spent": after.epsilon_spent,
            }
            self._log(book, "release", _about(account) | dict(details))
        return charged

    def last_release(self, account: Account) -> tuple[int, memoryview]:
        with self._store.transaction():
            _require_unchanged(self.book(), account)
            number, size = account.last_release
            return number, self._store.get_bytes(f"release/{account.id}", size)

    def set_cap(self, cap: float, reason: str) -> None:
        require_epsilon(cap, "The cap")
        with self._editing() as book:
            details: Details = {"from": book.cap, "to": cap, "reason": _given(reason)}
            lowered, book.cap = cap < book.cap, cap
            committed = self._burdens(lambda account: account.committed).heaviest
            if lowered and not book.fits(committed):
                raise CohortiumError(
                    f"The cap can't go below ε = {epsilon_for(committed):.4g}, "
                    "which is already spent or reserved."
                )
            self._log(book, "cap changed", details)

    def withdraw_patients(self, patient_ids: Sequence[str]) -> list[str]:
        """Leave patients out of every later round and study. Returns the ids in no study yet."""
        pseudonyms = self.pseudonyms(patient_ids)
        with self._editing() as book:
            self._store.put("withdrawn", self.withdrawn_patients() | set(pseudonyms))
            self._log(book, "patients withdrawn", {"patients": len(patient_ids)})
        known = set[bytes]().union(*self._store.all("patients/", set[bytes]))
        return [p for p, each in zip(patient_ids, pseudonyms, strict=True) if each not in known]

    def compare_releases(self, federation: str, seen: int) -> None:
        """Stop the site if a coordinator has seen releases that this ledger lacks."""
        if seen > self.book().releases.get(federation, 0):
            with self._editing() as book:
                book.gaps[federation] = seen
                self._log(book, "ledger found out of date", {"federation": federation})
            _require_current(book)

    def mark_restored(self) -> None:
        with self._editing() as book:
            book.restored = True
            self._log(book, "restored from a backup", {})

    def write_off(self, epsilon: float, reason: str) -> None:
        """Go on from an old ledger, charging every patient for the studies that it lacks."""
        if epsilon:
            require_epsilon(epsilon)
        with self._editing() as book:
            if epsilon or book.gaps:
                book.end_as_spent(lambda account: True)
            book.written_off += mu_squared_for(epsilon)
            book.releases |= book.gaps
            book.gaps, book.restored = {}, False
            self._log(book, "written off", {"epsilon": epsilon, "reason": _given(reason)})

    def leave(self, federation: str, reason: str) -> None:
        with self._editing() as book:
            if book.gaps.pop(federation, None) or book.restored:
                book.end_as_spent(lambda account: account.federation == federation)
            for account in book.accounts.values():
                if account.federation == federation:
                    self._close(book, account, "withdrawn")
            self._log(book, "left", {"federation": federation, "reason": _given(reason)})

    def log(self, event: str, details: Details) -> None:
        with self._editing() as book:
            self._log(book, event, details)

    def audit_log(self) -> tuple[list[AuditEntry], AuditHead]:
        """The whole log and its head, after verifying both."""
        with self._store.transaction():
            entries, head = self._store.all("audit/", AuditEntry), self.book().audit
        verify_log(entries, head, self._audit_key.public_key())
        return entries, head

    def _close(self, book: Book, account: Account, state: AccountState) -> None:
        if account.state == "active":
            book.accounts[account.id] = replace(account, state=state)
            self._store.delete_blob(f"release/{account.id}")
            spent = {"epsilon_spent": account.tally.epsilon_spent}
            self._log(book, f"study {state}", _about(account) | spent)

    def _log(self, book: Book, event: str, details: Details) -> None:
        [entry], book.audit = next_entries(book.audit, self._audit_key, [(event, details)])
        self._store.put(f"audit/{entry.number:012}", entry)

    def _burdens(self, amount: Callable[[Account], float]) -> Burdens:
        return Burdens(
            self.book(), amount, lambda each: self._store.get(f"patients/{each.id}", set[bytes])
        )

    @contextmanager
    def _editing(self) -> Iterator[Book]:
        with self._store.transaction():
            book = self.book()
            yield book
            self._store.put("book", book)


class LedgerBookkeeper:
    """One study's page of the ledger, as the gate sees it."""

    def __init__(self, ledger: Ledger, account: Account) -> None:
        self._ledger = ledger
        # If another process changes it, the next charge is refused.
        self._account = account

    def tally(self) -> Tally:
        return self._account.tally

    def record(self, after: Tally, payload: memoryview, *, seeded: bool) -> int:
        if seeded:
            raise CohortiumError("Seeded noise is for rehearsals; a real study can't use it.")
        self._account = self._ledger.charge(self._account, after, payload)
        return self._account.last_release[0]

    def last_release(self) -> tuple[int, memoryview]:
        return self._ledger.last_release(self._account)


def _require_unchanged(book: Book, account: Account) -> None:
    _require_current(book)
    if account.state != "active" or book.accounts[account.id] != account:
        raise CohortiumError("Another window or command has ended this study or moved it on.")


def _about(account: Account) -> dict[str, str | int | float | bool]:
    return {"federation": account.federation, "study": account.name}


def _given(reason: str) -> str:
    if not reason.strip():
        raise CohortiumError("Give a reason; it goes into the audit log.")
    return reason.strip()


def _require_current(book: Book) -> None:
    if book.restored:
        raise CohortiumError(
            "This ledger came from a backup, so it may be out of date. Nothing will be sent until "
            "you write off the ε of any studies joined since the backup, or 0 if nothing was sent."
        )
    if book.gaps:
        raise CohortiumError(
            f"This ledger is out of date: the coordinator with fingerprint {min(book.gaps)[:12]} "
            "has received releases that it does not "
            "hold, so it must have come from an old backup. Nothing more will be sent until you "
            "restore the newest backup or write off the missing studies. If the ledger was never "
            "restored, that coordinator is wrong: leave its federation."
        )
