"""Passages that both a page and a printed document show."""

from collections.abc import Sequence

from coordinator.contract import description
from coordinator.contract.audit import AuditEntry
from coordinator.contract.schedule import phase_of
from coordinator.contract.study import Study
from siteapp.federation.records import Federation
from siteapp.gui.text import local_time, tr


def federation_name(federation: Federation | None) -> str:
    return federation.name if federation else tr("A federation that this site has left")


def study_facts(
    study: Study, federation: Federation | None, sites: Sequence[str]
) -> list[tuple[str, str]]:
    ours = federation and federation.site
    others = ", ".join(site for site in sites if site != ours) or tr("None yet")
    rules = study.participation
    return [
        (tr("Study"), study.name),
        (tr("Lead"), study.lead),
        (tr("Federation"), federation_name(federation)),
        (tr("Other sites"), others),
        (tr("Size"), tr("{} sites, and never fewer than {}").format(rules.sites, rules.min_sites)),
    ]


def data_needed(study: Study, *, with_outcome: bool = True) -> list[str]:
    outcome = [description.describe_outcome(study)] if with_outcome else []
    return [*description.describe_inputs(study), *outcome]


def guess_text(guess: float) -> str:
    return tr(
        "Someone who must guess whether a given patient took part is right 50% of the time by "
        "tossing a coin. With all that this site sends for the study, and every other patient's "
        "data, they are right at most {:.1%} of the time."
    ).format(guess)


def release_table(
    releases: Sequence[AuditEntry], study: Study, digits: int = 64
) -> tuple[list[str], list[list[str | int | float]]]:
    kinds = {
        "census": tr("Count and centre"),
        "train": tr("Model update"),
        "evaluate": tr("Test histogram"),
    }
    header = [tr("Time"), tr("Round"), tr("What"), tr("Bytes"), tr("ε so far"), tr("SHA-256")]
    return header, [
        [
            local_time(entry.time),
            int(entry.details["round"]),
            kinds[phase_of(study, int(entry.details["round"]))],
            int(entry.details["bytes"]),
            round(float(entry.details["epsilon_spent"]), 3),
            str(entry.details["sha256"])[:digits],
        ]
        for entry in releases
    ]
