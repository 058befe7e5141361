"""What a study is for, what it needs and what would leave the site."""

from pathlib import Path

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from coordinator.contract import description
from coordinator.contract.study import StudyFile
from siteapp.gui.documents import study_review
from siteapp.gui.pdf import save_pdf
from siteapp.gui.session import POLL_SECONDS, Session
from siteapp.gui.text import grouped, tr
from siteapp.gui.widgets.basics import Button, Card, Details, Label, bullets, facts
from siteapp.gui.widgets.dialogs import Dialog, choose_target
from siteapp.gui.widgets.layouts import add, column, evenly, refill, row
from siteapp.gui.widgets.page import Page
from siteapp.gui.wording import data_needed, study_facts
from siteapp.gui.worker import tasks


class ReviewPage(Page):
    def __init__(self, session: Session, account_id: str) -> None:
        super().__init__("")
        self._session, self._id = session, account_id
        self._shown: tuple[StudyFile, tuple[str, ...]] | None = None
        self._content = column()
        add(self.body, self._content, None)
        sign_off = Button(tr("Save as PDF for sign-off…"), self._choose_pdf)
        self.set_footer(sign_off, None, Button(tr("Continue"), self.went_on.emit, "primary"))
        session.changed.connect(self.refresh_if_shown)
        self.while_shown(POLL_SECONDS, session.fetch_all_offers)

    def refresh(self) -> None:
        if offer := self._session.offer(self._id):
            self._display(offer.study_file, offer.sites)
        elif self._session.line(self._id):
            job = self._session.worker.call(tasks.site.joined, self._id)
            job.then(lambda joined: self._display(joined.study_file, joined.sites))

    def _display(self, study_file: StudyFile, sites: tuple[str, ...]) -> None:
        if self._shown and self._shown[1] == sites:
            return
        self._shown, study = (study_file, sites), study_file.study
        self.title.setText(study.title)
        self.subtitle.setText(" ".join(study.purpose.split()))
        technical: list[tuple[str, str | QWidget]] = [
            (tr("Method"), description.describe_recipe(study)),
            (tr("SHA-256"), Label(grouped(study_file.digest), "code")),
        ]
        whole = Button(tr("Read the study file"), lambda: self._show_text(study_file), "link")
        about = study_facts(study, self._session.federation_of(self._id), sites)
        refill(
            self._content,
            evenly(
                Card(tr("Who"), facts(about), None),
                Card(tr("Data needed"), bullets(data_needed(study)), None),
            ),
            evenly(
                Card(
                    tr("What leaves this site"),
                    bullets(description.what_leaves(study)),
                    Label(description.describe_masking(study), "muted"),
                    None,
                ),
                Card(tr("What never leaves"), bullets(description.NEVER_LEAVES), None),
            ),
            Details(tr("Technical details"), Card("", facts(technical), row(whole, None))),
        )

    def _show_text(self, study_file: StudyFile) -> None:
        text = QPlainTextEdit(study_file.text)
        text.setReadOnly(True)
        text.setAccessibleName(tr("The study file"))
        text.setMinimumHeight(380)
        Dialog(self, tr("The study file"), tr("This exact text is what you approve."), text)

    def _choose_pdf(self) -> None:
        if self._shown is None:
            return
        study_file, sites = self._shown

        def save(path: Path) -> None:
            document = study_review(study_file, self._session.federation_of(self._id), sites)
            self.report_saving(save_pdf(self._session, document, path), path)

        name = self._session.file_name(f"{study_file.study.name}-review.pdf")
        choose_target(self, tr("Save the study review"), name, save)
