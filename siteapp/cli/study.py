"""Commands for finding, joining and leaving studies."""

from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import click

from coordinator.contract.console import FILE, FOLDER, json_option, note, print_json, say
from coordinator.contract.errors import CohortiumError
from siteapp.cli.common import data_option, mapping_option, open_site, read_data, require_cohort

if TYPE_CHECKING:
    from siteapp.federation.records import Budget, Federation, Progress, RosterQuestion, StudyOffer
    from siteapp.federation.site import Site
    from siteapp.privacy.account import Account

_federation_option = click.option(
    "--federation", help="The start of its fingerprint, if this site is in several."
)


@click.command()
@click.option("--out", type=FOLDER, help="Save each study's file here, as NAME.toml.")
@_federation_option
@json_option
def studies(out: Path | None, federation: str | None, as_json: bool) -> None:
    """List the studies that are open to this site."""
    from coordinator.contract.files import write_file

    listed = []
    for offer in _offers(open_site(), federation):
        study, digest = offer.study_file.study, offer.study_file.digest
        if out is not None:
            write_file(out / f"{study.name}.toml", offer.study_file.text.encode())
        listed.append(
            {"name": study.name, "title": study.title, "template": study.template}
            | {"federation": offer.federation.id, "status": offer.status, "sha256": digest}
            | {"sites": offer.sites, "sites_wanted": study.participation.sites}
        )
        if not as_json:
            joined = f"{len(offer.sites)} of {study.participation.sites} sites"
            say(f"{study.name}: {study.title} ({offer.status}, {joined}; {offer.federation.name})")
    if as_json:
        print_json({"studies": listed})
    elif not listed:
        say("No study is open to this site.")


@click.command()
@click.argument("name")
@data_option
@click.option("--epsilon", required=True, type=float, help="This study's privacy budget.")
@click.option("--shared-noise", is_flag=True, help="Share the noise, if every site agrees to.")
@click.option("--permanent-ids", is_flag=True, help="The ids are the site's lasting ones.")
@click.option("--yes", is_flag=True, help="Approve the study and its roster without asking.")
@mapping_option
@_federation_option
@json_option
def join(
    name: str,
    data: Path,
    epsilon: float,
    shared_noise: bool,
    permanent_ids: bool,
    yes: bool,
    mapping: Path | None,
    federation: str | None,
    as_json: bool,
) -> None:
    """Take part in a study to its end. Run it again to resume."""
    from siteapp.federation.records import Budget

    site = open_site()
    account = _account(site, name, federation)
    if account is None or (account.state != "active" and not account.tally.spent):
        budget = Budget(epsilon=epsilon, shared_noise=shared_noise, permanent_ids=permanent_ids)
        account = _approve(site, _offer(site, name, federation), data, mapping, budget, yes)
    elif (account.epsilon, account.shared_noise) != (epsilon, shared_noise):
        noise = "shared noise" if account.shared_noise else "its own noise"
        raise CohortiumError(
            f"This site joined {name} with ε = {account.epsilon:g} and {noise}, which can't "
            "change. Give the same terms to resume, or withdraw."
        )
    elif account.state == "active":
        note(f"Resuming {name}, with the cohort as it was on joining.")
    _attend(site, account, yes)
    _show_outcome(site, site.ledger.account(account.id), as_json)


@click.command()
def resume() -> None:
    """Carry on with every study that this site has joined; suits running at login."""
    from concurrent.futures import ThreadPoolExecutor

    site, stop = open_site(), Event()
    active = [account for account in site.accounts() if account.state == "active"]
    with ThreadPoolExecutor(max(1, len(active))) as pool:
        try:
            errors = [
                (each.name, work.exception())
                for each, work in [(a, pool.submit(_attend, site, a, False, stop)) for a in active]
            ]
        finally:
            stop.set()
    if problems := [f"{name}: {error}" for name, error in errors if error]:
        raise CohortiumError("\n".join(problems))
    say("No study is waiting for this site.")


@click.command()
@click.argument("name")
@_federation_option
def withdraw(name: str, federation: str | None) -> None:
    """Leave a study for good, and free the budget that it has not spent."""
    site = open_site()
    account = _joined(site, name, federation)
    if account.state != "active":
        raise CohortiumError(f"{name} is already {account.state}.")
    site.withdraw(account.id)
    say(f"Withdrew from {name}, having spent ε = {account.tally.epsilon_spent:.4g}.")


@click.command()
@click.argument("name")
@click.option("--out", required=True, type=FILE)
@click.option("--tuned", is_flag=True, help="The one tuned on this site's patients. It has no ε.")
@_federation_option
def export(name: str, out: Path, tuned: bool, federation: str | None) -> None:
    """Save the model of a finished study."""
    from coordinator.contract.model_file import NO_EPSILON

    site = open_site()
    site.save_model(_joined(site, name, federation).id, out, tuned=tuned)
    if tuned:
        note(NO_EPSILON)
    say(f"Wrote {out}.")


@click.command()
@click.argument("fingerprint")
@click.option("--reason", required=True, help="Why; it goes into the audit log.")
def leave(fingerprint: str, reason: str) -> None:
    """Leave the federation whose fingerprint starts so, and its studies."""
    site = open_site()
    federation, *others = _federations(site, fingerprint)
    if others:
        raise CohortiumError("Several federations' fingerprints start so. Give more of it.")
    site.leave(federation.id, reason)
    say(f"Left {federation.name}.")


def _federations(site: "Site", prefix: str | None) -> "list[Federation]":
    found = [each for each in site.federations() if each.id.startswith((prefix or "").lower())]
    if not found:
        which = f"no federation whose fingerprint starts {prefix}" if prefix else "no federation"
        raise CohortiumError(f"This site is in {which}. Run `cohortium-site enroll INVITATION`.")
    return found


def _offers(site: "Site", prefix: str | None) -> "list[StudyOffer]":
    """One coordinator being down doesn't hide the others' studies."""
    from siteapp.federation.connection import UnreachableError

    offers, failures = [], []
    federations = _federations(site, prefix)
    for federation in federations:
        try:
            offers += site.offers(federation)
        except UnreachableError as error:
            failures.append(str(error))
    if len(failures) == len(federations):
        raise CohortiumError("\n".join(failures))
    for failure in failures:
        note(failure)
    return offers


def _offer(site: "Site", name: str, prefix: str | None) -> "StudyOffer":
    offers = _offers(site, prefix)
    named = [offer for offer in offers if offer.study_file.study.name == name]
    if not named:
        others = ", ".join(offer.study_file.study.name for offer in offers) or "none"
        raise CohortiumError(f"No study called {name} is open to this site. Open now: {others}.")
    _require_one(name, [offer.federation.id for offer in named])
    return named[0]


def _account(site: "Site", name: str, prefix: str | None) -> "Account | None":
    ids = {federation.id for federation in _federations(site, prefix)}
    named = [each for each in site.accounts() if each.name == name and each.federation in ids]
    _require_one(name, [account.federation for account in named])
    return named[-1] if named else None


def _joined(site: "Site", name: str, prefix: str | None) -> "Account":
    account = _account(site, name, prefix)
    if account is None:
        raise CohortiumError(f"This site has not joined a study called {name}.")
    return account


def _require_one(name: str, federations: list[str]) -> None:
    if len(set(federations)) > 1:
        choices = " or ".join(sorted({each[:12] for each in federations}))
        raise CohortiumError(f"Several federations have a {name}. Add --federation {choices}.")


def _approve(
    site: "Site", offer: "StudyOffer", data: Path, mapping: Path | None, budget: "Budget", yes: bool
) -> "Account":
    from coordinator.contract import description
    from coordinator.contract.units import describe_units

    study = offer.study_file.study
    cohort = require_cohort(*read_data(study, data, mapping))
    preview = site.preview(study, cohort, budget)
    if preview.admitted:
        note(f"{study.title}, led by {study.lead}\n{study.purpose.strip()}")
        note(f"SHA-256: {offer.study_file.digest}\nWhat leaves this site:")
        for line in description.what_leaves(study):
            note(f"  {line}")
        if cohort.units:
            note(f"It will declare {describe_units(cohort.units)}.")
        note(description.describe_masking(study))
        if budget.shared_noise:
            note(description.describe_shared_noise(study))
        if preview.left_out:
            note(f"{preview.left_out} patients are left out: withdrawn, or too little budget left.")
        note(
            f"{preview.admitted} patients spend up to ε = {preview.epsilon_charged:.4g}, which "
            f"takes them to at most {preview.epsilon_after:.4g} of the cap of {preview.cap:g}."
        )
        if not (yes or _confirm("Join?")):
            raise CohortiumError("Not joined, and nothing was sent. --yes joins without asking.")
    return site.join(offer, cohort, budget)


def _confirm(question: str) -> bool:
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        return False


def _attend(site: "Site", account: "Account", yes: bool, stop: Event | None = None) -> None:
    from siteapp.federation.attendance import attend

    shown = ""

    def report(progress: "Progress") -> None:
        nonlocal shown
        if progress.message != shown:
            shown = progress.message
            note(f"{account.name}: {progress.describe()}")

    def confirm_roster(question: "RosterQuestion") -> bool:
        sites = ", ".join(f"{each.site} (ε = {each.epsilon:g})" for each in question.sites)
        note(f"Noise will be shared among {sites}.\nRoster fingerprint: {question.fingerprint}")
        return yes or _confirm("Have the other officers told you that they see the same?")

    attend(site, account.id, report, confirm_roster, stop or Event())


def _show_outcome(site: "Site", account: "Account", as_json: bool) -> None:
    import msgspec

    from coordinator.contract.messages import DELTA
    from siteapp.privacy.gaussian_dp import epsilon_for

    tally, results = account.tally, site.archive(account.id).results()
    outcome = {"rounds": tally.rounds_trained, "epsilon_spent": tally.epsilon_spent, "delta": DELTA}
    if account.shared_noise:
        outcome["epsilon_shared"] = epsilon_for(tally.pooled_spent)
    if as_json:
        print_json({**outcome, "results": msgspec.to_builtins(results)})
        return
    say(f"Finished {tally.rounds_trained} rounds at ε = {tally.epsilon_spent:.4g}, δ = {DELTA:g}.")
    if account.shared_noise:
        say(f"With the other sites' noise counted, ε = {outcome['epsilon_shared']:.4g}.")
    if results is not None:
        say(results.describe())
    say(f'Save the model with: cohortium-site export "{account.name}" --out MODEL')
