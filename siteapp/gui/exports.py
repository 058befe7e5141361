"""Saving what a study leaves behind."""

from pathlib import Path

from siteapp.gui.documents import privacy_report, save_pdf
from siteapp.gui.session import Session
from siteapp.gui.text import tr
from siteapp.gui.widgets.dialogs import choose_target
from siteapp.gui.widgets.page import Page
from siteapp.gui.worker import tasks


def save_privacy_report(page: Page, session: Session, account_id: str) -> None:
    def save(path: Path) -> None:
        session.worker.start(tasks.site.evidence, account_id).on_failure(page.fail).then(
            lambda found: page.report_saving(save_pdf(session, privacy_report(found), path), path)
        )

    name = _name(session, account_id, "-privacy-report.pdf")
    choose_target(page, tr("Save the privacy report"), name, save)


def save_model(page: Page, session: Session, account_id: str) -> None:
    def save(path: Path) -> None:
        page.report_saving(session.worker.call(tasks.site.save_model, account_id, path), path)

    choose_target(page, tr("Save the model"), _name(session, account_id, ".safetensors"), save)


def _name(session: Session, account_id: str, ending: str) -> str:
    line = session.line(account_id)
    assert line is not None
    return session.file_name(line.name + ending)
