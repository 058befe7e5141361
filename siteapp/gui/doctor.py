"""The connection test, as a dialog."""

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from coordinator.contract.invitation import Invitation
from siteapp.federation.records import Diagnosis, Federation
from siteapp.gui.session import Session
from siteapp.gui.text import tr
from siteapp.gui.widgets.basics import Button, Label, Meter, Pill
from siteapp.gui.widgets.dialogs import Dialog
from siteapp.gui.widgets.layouts import column, refill, row
from siteapp.gui.worker import tasks


def run_doctor(parent: QWidget, session: Session, target: Federation | Invitation) -> None:
    meter = Meter(tr("Testing"))
    meter.fill(None)
    lines = column(meter, spacing=8)
    address = tr("The way to {}, port {}, step by step.").format(target.host, target.port)
    dialog = Dialog(parent, tr("Connection test"), address, lines)

    def display(steps: list[Diagnosis]) -> None:
        report = "\n".join([address, *(f"{each.step}: {each.text}" for each in steps)])
        copy = Button(
            tr("Copy for IT"), lambda: QGuiApplication.clipboard().setText(report), "link"
        )
        rows = (
            row(
                Pill(tr("OK"), "good") if each.ok else Pill(tr("Failed"), "error"),
                (Label(each.text), 1),
            )
            for each in steps
        )
        refill(lines, *rows, row(copy, None))
        dialog.fit()

    job = session.worker.start(tasks.site.diagnose, target).then(display).on_failure(dialog.fail)
    dialog.finished.connect(lambda _: job.drop())
