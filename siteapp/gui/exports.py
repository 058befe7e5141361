"""Saving what a study leaves behind."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QCheckBox

from siteapp.gui.documents import privacy_report
from siteapp.gui.pdf import save_pdf
from siteapp.gui.session import Session
from siteapp.gui.text import tr
from siteapp.gui.widgets.dialogs import Dialog, choose_target
from siteapp.gui.widgets.page import Page
from siteapp.gui.worker import tasks
from siteapp.gui.worker.records import KeptModel


def save_privacy_report(page: Page, session: Session, account_id: str) -> None:
    def save(path: Path) -> None:
        session.worker.start(tasks.site.evidence, account_id).on_failure(page.fail).then(
            lambda found: page.report_saving(save_pdf(session, privacy_report(found), path), path)
        )

    name = _name(session, account_id, "-privacy-report.pdf")
    choose_target(page, tr("Save the privacy report"), name, save)


def save_model(page: Page, session: Session, model: KeptModel) -> None:
    def save(path: Path) -> None:
        page.report_saving(session.worker.call(tasks.site.save_model, model, path), path)

    def choose() -> None:
        ending = "-tuned-no-epsilon.safetensors" if model.tuned else ".safetensors"
        choose_target(page, tr("Save the model"), _name(session, model.account_id, ending), save)

    if model.tuned:
        _warn_of_no_epsilon(page, choose)
    else:
        choose()


def _warn_of_no_epsilon(page: Page, then: Callable[[], None]) -> None:
    def check(dialog: Dialog) -> None:
        if understood.isChecked():
            dialog.accept()
            then()
        else:
            dialog.complain(tr("Tick the box to go on."))

    text = tr(
        "The tuned model learned from your patients without noise, so no privacy budget covers "
        "it. Whoever has the file may be able to tell who they are or learn their values, and it "
        "is not encrypted. To share a model, save the federated one.\n\n"
        "The audit log records that you saved it."
    )
    understood = QCheckBox(tr("I will keep this file as safe as the patients' own files"))
    title = tr("Save a model that has no ε?")
    Dialog(page, title, text, understood, confirm=tr("Choose where…"), action=check)
    understood.setFocus()


def _name(session: Session, account_id: str, ending: str) -> str:
    line = session.line(account_id)
    assert line is not None
    return session.file_name(line.name + ending)
