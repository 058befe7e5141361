"""Choosing ε, seeing what it means and costs, and joining."""

import math
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QApplication, QCheckBox, QSlider

from coordinator.contract.description import describe_shared_noise
from coordinator.contract.messages import MAX_EPSILON, MIN_EPSILON
from siteapp.federation.records import Budget
from siteapp.gui.bridge import Job, Worker
from siteapp.gui.pages.estimate import AccuracyEstimate
from siteapp.gui.reading import Reading
from siteapp.gui.text import epsilon_text, patients_text, tr
from siteapp.gui.widgets.basics import Button, Card, Details, Figure, Label
from siteapp.gui.widgets.dialogs import epsilon_field
from siteapp.gui.widgets.layouts import add, evenly, row
from siteapp.gui.widgets.page import Page
from siteapp.gui.wording import guess_text
from siteapp.gui.worker import tasks
from siteapp.gui.worker.protocol import Failure
from siteapp.gui.worker.records import Draft, Quote

USUAL_EPSILON = 1.0
_STOPS = (0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
_SETTLE_MS = 120


class BudgetPage(Page):
    def __init__(self, reading: Reading, account_id: str, rehearser: Worker) -> None:
        super().__init__(
            tr("Privacy budget"),
            tr("ε (epsilon) limits what anyone can learn about any one patient. Smaller is safer."),
        )
        self._reading, self._session, self._id = reading, reading.session, account_id
        self._job: Job[Quote] | None = None
        self._quote: Quote | None = None
        self._meaning, self._left = Figure(tr("What it means")), Figure(tr("Left afterwards"))
        self._cost = AccuracyEstimate(rehearser)
        figures = evenly(self._meaning, self._cost, self._left)
        add(self.body, self._chooser(), figures, self._options(), None)
        self._settle = QTimer(self, singleShot=True)
        self._settle.timeout.connect(self._ask)
        self._join = Button("", self._approve, "primary")
        self._terms = Label(role="muted")
        self._terms.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.set_footer(self.back_button(), (self._terms, 1), self._join)

    def refresh(self) -> None:
        session, study = self._session, self._reading.study
        assert session.overview is not None and study is not None
        room = session.overview.ledger.epsilon_left
        usual = Budget(epsilon=min(USUAL_EPSILON, room) if room >= MIN_EPSILON else USUAL_EPSILON)
        budget = session.desk.drafts.get(self._id, Draft()).budget or usual
        obstacle = study.shared_noise_obstacle
        self._shared.setEnabled(obstacle is None)
        refusal = tr("This study can't share noise: {}.").format(obstacle)
        self._shared_text.setText(refusal if obstacle else describe_shared_noise(study))
        self._epsilon.setValue(budget.epsilon)
        self._shared.setChecked(budget.shared_noise)
        self._permanent.setChecked(budget.permanent_ids)
        self._follow()
        # Join is where the last page's Continue was, and a double click must not reach it.
        self._settle.start(QApplication.doubleClickInterval())

    @property
    def budget(self) -> Budget:
        return Budget(
            epsilon=round(self._epsilon.value(), 2),
            shared_noise=self._shared.isChecked(),
            permanent_ids=self._permanent.isChecked(),
        )

    def _chooser(self) -> Card:
        self._epsilon = epsilon_field("ε", USUAL_EPSILON, MIN_EPSILON, MAX_EPSILON)
        self._epsilon.setFixedWidth(80)
        self._epsilon.valueChanged.connect(self._follow)
        names = {0.5: tr("Very strict"), 1.0: tr("Strict"), 3.0: tr("Moderate"), 6.0: tr("Loose")}
        self._presets = {
            value: Button(f"{name}, ε = {value:g}", partial(self._preset, value))
            for value, name in names.items()
        }
        for button in self._presets.values():
            button.setCheckable(True)
        self._slider = QSlider(Qt.Orientation.Horizontal)
        self._slider.setAccessibleName(tr("Privacy budget"))
        self._slider.setRange(0, len(_STOPS) - 1)
        self._slider.setPageStep(1)
        self._slider.valueChanged.connect(lambda at: self._epsilon.setValue(_STOPS[at]))
        ends = [
            Label(end, "muted", wrap=False) for end in (tr("More private"), tr("More accurate"))
        ]
        field = row(Label("   ε =", "strong", wrap=False), self._epsilon, spacing=6)
        scale = row(ends[0], (self._slider, 1), ends[1], field)
        return Card("", evenly(*self._presets.values()), scale)

    def _options(self) -> Details:
        self._permanent = QCheckBox(tr("These are the site's permanent patient ids"))
        self._shared = QCheckBox(tr("Share the noise with the other sites"))
        self._shared_text = Label(role="muted")
        for box in (self._permanent, self._shared):
            box.toggled.connect(self._follow)
        permanent = tr(
            "Tick this only if a patient has the same id in every cohort that you will ever use "
            "here. Then only these patients are charged. Otherwise the study is charged to all of "
            "the site's patients, since Cohortium can't tell who appears twice."
        )
        return Details(
            tr("More options: permanent ids, shared noise"),
            evenly(
                Card("", self._permanent, Label(permanent, "muted"), None),
                Card("", self._shared, self._shared_text, None),
            ),
        )

    def _preset(self, epsilon: float) -> None:
        self._epsilon.setValue(epsilon)
        self._follow()

    def _follow(self) -> None:
        epsilon = self.budget.epsilon
        for value, button in self._presets.items():
            button.setChecked(value == epsilon)
        with QSignalBlocker(self._slider):
            nearest = min(_STOPS, key=lambda stop: abs(math.log(stop / epsilon)))
            self._slider.setValue(_STOPS.index(nearest))
        # The officer can approve only terms whose consequences are on the screen.
        self._join.setEnabled(False)
        self._join.setText(tr("Join with ε = {}").format(epsilon_text(epsilon)))
        if self._job:
            self._job.drop()
        self._settle.start(_SETTLE_MS)

    def _ask(self) -> None:
        session, budget = self._session, self.budget
        if self._reading.ready:
            draft = session.desk.drafts.get(self._id, Draft())
            session.desk.drafts[self._id] = replace(draft, budget=budget)
            session.keep_desk()
            self._job = session.worker.call(tasks.site.quote, self._reading.token, budget)
            self._job.then(self._display).on_failure(self.fail)

    def _display(self, quote: Quote) -> None:
        self._quote, preview, budget = quote, quote.preview, quote.budget
        meaning = guess_text(quote.guess)
        if budget.shared_noise:
            alone = tr("If the other sites collude, ε = {} and the figure is {:.1%}.")
            meaning += (
                f" {alone.format(epsilon_text(preview.epsilon_charged), quote.guess_charged)}"
            )
        self._meaning.display(f"50% → {quote.guess:.1%}", meaning)
        after = tr(
            "Over all studies, these patients reach at most ε = {} of the site's cap of {}. "
            "Budgets combine to less than their sum."
        ).format(epsilon_text(preview.epsilon_after), epsilon_text(preview.cap))
        if preview.admitted and self._reading.study:
            self._left.display(f"ε = {epsilon_text(quote.epsilon_left)}", after)
            self._cost.estimate(self._reading.study, preview.admitted, budget)
        else:
            self._left.display("—", tr("This budget does not fit."))
            self._cost.forget()
        terms = [patients_text(preview.admitted)]
        terms += [tr("permanent ids")] * budget.permanent_ids
        terms += [tr("shared noise")] * budget.shared_noise
        self._terms.setText(", ".join(terms))
        self._join.setEnabled(bool(preview.admitted))
        self._warn(quote)

    def _warn(self, quote: Quote) -> None:
        preview, room = quote.preview, quote.preview.epsilon_available
        actions = [(tr("Open the ledger"), lambda: self._session.go.page.emit("ledger"))]
        if MIN_EPSILON <= room < quote.budget.epsilon and not quote.budget.shared_noise:
            actions.insert(0, (tr("Use ε = {:g}").format(room), partial(self._preset, room)))
        if not preview.admitted:
            text = tr(
                "No patient has enough budget left: this would take them to ε = {}, past the "
                "site's cap of {}. Choose a smaller ε, or raise the cap in the ledger."
            ).format(epsilon_text(preview.epsilon_after), epsilon_text(preview.cap))
            self.banner.say("error", text, *actions)
        elif preview.left_out:
            text = tr("Left out, as they have withdrawn or have too little budget left: {}.")
            self.banner.say("warning", text.format(patients_text(preview.left_out)), *actions)
        else:
            self.banner.hide()

    def _approve(self) -> None:
        def refused(failure: Failure) -> None:
            self._join.setEnabled(True)
            self.fail(failure)

        session, offer = self._session, self._session.offer(self._id)
        if offer is None or self._quote is None:
            self.fail(Failure(tr("The coordinator no longer offers this study to this site.")))
            return
        self._join.setEnabled(False)
        job = session.worker.call(tasks.site.join, offer, self._reading.token, self._quote.budget)
        job.then(lambda _: session.refresh(lambda: session.resume(self._id))).on_failure(refused)
