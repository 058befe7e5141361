"""What the checks found in the files, and the questions that they raise."""

from datetime import datetime
from pathlib import Path

from siteapp.gui.pages import check_views
from siteapp.gui.reading import Reading
from siteapp.gui.text import patients_text, tr, trn
from siteapp.gui.widgets.basics import Button, Card, Label, Meter
from siteapp.gui.widgets.layouts import add, column, refill, row
from siteapp.gui.widgets.page import Page, Tabs
from siteapp.gui.worker.records import SavedCohort
from siteapp.intake.report import Report

_MOST_SAVED_COHORTS = 8


class ChecksPage(Page):
    def __init__(self, reading: Reading) -> None:
        super().__init__(tr("Checks"), tr("All of this stays on this computer."))
        self._reading = reading
        self._shown: Report | None = None
        self._tabs: Tabs | None = None
        self._meter, self._doing = Meter(tr("Reading the files")), Label()
        self._cancel = Button(tr("Cancel"), reading.reset)
        self._busy = Card("", row((column(self._doing, self._meter, spacing=6), 1), self._cancel))
        self._content = column(None)
        add(self.body, self._busy, (self._content, 1))
        self._again = Button(tr("Check again"), reading.check)
        self._next = Button(tr("Continue"), self._proceed, "primary")
        self.set_footer(self.back_button(), self._again, None, self._next)
        reading.changed.connect(self._follow)
        reading.progressed.connect(self._show_progress)

    def refresh(self) -> None:
        reading = self._reading
        if reading.paths and reading.report is None and not reading.busy:
            reading.check()
        self._follow()

    def take_files(self, paths: list[Path]) -> bool:
        self._reading.set_paths([*self._reading.paths, *paths])
        self._reading.check()
        return True

    def _follow(self) -> None:
        reading, report = self._reading, self._reading.report
        self._busy.setVisible(reading.busy)
        self._again.setEnabled(not reading.busy)
        self._next.setEnabled(reading.usable)
        units = len(reading.unconfirmed_units)
        confirm = trn("Confirm the unit and continue", "Confirm the units and continue", units)
        self._next.setText(confirm if units else tr("Continue"))
        if reading.busy:
            self._show_progress(0, tr("Reading the files…"))
            self.banner.hide()
        elif report is None:
            unchecked = tr("The files have not been checked.")
            self.banner.say("error" if reading.problem else "note", reading.problem or unchecked)
        else:
            self._summarise(report)
        if report is not self._shown:
            self._display(report)
        for at in range(self._content.count()):
            if (item := self._content.itemAt(at)) and (widget := item.widget()):
                widget.setEnabled(not reading.busy)

    def _show_progress(self, fraction: float, text: str) -> None:
        self._meter.fill(fraction or None)
        self._doing.setText(text)

    def _summarise(self, report: Report) -> None:
        if not report.ok:
            asked = any(decision.must_confirm for decision in report.decisions)
            text = tr("The files can't be used yet, and nothing was sent.")
            advice = tr("Answer the questions below.") if asked else tr("Fix the errors below.")
            self.banner.say("warning" if asked else "error", f"{text} {advice}")
            return
        text = tr("Ready: {}.").format(patients_text(report.patients))
        if self._reading.need_outcome:
            counts = ", ".join(f"{name} ({n:,})" for name, n in report.outcome_counts.items())
            text += " " + tr("Outcomes: {}.").format(counts)
        if warnings := sum(finding.level == "warning" for finding in report.findings):
            read = trn("Read the warning below.", "Read the {} warnings below.", warnings)
            text += f" {read.format(warnings)}"
        self.banner.say("warning" if warnings else "good", text)

    def _display(self, report: Report | None) -> None:
        self._shown, reading = report, self._reading
        if report is None:
            self._tabs = None
            refill(self._content, None)
            return
        self._tabs = Tabs(
            tr("Views of the checks"),
            {
                tr("Findings ({})").format(len(report.findings)): lambda: check_views.Findings(
                    report
                ),
                tr("Mapping"): lambda: check_views.mapping(reading, report),
                tr("Preview"): lambda: check_views.preview(reading, report),
                tr("Missing values"): lambda: check_views.missing_values(reading, report),
                tr("Distributions"): lambda: check_views.distributions(reading, report),
            },
            replaces=self._tabs,
        )
        questions = sorted(
            (each for each in report.decisions if each.prominent or each.must_confirm),
            key=lambda decision: not decision.must_confirm,
        )
        asked = (
            [Card(tr("Please confirm"), check_views.questions(reading, questions))]
            if questions
            else []
        )
        refill(self._content, *asked, (self._tabs, 1))

    def _proceed(self) -> None:
        reading = self._reading
        assert reading.report is not None
        reading.confirm_units()
        if reading.need_outcome:
            first, desk = reading.paths[0], reading.session.desk
            cohort = SavedCohort(
                name=(first if len(reading.paths) == 1 else first.parent).name,
                paths=tuple(map(str, reading.paths)),
                patients=reading.report.patients,
                checked=f"{datetime.now().astimezone():%Y-%m-%d}",
            )
            others = [each for each in desk.cohorts if each.paths != cohort.paths]
            desk.cohorts = [cohort, *others][:_MOST_SAVED_COHORTS]
            reading.session.keep_desk()
        self.went_on.emit()
