"""Models that were tuned on this site's patients. They have no ε, so they are kept encrypted."""

from collections.abc import Sequence

from coordinator.contract.errors import CohortiumError
from siteapp.privacy.ledger import Ledger
from siteapp.privacy.store import SealedStore


class TunedModels:
    """At most one for each finished study, with the pseudonyms of the patients who tuned it."""

    def __init__(self, store: SealedStore, ledger: Ledger) -> None:
        self._store = store
        self._ledger = ledger

    def keep(self, account_id: str, model: bytes, patient_ids: Sequence[str]) -> None:
        with self._store.transaction():
            self._store.put(f"tuned/{account_id}", model)
            self._store.put(f"tuned-on/{account_id}", set(self._ledger.pseudonyms(patient_ids)))
            self.forget_withdrawn()

    def account_ids(self) -> list[str]:
        return [each for each in self._ledger.book().accounts if self._patients(each)]

    def model(self, account_id: str) -> bytes:
        model = self._store.find(f"tuned/{account_id}", bytes)
        if model is None:
            raise CohortiumError(
                "This site has no tuned model for that study: it has not finished, had too few "
                "patients, or one of them has since withdrawn."
            )
        return model

    def has_seen(self, account_id: str, patient_ids: Sequence[str]) -> bool:
        return not self._patients(account_id).isdisjoint(self._ledger.pseudonyms(patient_ids))

    def forget_withdrawn(self) -> None:
        """No noise hides a patient in a tuned model, so it goes when one of its patients does."""
        with self._store.transaction():
            withdrawn = self._ledger.withdrawn_patients()
            for account in self._ledger.book().accounts.values():
                if self._patients(account.id) & withdrawn:
                    self._store.delete(f"tuned/{account.id}")
                    self._store.delete(f"tuned-on/{account.id}")
                    self._ledger.log("tuned model deleted", {"study": account.name})

    def _patients(self, account_id: str) -> set[bytes]:
        return self._store.find(f"tuned-on/{account_id}", set[bytes]) or set()
