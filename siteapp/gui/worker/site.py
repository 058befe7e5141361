"""Tasks on the site as a whole: its keys, federations, ledger and settings."""

import json
from functools import cache
from pathlib import Path

from coordinator.contract.audit import AuditEntry, AuditHead, verified_record
from coordinator.contract.files import write_file
from coordinator.contract.invitation import Invitation, read_invitation
from siteapp.federation import doctor
from siteapp.federation.home import restore_backup, site_exists
from siteapp.federation.records import Budget, Diagnosis, Federation, Settings, StudyOffer
from siteapp.federation.site import Site
from siteapp.gui.worker.loop import Work, load_module
from siteapp.gui.worker.records import Desk, Evidence, Joined, KeptModel, Overview, Quote
from siteapp.privacy.gaussian_dp import best_guess, mu_squared_for
from siteapp.privacy.summary import room_for
from siteapp.privacy.vault import passphrase_from_environment

_DESK = "desk"


def open_site(
    work: Work, home: Path, passphrase: str | None, create: bool
) -> tuple[Overview, Desk] | None:
    if work.bench.site is None:
        if not (create or site_exists(home)):
            return None
        work.bench.site = Site(home, passphrase or passphrase_from_environment())
    return overview(work), work.site.store.find(_DESK, Desk) or Desk()


def overview(work: Work) -> Overview:
    site, ledger = work.site, work.site.ledger.summary()
    return Overview(
        federations=site.federations(),
        ledger=ledger,
        settings=site.settings(),
        titles={line.id: _title(site, line.id) for line in ledger.studies},
        tuned=site.tuned.account_ids(),
    )


@cache
def _title(site: Site, account_id: str) -> str:
    return site.archive(account_id).study_file().study.title


def keep_desk(work: Work, desk: Desk) -> None:
    work.site.store.put(_DESK, desk)


def invitation(work: Work, path: Path) -> Invitation:
    return read_invitation(path)


def enrol(work: Work, invited: Invitation) -> Federation:
    return work.site.enrol(invited)


def offers(work: Work, federation: Federation) -> list[StudyOffer]:
    return work.site.offers(federation)


def diagnose(work: Work, target: Federation | Invitation) -> list[Diagnosis]:
    return doctor.diagnose(work.site.memberships, target)


def quote(work: Work, token: str, budget: Budget) -> Quote:
    study, cohort = work.cohort(token)
    if study.recipe.method == "minibatch":
        # Its accountant needs torch, which another thread may be loading.
        load_module("siteapp.privacy.sampled")
    preview = work.site.preview(study, cohort, budget)
    return Quote(
        budget=budget,
        preview=preview,
        guess=best_guess(budget.epsilon),
        guess_charged=best_guess(preview.epsilon_charged),
        epsilon_left=room_for(work.site.ledger.book(), mu_squared_for(preview.epsilon_after)),
    )


def join(work: Work, offer: StudyOffer, token: str, budget: Budget) -> None:
    work.site.join(offer, work.cohort(token)[1], budget)


def withdraw(work: Work, account_id: str) -> None:
    work.site.withdraw(account_id)


def joined(work: Work, account_id: str) -> Joined:
    archive = work.site.archive(account_id)
    return Joined(
        study_file=archive.study_file(),
        sites=tuple(member.site for member in archive.roster()),
        curve=archive.curve(),
        results=archive.results(),
    )


def evidence(work: Work, account_id: str) -> Evidence:
    site = work.site
    with site.store.transaction():
        ledger, (entries, head) = site.ledger.summary(), site.ledger.audit_log()
    line = next(each for each in ledger.studies if each.id == account_id)
    return Evidence(
        joined=joined(work, account_id),
        line=line,
        federation=next((each for each in site.federations() if each.id == line.federation), None),
        ledger=ledger,
        guess=best_guess(line.epsilon_spent) if line.epsilon_spent else 0.5,
        releases=[
            entry
            for entry in entries
            if entry.event == "release"
            and (entry.details["federation"], entry.details["study"])
            == (line.federation, line.name)
        ],
        head=head,
    )


def save_model(work: Work, model: KeptModel, path: Path) -> None:
    work.site.save_model(model.account_id, path, tuned=model.tuned)


def save_file(work: Work, path: Path, content: bytes) -> None:
    write_file(path, content)


def audit_log(work: Work) -> tuple[list[AuditEntry], AuditHead]:
    return work.site.ledger.audit_log()


def export_audit_log(work: Work, path: Path) -> None:
    write_file(path, json.dumps(verified_record(*audit_log(work)), indent=1).encode())


def set_cap(work: Work, cap: float, reason: str) -> None:
    work.site.ledger.set_cap(cap, reason)


def write_off(work: Work, epsilon: float, reason: str) -> None:
    work.site.write_off(epsilon, reason)


def leave(work: Work, federation_id: str, reason: str) -> None:
    work.site.leave(federation_id, reason)


def withdraw_patients(work: Work, patient_ids: list[str]) -> list[str]:
    return work.site.withdraw_patients(patient_ids)


def change_settings(work: Work, settings: Settings) -> None:
    work.site.change_settings(settings)


def back_up(work: Work, path: Path, passphrase: str) -> None:
    work.site.back_up(path, passphrase)


def restore(work: Work, home: Path, path: Path, secret: str, passphrase: str | None) -> None:
    restore_backup(home, path, secret, passphrase or passphrase_from_environment())
