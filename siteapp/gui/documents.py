"""The printed documents: a study's review for sign-off, and its privacy report."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from html import escape
from importlib.metadata import version
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF
from PySide6.QtGui import QPageLayout, QPageSize, QPdfWriter, QTextDocument

from coordinator.contract import description
from coordinator.contract.study import StudyFile
from siteapp.federation.records import Federation
from siteapp.gui.bridge import Job
from siteapp.gui.session import Session
from siteapp.gui.text import epsilon_text, grouped, local_time, state_text, tr
from siteapp.gui.wording import data_needed, guess_text, release_table, study_facts
from siteapp.gui.worker import tasks
from siteapp.gui.worker.records import Evidence

_STYLE = """
body { color: #18232e; font-size: 9pt; }
h1 { color: #12293d; margin-bottom: 4px; }
h3 { color: #0f66a8; margin: 12px 0 4px 0; }
table { margin-top: 4px; }
p, ul { margin-top: 3px; margin-bottom: 3px; }
td, th { padding: 2px 12px 2px 0; }
th, .name { color: #566472; font-weight: normal; }
.synthetic { background: #fcf0d8; color: #7a4a00; font-weight: bold; }
"""
# Beyond this many, the audit log is the place to read them.
_MOST_RELEASES = 120


class Document:
    """Everything given to it is text, never markup."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.parts: list[str] = []

    def section(self, heading: str, *paragraphs: str) -> "Document":
        self.parts.append(f"<h3>{escape(heading)}</h3>")
        return self.text(*paragraphs)

    def text(self, *paragraphs: str) -> "Document":
        self.parts += [f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs]
        return self

    def bullets(self, lines: Iterable[str]) -> "Document":
        self.parts.append(f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>")
        return self

    def facts(self, pairs: Iterable[tuple[str, str]], gap: int = 0) -> "Document":
        rows = "".join(
            f'<tr><td class="name" width="24%">{escape(name)}</td><td>{escape(value)}</td></tr>'
            for name, value in pairs
        )
        self.parts.append(f'<table width="100%" cellspacing="{gap}">{rows}</table>')
        return self

    def blanks(self, names: Iterable[str]) -> "Document":
        return self.facts(((name, "_" * 60) for name in names), gap=9)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> "Document":
        titles = "".join(f'<th align="left">{escape(title)}</th>' for title in header)
        lines = ("".join(f"<td>{escape(str(cell))}</td>" for cell in row) for row in rows)
        body = "".join(f"<tr>{line}</tr>" for line in lines)
        self.parts.append(
            f'<table width="100%" cellspacing="0"><thead><tr>{titles}</tr></thead>{body}</table>'
        )
        return self


def save_pdf(session: Session, document: Document, path: Path) -> Job[None]:
    made = tr("Made by Cohortium {} on {:%Y-%m-%d at %H:%M %Z}.")
    made = made.format(version("cohortium"), datetime.now().astimezone())
    parts = [f'<h1>{escape(document.title)}</h1><p class="name">{escape(made)}</p>']
    if session.is_demo:
        synthetic = tr("Demo: every patient is synthetic.")
        parts.append(f'<p class="synthetic">{escape(synthetic)}</p>')
    text = QTextDocument()
    text.setDefaultStyleSheet(_STYLE)
    text.setIndentWidth(14)
    text.setHtml(f"<body>{''.join([*parts, *document.parts])}</body>")
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(document.title)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(0, 0, 0, 0), QPageLayout.Unit.Millimeter)
    text.print_(writer)
    return session.worker.call(tasks.site.save_file, path, bytes(buffer.data().data()))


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
