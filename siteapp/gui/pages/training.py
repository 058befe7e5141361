"""A study as it runs: its curves, whom it waits for and all that was sent."""

from PySide6.QtWidgets import QWidget

from siteapp.federation.records import Point, RosterQuestion
from siteapp.gui.doctor import run_doctor
from siteapp.gui.exports import save_privacy_report
from siteapp.gui.runs import Run
from siteapp.gui.session import Session
from siteapp.gui.standing import Standing, standing_of
from siteapp.gui.text import duration_text, epsilon_text, patients_text, tr
from siteapp.gui.widgets.basics import Banner, Button, Card, Figure, Label, Meter, Pill
from siteapp.gui.widgets.dialogs import confirm
from siteapp.gui.widgets.layouts import add, evenly, row
from siteapp.gui.widgets.page import Page, Tabs, one_by_one
from siteapp.gui.widgets.table import Table
from siteapp.gui.wording import release_table
from siteapp.gui.worker import tasks
from siteapp.gui.worker.protocol import Failure
from siteapp.gui.worker.records import Evidence, Joined

_SENT_EVERY_SECONDS = 1.5


class TrainingPage(Page):
    def __init__(self, session: Session, account_id: str) -> None:
        super().__init__("")
        self._session, self._id = session, account_id
        self._joined: Joined | None = None
        self._drawn: object = None
        self._pill, self._meter = Pill(), Meter(tr("Rounds done"))
        self._round, self._spent = Figure(tr("Round")), Figure(tr("Privacy spent"))
        self._time, self._link = Figure(tr("Time left")), Figure(tr("Connection"))
        self.sent = Table(tr("What was sent"))
        self._listed: object = None
        self._listing = False
        self._fallback, self._has_plots = Banner(), False
        plots = one_by_one([self._loss_plot, self._privacy_plot])
        views = {tr("Progress"): lambda: plots, tr("What was sent"): lambda: self.sent}
        tabs = Tabs(tr("Views of the training"), views)
        tabs.bar.currentChanged.connect(self._list_sent)
        add(self.header, self._pill)
        figures = evenly(self._round, self._spent, self._time, self._link)
        add(self.body, self._meter, self._roster_card(), figures, self._fallback, (tabs, 1))
        self._withdraw = Button(tr("Withdraw…"), self._confirm_withdrawal, "danger")
        self._pause = Button(tr("Pause"), lambda: session.pause(account_id))
        self._resume = Button(tr("Resume"), lambda: session.resume(account_id), "primary")
        self._results = Button(tr("See the results"), self.went_on.emit, "primary")
        report = Button(
            tr("Privacy report…"), lambda: save_privacy_report(self, session, account_id)
        )
        self.set_footer(self._withdraw, report, None, self._pause, self._resume, self._results)
        self._trouble = False
        session.changed.connect(self.refresh_if_shown)
        session.runs.changed.connect(self.refresh_if_shown)
        self.while_shown(_SENT_EVERY_SECONDS, self._list_sent)

    def refresh(self) -> None:
        line, run = self._session.line(self._id), self._session.runs.of(self._id)
        assert line is not None and self._session.overview is not None
        standing, active = standing_of(line, run), line.state == "active"
        self.title.setText(self._session.overview.titles[self._id])
        self._pill.display(standing.word, standing.level)
        self._withdraw.setVisible(active)
        self._pause.setVisible(active and run.job is not None)
        self._pause.setEnabled(not run.stopping)
        self._resume.setVisible(active and run.job is None)
        self._results.setVisible(line.state == "finished")
        self._explain(run, standing)
        self._ask(run.question)
        if self._joined:
            rounds = self._joined.study_file.study.recipe.rounds
            self._show_figures(run, standing, rounds, line.patients)
            self._draw((run.progress or self._joined).curve, rounds, standing)
        else:
            self._session.worker.call(tasks.site.joined, self._id).then(self._keep)

    def _keep(self, joined: Joined) -> None:
        self._joined = joined
        self.refresh_if_shown()

    def _explain(self, run: Run, standing: Standing) -> None:
        offline = bool(run.job and run.progress and run.progress.state == "offline")
        trouble, self._trouble = self._trouble, offline or run.failure is not None
        safe = tr("Nothing is being sent, and nothing is lost.")
        self.subtitle.setText(safe if self._trouble else standing.sentence)
        if self._trouble:
            test = (tr("Test the connection"), self._test)
            self.banner.say("warning" if offline else "error", standing.sentence, test)
        elif trouble:
            self.banner.hide()

    def _show_figures(self, run: Run, standing: Standing, rounds: int, patients: int) -> None:
        news, left = run.progress, run.seconds_left
        self._meter.fill(standing.round / rounds)
        self._round.display(tr("{} of {}").format(standing.round, rounds), patients_text(patients))
        budget = tr("of a budget of {}").format(epsilon_text(standing.budget))
        if standing.epsilon_charged > standing.epsilon:
            budget = tr("of {}, shared; the ledger counts {}").format(
                epsilon_text(standing.budget), epsilon_text(standing.epsilon_charged)
            )
        self._spent.display(f"ε = {standing.epsilon:.2f}", budget)
        # What follows the device's name is why the graphics card is not used.
        device, _, reason = news.device.partition(", ") if news else ("", "", "")
        where = tr("on the {}").format(device) if device else ""
        self._time.display("—" if left is None else duration_text(left), where)
        why = tr("Training runs on the {}.").format(news.device) if news and reason else ""
        self._fallback.say("note", why)
        if not run.job:
            self._link.display(tr("Closed"))
        elif news is None or (news.state in ("connecting", "offline") and not run.question):
            self._link.display(tr("Retrying") if self._trouble else tr("Connecting"))
        else:
            sites = run.question.sites if run.question else news.sites
            self._link.display(tr("Secure"), tr("sites in the study: {}").format(len(sites)))

    def _loss_plot(self) -> QWidget:
        from siteapp.gui.widgets.plot import Plot

        self._loss = Plot(tr("Loss on this site's patients"), tr("Round"))
        self.training_line = self._loss.line(tr("Training"))
        self.validation_line = self._loss.line(tr("Held out"))
        return self._loss

    def _privacy_plot(self) -> QWidget:
        from siteapp.gui.widgets.plot import Plot

        self._privacy = Plot(tr("Privacy spent (ε)"), tr("Round"))
        self.epsilon_line = self._privacy.line(tr("Spent"))
        self._budget_line = self._privacy.guide(tr("Budget"))
        self._has_plots = True
        self.refresh_if_shown()
        return self._privacy

    def _draw(self, curve: list[Point], rounds: int, standing: Standing) -> None:
        drawn = len(curve), curve[-2:], standing.budget
        if drawn == self._drawn or not self._has_plots:
            return
        self._drawn = drawn
        self.training_line.setData(*_series(curve, "training_loss"))
        self.validation_line.setData(*_series(curve, "validation_loss"))
        self.epsilon_line.setData(*_series(curve, "epsilon"))
        self._budget_line.setData([0, rounds], [standing.budget] * 2)
        self._loss.span(x=(0, rounds))
        self._privacy.span(x=(0, rounds), y=(0, standing.budget * 1.05))

    def _list_sent(self) -> None:
        def display(evidence: Evidence) -> None:
            self._listing = False
            if len(evidence.releases) != self._listed:
                self._listed = len(evidence.releases)
                study = evidence.joined.study_file.study
                self.sent.display(*release_table(evidence.releases[::-1], study))

        def refused(failure: Failure) -> None:
            self._listing = False
            self.fail(failure)

        if self.sent.isVisible() and not self._listing:
            self._listing = True
            job = self._session.worker.start(tasks.site.evidence, self._id)
            job.then(display).on_failure(refused)

    def _roster_card(self) -> Card:
        self._fingerprint, self._members = Label(role="figure"), Label()
        advice = tr(
            "Shared noise protects your patients only if these sites are real. Call or write to "
            "their officers, not through the coordinator, and compare this fingerprint."
        )
        same = Button(
            tr("They all see the same"),
            lambda: self._session.runs.confirm_roster(self._id),
            "primary",
        )
        differs = Button(tr("It differs, or not yet"), lambda: self._session.pause(self._id))
        self._roster = Card(
            tr("Confirm the other sites"),
            Label(advice, "muted"),
            self._members,
            row((self._fingerprint, 1), differs, same),
        )
        self._roster.hide()
        return self._roster

    def _ask(self, question: RosterQuestion | None) -> None:
        self._roster.setVisible(question is not None)
        if question:
            self._fingerprint.setText(question.fingerprint)
            sites = (f"{each.site} (ε = {each.epsilon:g})" for each in question.sites)
            self._members.setText(", ".join(sites))

    def _test(self) -> None:
        if federation := self._session.federation_of(self._id):
            run_doctor(self, self._session, federation)

    def _confirm_withdrawal(self) -> None:
        text = tr(
            "This site leaves the study for good and gets no model. What was sent can't be taken "
            "back; the budget that was not spent is free again. To stop for a while, pause instead."
        )
        confirm(self, tr("Withdraw from the study?"), text, tr("Withdraw"), self._leave)

    def _leave(self) -> None:
        session = self._session
        session.runs.stop(self._id)
        job = session.worker.start(tasks.site.withdraw, self._id).on_failure(self.fail)
        job.then(lambda _: session.refresh(lambda: session.go.page.emit("home")))


def _series(curve: list[Point], name: str) -> tuple[list[int], list[float]]:
    known = [point for point in curve if getattr(point, name) is not None]
    return [point.round for point in known], [getattr(point, name) for point in known]
