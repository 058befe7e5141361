"""How the finished model does on this site's held-out patients."""

from siteapp.gui.exports import save_model, save_privacy_report
from siteapp.gui.session import Session
from siteapp.gui.text import tr
from siteapp.gui.widgets.basics import Button, Card, Label, add
from siteapp.gui.widgets.page import Page
from siteapp.gui.worker import tasks
from siteapp.gui.worker.records import Joined


class ResultsPage(Page):
    def __init__(self, session: Session, account_id: str) -> None:
        super().__init__(tr("Results"))
        self.set_footer(
            Button(tr("Privacy report…"), lambda: save_privacy_report(self, session, account_id)),
            None,
            Button(tr("Save the model…"), lambda: save_model(self, session, account_id), "primary"),
        )
        session.worker.call(tasks.site.joined, account_id).then(self._display)

    def _display(self, joined: Joined) -> None:
        assert joined.results is not None
        add(self.body, Card("", Label(joined.results.describe())), None)
