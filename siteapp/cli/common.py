"""Opening the site and reading its files, as several commands do."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from coordinator.contract.console import FILE, note
from coordinator.contract.errors import CohortiumError
from coordinator.contract.home import home_of

if TYPE_CHECKING:
    from coordinator.contract.features import DataRequest
    from siteapp.cohort import Cohort
    from siteapp.federation.site import Site
    from siteapp.intake.findings import Finding
    from siteapp.intake.report import Report

T = TypeVar("T")
DATA = click.Path(path_type=Path)
data_option = click.option("--data", required=True, type=DATA, help="The folder of your files.")
mapping_option = click.option("--mapping", type=FILE, help="Answers to the checks' questions.")


def with_passphrase(action: Callable[[str | None], T]) -> T:
    """Try the passphrase file or else the keyring, and then ask if someone is there."""
    from siteapp.privacy.vault import (
        PASSPHRASE_VARIABLE,
        PassphraseNeededError,
        passphrase_from_environment,
    )

    given = passphrase_from_environment()
    try:
        return action(given)
    except PassphraseNeededError as error:
        if given is not None:
            raise
        if not sys.stdin.isatty():
            advice = f"Put it in a file, and name that file in {PASSPHRASE_VARIABLE}."
            raise CohortiumError(f"{error} {advice}") from error
        note(str(error))
        return action(ask_passphrase("Passphrase", new=error.new))


def ask_passphrase(prompt: str, *, new: bool) -> str:
    return str(click.prompt(prompt, hide_input=True, confirmation_prompt=new, err=True))


def open_site() -> "Site":
    """The site, opened once a command."""
    from siteapp.federation.site import Site

    context = click.get_current_context()
    if "site" not in context.meta:
        context.meta["site"] = with_passphrase(lambda typed: Site(home_of("site"), typed))
        context.call_on_close(context.meta["site"].close)
    site: Site = context.meta["site"]
    return site


def read_data(
    request: "DataRequest", data: Path, mapping: Path | None, *, need_outcome: bool = True
) -> "tuple[Cohort | None, Report]":
    from siteapp.federation.home import site_exists
    from siteapp.intake.choices import read_choices
    from siteapp.intake.load import load_cohort

    choices = None
    if mapping is not None:
        choices = read_choices(mapping)
    elif site_exists(home_of("site")):
        choices = open_site().saved_choices([data])
    return load_cohort(request, [data], choices, need_outcome=need_outcome)


def require_cohort(cohort: "Cohort | None", report: "Report") -> "Cohort":
    """Show the warnings, and stop at the errors."""
    for finding in report.findings:
        if finding.level == "warning":
            note(describe_finding(finding))
    if cohort is None:
        errors = [describe_finding(each) for each in report.findings if each.level == "error"]
        raise CohortiumError("\n".join(["The files can't be used, and nothing was sent.", *errors]))
    return cohort


def describe_finding(finding: "Finding") -> str:
    place = ", ".join(filter(None, [finding.file, finding.place]))
    lines = [f"{finding.level.capitalize()}: {place + ': ' if place else ''}{finding.message}"]
    if finding.examples and finding.examples[0] not in finding.message:
        lines.append(f"  For example: {', '.join(finding.examples)}")
    if finding.fix:
        lines.append(f"  Fix: {finding.fix}")
    return "\n".join(lines)
