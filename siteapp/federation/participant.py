"""A site's part in one study: messages in, releases out. It has no socket or clock."""

from collections.abc import Callable
from threading import Event

import torch
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from coordinator.contract.errors import CancelledError, ProtocolError
from coordinator.contract.layout import Layout, Model
from coordinator.contract.messages import Member, Round, StudyRecord
from coordinator.contract.model_file import ModelFile
from siteapp.cohort import Cohort
from siteapp.federation.archive import StudyArchive
from siteapp.federation.outcome import conclude, split_patients
from siteapp.federation.records import RosterQuestion
from siteapp.federation.roster import Members
from siteapp.federation.site import Site
from siteapp.learning.device import Processor
from siteapp.learning.trainer import Trainer
from siteapp.privacy.ledger import LedgerBookkeeper
from siteapp.privacy.masks import Masker
from siteapp.privacy.randomness import Randomness
from siteapp.privacy.release import Gate, Release

ConfirmRoster = Callable[[RosterQuestion], bool]


class Participant:
    def __init__(self, site: Site, account_id: str, stop: Event) -> None:
        self._site = site
        self._stop = stop
        self.account = site.ledger.account(account_id)
        self.archive = StudyArchive(site.store, account_id)
        self.books = LedgerBookkeeper(site.ledger, self.account)
        self.study_file = self.archive.study_file()
        self.layout = Layout(self.study_file.study)
        self.processor = Processor(site.settings().allow_gpu)
        membership = site.memberships.get(self.account.federation)
        self._authority = membership.authority
        self._mask_key = X25519PrivateKey.from_private_bytes(
            site.vault.key("masks", account_id, self.account.approval)
        )
        self._cohort = self.archive.cohort()
        self.declaration = membership.declare(self.account, self._mask_key, self._cohort.units)
        self.members: Members | None = None
        self._gate: Gate | None = None
        self._withdrawn = site.ledger.withdrawn_patients()
        self._trainers: dict[torch.device, Trainer] = {}
        self.processor.run(self._trainer)

    def accept_roster(self, claimed: tuple[Member, ...], confirm: ConfirmRoster) -> None:
        pinned = self.archive.roster()
        members = Members.verify(
            self.study_file, self._authority, self.declaration, claimed, pinned
        )
        plan = members.plan
        if plan.shared_noise and not pinned:
            if not confirm(members.question):
                raise CancelledError("The roster was not confirmed, so nothing was sent.")
            details = {"study": self.account.name, "fingerprint": members.question.fingerprint}
            self._site.ledger.log("roster confirmed", details)
        if len(claimed) != len(pinned):
            self.archive.pin_roster(claimed)
        masker = None
        if self.study_file.study.participation.masked:
            # With shared noise, masks cancel only among sites that saw the very same roster.
            terms = members.question.fingerprint if plan.shared_noise else self.study_file.digest
            keys = {member.site: member.mask_key for member in claimed}
            masker = Masker(self.declaration.site, self._mask_key, keys, terms)
        self.members, self._gate = members, Gate(plan, self.books, Randomness(), masker)

    def answer(self, round_: Round, model: Model) -> Release:
        if self.members is None or self._gate is None:
            raise ProtocolError("The coordinator opened a round before giving the roster.")
        self.members.check_round(round_)
        if (withdrawn := self._site.ledger.withdrawn_patients()) != self._withdrawn:
            self._withdrawn, self._trainers = withdrawn, {}
        release = self._gate.release
        return self.processor.run(lambda device: release(round_, model, self._trainer(device)))

    def local_losses(self, model: Model) -> tuple[float | None, float | None]:
        return self.processor.run(lambda device: self._trainer(device).local_losses(model))

    def finish(self, model: Model, record: StudyRecord) -> None:
        trained = ModelFile(self.study_file, model, record)
        self.archive.keep_model(trained.to_bytes())
        conclude(self._site, self.account.id, trained, self._split(), self.processor)

    def _trainer(self, device: torch.device) -> Trainer:
        if device not in self._trainers:
            self._trainers = {device: Trainer(self.layout, *self._split(), device, self._stop)}
        return self._trainers[device]

    def _split(self) -> tuple[Cohort, Cohort]:
        return split_patients(self._site, self.study_file.study, self._cohort)
