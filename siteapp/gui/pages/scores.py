"""The scores of new patients."""

from siteapp.gui.scoring import Scoring
from siteapp.gui.text import tr
from siteapp.gui.widgets.basics import add
from siteapp.gui.widgets.page import Page
from siteapp.gui.widgets.table import Table
from siteapp.gui.worker import tasks


class ScoresPage(Page):
    def __init__(self, scoring: Scoring) -> None:
        super().__init__(tr("Scores"), tr("For research use only, not for decisions about care."))
        self._scoring = scoring
        self.table = Table(tr("Scores"))
        add(self.body, (self.table, 1))
        self.set_footer(self.back_button(), None)

    def refresh(self) -> None:
        card, reading = self._scoring.card, self._scoring.reading
        assert card is not None
        job = reading.session.worker.start(tasks.models.score, card.source, reading.token)
        job.then(lambda rows: self.table.display([tr("Patient"), tr("Score")], rows))
