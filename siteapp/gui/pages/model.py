"""Choosing the model to score patients with."""

from functools import partial
from pathlib import Path

from siteapp.gui.scoring import Scoring
from siteapp.gui.text import local_time, tr
from siteapp.gui.widgets.basics import Button, Card, Label, titled
from siteapp.gui.widgets.dialogs import choose_file
from siteapp.gui.widgets.layouts import Item, add, column, refill, row
from siteapp.gui.widgets.page import Page
from siteapp.gui.worker.records import KeptModel


class ModelPage(Page):
    def __init__(self, scoring: Scoring) -> None:
        super().__init__(
            tr("Score new patients"),
            tr("For research use only. Scoring sends nothing and spends no budget."),
        )
        self._scoring, self._models = scoring, column(spacing=10)
        other = Card(
            tr("Another model"),
            row(
                (Label(tr("Open a model that you saved or were given, or drop it here.")), 1),
                Button(tr("Open a model file…"), self._choose),
            ),
        )
        add(self.body, Card(tr("Models from this site's studies"), self._models), other, None)
        other.setVisible(not scoring.session.is_demo)
        scoring.refused.connect(self.fail)
        scoring.chosen.connect(self.banner.hide)

    def refresh(self) -> None:
        session = self._scoring.session
        assert session.overview is not None
        rows: list[Item] = []
        for line in reversed(session.studies):
            if line.state == "finished":
                detail = tr("{}; joined {}").format(line.name, local_time(line.joined)[:10])
                models = {tr("Use the federated model"): KeptModel(line.id)}
                if line.id in session.overview.tuned:
                    models[tr("Use the tuned model")] = KeptModel(line.id, tuned=True)
                uses = [Button(text, partial(self._scoring.use, m)) for text, m in models.items()]
                for use in uses:
                    use.setAccessibleName(f"{use.text()}: {line.name}")
                rows.append(row((titled(session.overview.titles[line.id], detail), 1), *uses))
        refill(self._models, *(rows or [Label(tr("No study has finished here yet."), "muted")]))

    def take_files(self, paths: list[Path]) -> bool:
        self._scoring.use(paths[0])
        return True

    def _choose(self) -> None:
        choose_file(self, tr("Open a model"), tr("Models (*.safetensors)"), self._scoring.use)
