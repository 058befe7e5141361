"""The printed documents: a study's review for sign-off, and its privacy report."""

from collections.abc import Sequence

from coordinator.contract import description
from coordinator.contract.study import StudyFile
from siteapp.federation.records import Federation
from siteapp.gui.pdf import Document
from siteapp.gui.text import epsilon_text, grouped, local_time, state_text, tr
from siteapp.gui.wording import data_needed, guess_text, release_table, study_facts
from siteapp.gui.worker.records import Evidence

# Beyond this many, the audit log is the place to read them.
_MOST_RELEASES = 120


def study_review(
    study_file: StudyFile, federation: Federation | None, sites: Sequence[str]
) -> Document:
    document = _about(tr("Study review"), study_file, federation, sites)
    study = study_file.study
    document.section(tr("What leaves the site")).bullets(description.what_leaves(study))
    document.text(description.describe_masking(study))
    document.section(tr("What never leaves")).bullets(description.NEVER_LEAVES)
    _assumptions(document)
    names = (tr("Largest ε allowed"), tr("Name and role"), tr("Date and signature"))
    return document.section(tr("Sign-off")).blanks(names)


def privacy_report(evidence: Evidence) -> Document:
    line, joined, ledger = evidence.line, evidence.joined, evidence.ledger
    study = joined.study_file.study
    document = _about(tr("Privacy report"), joined.study_file, evidence.federation, joined.sites)
    ids = tr("The site's permanent ones, as the officer confirmed")
    if not line.permanent_ids:
        ids = tr("Not confirmed as permanent, so every patient of the site is charged")
    document.facts([(tr("Patients"), f"{line.patients:,}"), (tr("Patient ids"), ids)])
    document.text(tr("The number of patients is exact, so keep this report within the site."))
    spent = [
        (tr("Approved"), local_time(line.joined)),
        (tr("State"), tr("{}, after {} rounds").format(state_text(line.state), line.rounds)),
        (tr("Budget"), f"ε = {epsilon_text(line.epsilon)}"),
        (tr("Spent"), f"ε = {epsilon_text(line.epsilon_spent)}, δ = {ledger.delta:g}"),
    ]
    if line.epsilon_shared is not None:
        spent.append((tr("With shared noise"), f"ε = {epsilon_text(line.epsilon_shared)}"))
    overall = tr("At most ε = {} on any patient, of a cap of {}")
    overall = overall.format(epsilon_text(ledger.epsilon_spent), epsilon_text(ledger.cap))
    document.section(tr("Privacy spent")).facts([*spent, (tr("Over all studies"), overall)])
    document.text(guess_text(evidence.guess))
    mechanism = tr(
        "Each patient's contribution is clipped to a fixed size, and Gaussian noise from a "
        "cryptographic generator is added at this site. Each release is charged to the ledger, "
        "in Gaussian differential privacy, before it is sent. Neighbouring cohorts differ by "
        "one patient."
    )
    document.section(tr("Mechanism"), mechanism, description.describe_masking(study))
    if line.epsilon_shared is not None:
        document.text(description.describe_shared_noise(study))
    _assumptions(document)
    head = evidence.head
    document.section(tr("Audit log")).facts(
        [(tr("Entries, all verified"), f"{head.length:,}"), (tr("Head"), grouped(head.digest))]
    )
    releases = evidence.releases
    count = tr("Number of releases: {:,}. The study sends:").format(len(releases))
    document.section(tr("Releases"), count).bullets(description.what_leaves(study))
    if len(releases) > _MOST_RELEASES:
        document.text(tr("The last {} follow; the audit log holds all.").format(_MOST_RELEASES))
    return document.table(*release_table(releases[-_MOST_RELEASES:], study, digits=16))


def _about(
    kind: str, study_file: StudyFile, federation: Federation | None, sites: Sequence[str]
) -> Document:
    study = study_file.study
    document = Document(kind).section(study.title, study.purpose)
    document.facts(
        [
            *([(tr("This site"), federation.site)] if federation else []),
            *study_facts(study, federation, sites),
            (tr("Method"), description.describe_recipe(study)),
            (tr("Study's SHA-256"), grouped(study_file.digest)),
        ]
    )
    return document.section(tr("Data used")).bullets(data_needed(study))


def _assumptions(document: Document) -> None:
    promise = tr(
        "All that the site sends is (ε, δ)-differentially private for each patient, even if the "
        "coordinator and all other sites are hostile. The promise does not cover:"
    )
    document.section(tr("Assumptions"), promise).bullets(
        [
            tr("Processing across patients before the files were loaded, such as z-scores"),
            tr("The officer's own decisions: joining, declaring units, exporting local results"),
            tr("Settings that were tuned on real patients"),
            tr("The timing of messages, or a compromised workstation"),
        ]
    )
