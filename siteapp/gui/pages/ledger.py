"""The ledger: what is spent, on what, and the officer's decisions about it."""

from collections.abc import Callable

from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QPlainTextEdit

from coordinator.contract.messages import MAX_EPSILON, MIN_EPSILON
from siteapp.gui.session import Session
from siteapp.gui.text import epsilon_text, local_time, state_text, tr
from siteapp.gui.widgets.basics import Banner, Button, Figure, Label, facts
from siteapp.gui.widgets.dialogs import Dialog, epsilon_field
from siteapp.gui.widgets.layouts import add, evenly
from siteapp.gui.widgets.page import Page
from siteapp.gui.widgets.table import Table
from siteapp.gui.wording import federation_name
from siteapp.gui.worker import tasks
from siteapp.gui.worker.loop import Work


class LedgerPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(
            tr("Ledger"), tr("One record of the privacy spent, over all studies and federations.")
        )
        self._session = session
        self._stale, self.table = Banner(), Table(tr("Studies"))
        self._figures = [Figure(n) for n in (tr("Spent"), tr("Committed"), tr("Left"), tr("Cap"))]
        note = tr("Budgets combine to less than their sum: two studies at ε = 1 cost about 1.5.")
        add(self.body, self._stale, evenly(*self._figures), (self.table, 1), Label(note, "muted"))
        self.set_footer(
            Button(tr("Withdraw a patient…"), self._withdraw_patients),
            Button(tr("Change the cap…"), lambda: change_cap(self, session)),
            None,
        )
        session.changed.connect(self._display)

    def refresh(self) -> None:
        self._display()
        self._session.refresh()

    def _display(self) -> None:
        assert self._session.overview is not None
        ledger = self._session.overview.ledger
        figures = {
            tr("the most on any one patient"): ledger.epsilon_spent,
            tr("once running studies finish"): ledger.epsilon_committed,
            tr("the most for one new study"): ledger.epsilon_left,
            tr("at δ = {:g}").format(ledger.delta): ledger.cap,
        }
        for figure, (detail, epsilon) in zip(self._figures, figures.items(), strict=True):
            figure.display(f"ε = {epsilon_text(epsilon)}", detail)
        header = [tr("Study"), tr("Federation"), tr("Joined"), tr("State"), tr("Patients")]
        self.table.display(
            [*header, tr("Budget ε"), tr("Spent ε"), tr("Charged to")],
            [
                [
                    line.name,
                    federation_name(self._session.federation_of(line.id)),
                    local_time(line.joined)[:10],
                    state_text(line.state),
                    line.patients,
                    line.epsilon,
                    line.epsilon_spent,
                    tr("Its patients") if line.permanent_ids else tr("All patients"),
                ]
                for line in reversed(ledger.studies)
            ],
        )
        stale = tr(
            "This ledger came from a backup, or a coordinator has received more than it holds. "
            "Restore the newest backup, or write off what is missing. If it was never restored, "
            "that coordinator is wrong: leave its federation, on the home page."
        )
        write_off = (tr("Write off…"), self._write_off)
        self._stale.say("error", stale if ledger.out_of_date else "", write_off)

    def _write_off(self) -> None:
        text = tr(
            "Give the ε of all the studies that were joined after the backup was made; their "
            "privacy reports or the consortium lead can tell you. Every patient is charged that "
            "much, and studies that were running count as fully spent and end here. Give 0 only "
            "if nothing at all was sent after the backup."
        )
        # Only the officer knows the figure, so the field starts at one that the ledger refuses.
        field = epsilon_field(tr("Missing ε"), -MIN_EPSILON, -MIN_EPSILON, MAX_EPSILON)
        field.setSpecialValueText("?")
        _decide(self, self._session, tr("Write off"), text, field, tasks.site.write_off)

    def _withdraw_patients(self) -> None:
        def withdraw(dialog: Dialog) -> None:
            ids = [each.strip() for each in field.toPlainText().splitlines() if each.strip()]
            if not ids:
                dialog.complain(tr("Give at least one id."))
                return
            dialog.await_job(self._session.worker.call(tasks.site.withdraw_patients, ids), report)

        def report(unknown: list[str]) -> None:
            self._session.refresh()
            self.succeed(tr("Withdrawn from all further rounds and studies."))
            if unknown:
                text = tr(
                    "Withdrawn. No study here has used these ids, so check their spelling: {}"
                )
                self.banner.say("warning", text.format(", ".join(unknown)))

        field = QPlainTextEdit()
        field.setAccessibleName(tr("Patient ids"))
        field.setTabChangesFocus(True)
        field.setFixedHeight(110)
        text = tr(
            "Give their ids as your files have them, one a line. They are left out of all further "
            "rounds and studies, for good, and any model that was tuned on them here is deleted. "
            "What was already sent or saved can't be taken back."
        )
        Dialog(self, tr("Withdraw a patient"), text, field, confirm=tr("Withdraw"), action=withdraw)
        field.setFocus()


def change_cap(page: Page, session: Session) -> None:
    assert session.overview is not None
    text = tr(
        "The cap is the most ε that any patient may ever spend, over all studies. A higher one "
        "weakens the promise made to them, so agree it with your data protection officer."
    )
    field = epsilon_field(tr("New cap (ε)"), session.overview.ledger.cap, MIN_EPSILON, MAX_EPSILON)
    _decide(page, session, tr("Change the cap"), text, field, tasks.site.set_cap)


def _decide(
    page: Page,
    session: Session,
    title: str,
    text: str,
    field: QDoubleSpinBox,
    task: Callable[[Work, float, str], None],
) -> None:
    """Ask for an ε and the reason for it, which goes into the audit log."""

    def record(dialog: Dialog) -> None:
        job = session.worker.call(task, field.value(), reason.text())
        dialog.await_job(job, lambda _: session.refresh())

    reason = QLineEdit()
    fields = facts([(field.accessibleName(), field), (tr("Reason"), reason)])
    Dialog(page, title, text, fields, confirm=title, action=record)
    field.setFocus()
