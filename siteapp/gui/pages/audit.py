"""The audit log: everything decided and sent, verified each time it is shown."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox

from coordinator.contract.audit import AuditEntry, AuditHead
from siteapp.gui.session import Session
from siteapp.gui.text import grouped, local_time, tr
from siteapp.gui.widgets.basics import Button, Label
from siteapp.gui.widgets.dialogs import choose_target
from siteapp.gui.widgets.layouts import add, row
from siteapp.gui.widgets.page import Page
from siteapp.gui.widgets.table import Table
from siteapp.gui.worker import tasks


class AuditPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(
            tr("Audit log"),
            tr("All that was decided and sent here, signed and chained. It names no patient."),
        )
        self._session = session
        self._entries: list[AuditEntry] = []
        self.table, self._head = Table(tr("Audit log")), Label(role="code")
        self._releases = QCheckBox(tr("Show each release"))
        self._releases.toggled.connect(self._list)
        head = row(Label(tr("Head"), "muted", wrap=False), (self._head, 1), self._releases)
        add(self.body, head, (self.table, 1))
        self.set_footer(Button(tr("Export…"), self._export), None)

    def refresh(self) -> None:
        self._session.worker.start(tasks.site.audit_log).then(self._display).on_failure(self.fail)

    def _display(self, log: tuple[list[AuditEntry], AuditHead]) -> None:
        self._entries, head = log
        self.succeed(
            tr("Verified: none of the {:,} entries was changed or removed.").format(head.length)
        )
        self._head.setText(grouped(head.digest))
        self._list()

    def _list(self) -> None:
        names = {each.id: each.name for each in self._session.federations}
        rows: list[list[str | int]] = [
            [
                entry.number,
                local_time(entry.time),
                entry.event.capitalize(),
                "; ".join(_detail(name, value, names) for name, value in entry.details.items()),
            ]
            for entry in reversed(self._entries)
            if entry.event != "release" or self._releases.isChecked()
        ]
        self.table.display([tr("No."), tr("Time"), tr("Event"), tr("Details")], rows)

    def _export(self) -> None:
        def save(path: Path) -> None:
            self.report_saving(self._session.worker.start(tasks.site.export_audit_log, path), path)

        name = self._session.file_name("audit-log.json")
        choose_target(self, tr("Export the audit log"), name, save)


def _detail(name: str, value: str | float, federations: dict[str, str]) -> str:
    shown = f"{value:.4g}" if isinstance(value, float) else str(value)
    if isinstance(value, bool):
        shown = tr("yes") if value else tr("no")
    return f"{name.replace('_', ' ').replace('epsilon', 'ε')}: {federations.get(shown, shown)}"
