"""One site: all that the window and the command line can ask of it, apart from training."""

import asyncio
import hashlib
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from coordinator.contract.errors import CohortiumError, ProtocolError
from coordinator.contract.files import write_file
from coordinator.contract.invitation import Invitation
from coordinator.contract.messages import Done, ListStudies, Offer, Withdraw
from coordinator.contract.study import Study, parse_study
from coordinator.contract.upload import MAX_MASS
from siteapp.cohort import Cohort
from siteapp.federation.archive import StudyArchive
from siteapp.federation.connection import ANSWER_SECONDS, check_proxy
from siteapp.federation.home import open_home, write_backup
from siteapp.federation.membership import Memberships
from siteapp.federation.records import Budget, BudgetPreview, Federation, Settings, StudyOffer
from siteapp.federation.tuned import TunedModels
from siteapp.intake.choices import Choices
from siteapp.privacy.account import Account, AccountState
from siteapp.privacy.gaussian_dp import epsilon_for
from siteapp.privacy.ledger import Ledger, require_epsilon
from siteapp.privacy.plan import Plan

MAX_OFFERS = 200


class Site:
    """Makes the site if the folder has none. Raises PassphraseNeededError if it needs one."""

    def __init__(self, home: Path, passphrase: str | None) -> None:
        self.vault, self.store = open_home(home, passphrase)
        try:
            self.ledger = Ledger(self.store, self.vault)
        except CohortiumError:
            self.close()
            raise
        self.memberships = Memberships(self.store, self.ledger)
        self.tuned = TunedModels(self.store, self.ledger)

    def close(self) -> None:
        self.store.close()

    def settings(self) -> Settings:
        return self.memberships.settings()

    def change_settings(self, settings: Settings) -> None:
        if settings.proxy not in ("", "direct"):
            check_proxy(settings.proxy)
        self.store.put("settings", settings)

    def back_up(self, path: Path, passphrase: str) -> None:
        self.ledger.log("backup", {})
        write_backup(self.vault, self.store, path, passphrase)

    def saved_choices(self, paths: Sequence[Path]) -> Choices | None:
        return self.store.find(self._choices_name(paths), Choices)

    def save_choices(self, paths: Sequence[Path], choices: Choices) -> None:
        self.store.put(self._choices_name(paths), choices)

    def federations(self) -> list[Federation]:
        return [membership.federation for membership in self.memberships.all()]

    def enrol(self, invitation: Invitation) -> Federation:
        return asyncio.run(self.memberships.enrol(invitation))

    def offers(self, federation: Federation) -> list[StudyOffer]:
        """The studies that this site can join or is in, as its coordinator lists them now."""
        return asyncio.run(self._offers(federation))

    def accounts(self) -> list[Account]:
        return list(self.ledger.book().accounts.values())

    def archive(self, account_id: str) -> StudyArchive:
        return StudyArchive(self.store, account_id)

    def preview(self, study: Study, cohort: Cohort, budget: Budget) -> BudgetPreview:
        cost = _reservation(study, cohort, budget)
        admission = self.ledger.admit(cohort.patient_ids, cost, permanent_ids=budget.permanent_ids)
        return BudgetPreview(
            admitted=sum(admission.admitted),
            left_out=len(cohort) - sum(admission.admitted),
            epsilon_charged=epsilon_for(cost),
            epsilon_after=admission.epsilon_after,
            epsilon_available=admission.epsilon_available,
            cap=self.ledger.book().cap,
        )

    def join(self, offer: StudyOffer, cohort: Cohort, budget: Budget) -> Account:
        """Approve a study: reserve its budget and freeze the cohort. Nothing is sent yet."""
        study_file, study = offer.study_file, offer.study_file.study
        account = Account(
            id=offer.account_id,
            approval=secrets.token_hex(8),
            federation=offer.federation.id,
            name=study.name,
            digest=study_file.digest,
            joined=datetime.now(UTC).isoformat(timespec="seconds"),
            epsilon=float(budget.epsilon),
            shared_noise=budget.shared_noise,
            sampled=study.recipe.method == "minibatch",
            permanent_ids=budget.permanent_ids,
            patients=len(cohort),
            reserved=_reservation(study, cohort, budget),
        )
        with self.store.transaction():
            admitted = self.ledger.open_account(account, cohort.patient_ids)
            self.archive(account.id).freeze(study_file, cohort.select(np.array(admitted)))
        return self.ledger.account(account.id)

    def withdraw(self, account_id: str) -> None:
        """Leave for good. If the coordinator can't be told, the others go on at its deadline."""
        self.close_study(account_id, "withdrawn")
        with suppress(CohortiumError):
            asyncio.run(self._say_goodbye(self.ledger.account(account_id)))

    def withdraw_patients(self, patient_ids: Sequence[str]) -> list[str]:
        """Returns the ids that are in no study yet."""
        with self.store.transaction():
            unknown = self.ledger.withdraw_patients(patient_ids)
            self.tuned.forget_withdrawn()
        return unknown

    def write_off(self, epsilon: float, reason: str) -> None:
        with self.store.transaction():
            self.ledger.write_off(epsilon, reason)
            self._discard_unused_cohorts()

    def leave(self, federation_id: str, reason: str) -> None:
        """Give up this site's certificate, and stop believing that coordinator's count."""
        with self.store.transaction():
            self.ledger.leave(federation_id, reason)
            self.memberships.forget(federation_id)
            self._discard_unused_cohorts()

    def close_study(self, account_id: str, state: AccountState) -> None:
        with self.store.transaction():
            self.ledger.close_account(account_id, state)
            self.archive(account_id).discard_cohort()

    def model(self, account_id: str, *, tuned: bool) -> bytes:
        return self.tuned.model(account_id) if tuned else self.archive(account_id).model()

    def save_model(self, account_id: str, path: Path, *, tuned: bool) -> None:
        name = self.ledger.account(account_id).name
        self.export_model(name, self.model(account_id, tuned=tuned), path, tuned=tuned)

    def export_model(self, study_name: str, model: bytes, path: Path, *, tuned: bool) -> None:
        event = "tuned model with no ε exported" if tuned else "model exported"
        self.ledger.log(event, {"study": study_name, "sha256": hashlib.sha256(model).hexdigest()})
        write_file(path, model)

    def _discard_unused_cohorts(self) -> None:
        for account in self.accounts():
            if account.state != "active":
                self.archive(account.id).discard_cohort()

    async def _offers(self, federation: Federation) -> list[StudyOffer]:
        offers: list[StudyOffer] = []
        async with self.memberships.connect(federation.id) as (link, _):
            await link.request(ListStudies())
            while (offer := await asyncio.wait_for(link.receive(), ANSWER_SECONDS)) != Done():
                if not isinstance(offer, Offer) or len(offers) == MAX_OFFERS:
                    raise ProtocolError("The coordinator's list of studies is not valid.")
                offers.append(
                    StudyOffer(
                        federation=federation,
                        study_file=parse_study(offer.text, "A study that the coordinator offers"),
                        status=offer.status,
                        sites=offer.sites,
                    )
                )
        return offers

    async def _say_goodbye(self, account: Account) -> None:
        async with self.memberships.connect(account.federation) as (link, _):
            await link.request(Withdraw(account.name))
            await asyncio.wait_for(link.expect(Done), ANSWER_SECONDS)

    def _choices_name(self, paths: Sequence[Path]) -> str:
        """Files dropped one by one share the choices of their folder."""
        folders = {path.resolve() if path.is_dir() else path.resolve().parent for path in paths}
        spelled = sorted(os.fsencode(os.path.normcase(folder)).hex() for folder in folders)
        digest = hashlib.sha256(" ".join(spelled).encode()).hexdigest()
        return f"choices/{self.vault.key('choices', digest).hex()}"


def _reservation(study: Study, cohort: Cohort, budget: Budget) -> float:
    require_epsilon(budget.epsilon)
    if budget.shared_noise and (obstacle := study.shared_noise_obstacle):
        raise CohortiumError(f"{study.name} can't use shared noise: {obstacle}.")
    if budget.shared_noise and len(cohort) > (most := MAX_MASS // study.participation.sites):
        raise CohortiumError(
            f"With shared noise, a site can bring at most {most:,} patients to this study. "
            "A cohort this large loses little to its own noise, so join without sharing."
        )
    return Plan(study, budget.epsilon, budget.shared_noise).reservation
