"""The views on the checks page: findings, questions, preview and plots."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from siteapp.gui.reading import Reading
from siteapp.gui.text import tr, trn
from siteapp.gui.widgets.basics import Button, Card, Choice, Label, Pill, titled
from siteapp.gui.widgets.layouts import Item, column, group, refill, row
from siteapp.gui.widgets.page import batches
from siteapp.gui.widgets.table import Table
from siteapp.intake.findings import Finding
from siteapp.intake.report import Decision, Report

_WORST_FEATURES = 10


class Findings(QWidget):
    def __init__(self, report: Report) -> None:
        super().__init__()
        self._report = report
        self._asked = {(each.file, each.question) for each in report.decisions if each.must_confirm}
        self._names = {"error": tr("Error"), "warning": tr("Warning"), "note": tr("Note")}
        self._level = Choice(tr("Level"), {"": tr("All levels"), **self._names})
        self._search = QLineEdit()
        self._search.setAccessibleName(tr("Search the findings"))
        self._search.setPlaceholderText(tr("Search the findings"))
        self._list = column()
        filters = group(row(self._level, (self._search, 1)))
        self.setLayout(column(filters, self._list, None))
        filters.setVisible(len(report.findings) > 1)
        self._level.activated.connect(self._filter)
        self._search.textChanged.connect(self._filter)
        self._filter()

    def _filter(self) -> None:
        words = self._search.text().casefold()
        cards = [
            partial(self._card, each)
            for each in self._report.findings
            if self._level.value in ("", each.level)
            and words in " ".join([each.file, each.place, each.message, *each.examples]).casefold()
        ]
        nothing = tr("No finding matches.") if self._report.findings else tr("Nothing to report.")
        refill(self._list, batches(cards) if cards else Label(nothing, "muted"))

    def _card(self, finding: Finding) -> QWidget:
        place = ", ".join(filter(None, [finding.file, finding.place]))
        heading = row(Pill(self._names[finding.level], finding.level), (Label(place, "strong"), 1))
        # The engine's own fix for an open question is about mapping files.
        asked = (finding.file, finding.message) in self._asked
        fix = tr("Answer it under “Please confirm”.") if asked else finding.fix
        lines = [Label(finding.message)]
        if unnamed := [each for each in finding.examples if each not in finding.message]:
            lines.append(Label(tr("Further examples: {}").format(", ".join(unnamed)), "muted"))
        if fix:
            lines.append(Label(tr("What to do: {}").format(fix), "muted"))
        card = Card("", heading, *lines)
        card.body.setSpacing(4)
        return card


class _Answer(Choice):
    """Its options can be all of a table's columns, so they are listed only when wanted."""

    def __init__(self, decision: Decision, value: str) -> None:
        self._unlisted = {option.value: option.label for option in decision.options}
        shown = {value: self._unlisted[value]} if value in self._unlisted else {}
        super().__init__(f"{decision.file}: {decision.question}", {})
        self.setPlaceholderText(tr("Choose…"))
        self.offer(shown, value)
        self.setFixedWidth(320)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._list()
        super().focusInEvent(event)

    def showPopup(self) -> None:
        self._list()
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 700))
        super().showPopup()

    def _list(self) -> None:
        if self._unlisted:
            self.offer(self._unlisted, self.value)
            self._unlisted = {}


def questions(
    reading: Reading, decisions: Sequence[Decision], *, one_file: bool = False
) -> QWidget:
    """Files of one sample each all ask the same, and get one answer."""
    alike: defaultdict[tuple[str, str, str], list[Decision]] = defaultdict(list)
    for decision in decisions:
        alike[decision.key, decision.question, decision.value].append(decision)
    return batches([partial(_question, reading, same, one_file) for same in alike.values()])


def _question(reading: Reading, same: list[Decision], one_file: bool) -> QWidget:
    first, more = same[0], len(same) - 1
    where = trn("{} and {:,} other file", "{} and {:,} other files", more).format(first.file, more)
    # An unsure proposal is not filled in: the officer must pick it.
    choice = _Answer(first, "" if first.must_confirm else first.value)
    choice.activated.connect(lambda _: reading.answer(same, choice.value))
    words = (
        Label(first.question)
        if one_file
        else titled(where if more else first.file, first.question, "")
    )
    pills = [Pill(tr("Your answer"), "good")] if first.chosen else []
    if first.must_confirm:
        pills = [Pill(tr("Needs an answer"), "warning")]
    return group(row((words, 1), *pills, choice))


def mapping(reading: Reading, report: Report) -> QWidget:
    files = list(dict.fromkeys(decision.file for decision in report.decisions))

    def view(at: int) -> list[Item]:
        decisions = [each for each in report.decisions if each.file == files[at]]
        return [Card("", questions(reading, decisions, one_file=True)), None]

    forget = Button(tr("Forget my answers"), reading.forget_answers, "link")
    hint = Label(tr("Your answers are saved, and used again for this folder."), "muted")
    return _picker(reading.bookmarks, tr("File"), files, view, (hint, 1), forget)


def preview(reading: Reading, report: Report) -> QWidget:
    def view(at: int) -> list[Item]:
        shown, table = report.previews[at], Table(tr("Preview"), sortable=False)
        table.display(shown.header, shown.rows)
        size = tr("{}: the top left corner of {:,} rows and {:,} columns.")
        return [
            (table, 1),
            Label(size.format(shown.file, shown.row_count, shown.column_count), "muted"),
        ]

    return _picker(reading.bookmarks, tr("Table"), [each.file for each in report.previews], view)


def missing_values(reading: Reading, report: Report) -> QWidget:
    from siteapp.gui.widgets.plot import Plot

    def view(at: int) -> list[Item]:
        gaps = report.missingness[at]
        worst = heapq.nlargest(_WORST_FEATURES, range(len(gaps.missing)), gaps.missing.__getitem__)
        affected = len(gaps.missing) - gaps.missing.count(0)
        if not affected:
            return [Label(tr("Every patient has a value for every feature."), "muted"), None]
        title = tr("Features with gaps: {:,} of {:,}").format(affected, len(gaps.features))
        plot = Plot(title, tr("Patients with no value (%)"))
        shares = [100 * gaps.missing[each] / report.patients for each in worst[:affected]]
        plot.ranking([gaps.features[each] for each in worst[:affected]], shares)
        plot.span(x=(0, 100))
        return [(plot, 1)]

    kinds = [each.kind.capitalize() for each in report.missingness]
    return _picker(reading.bookmarks, tr("Kind of data"), kinds, view)


def distributions(reading: Reading, report: Report) -> QWidget:
    from siteapp.gui.widgets.plot import Plot

    def view(at: int) -> list[Item]:
        histogram = report.histograms[at]
        plot = Plot(histogram.title, histogram.axis, tr("Count"))
        plot.bars(histogram.edges, histogram.counts)
        return [(plot, 1)]

    return _picker(
        reading.bookmarks, tr("Values"), [each.title for each in report.histograms], view
    )


def _picker(
    bookmarks: dict[str, str],
    name: str,
    titles: Sequence[str],
    view: Callable[[int], list[Item]],
    *beside: Item,
) -> QWidget:
    """One of several things at a time. The choice outlasts the next check."""
    if not titles:
        return group(Label(tr("There is nothing to show until the files read."), "muted"), None)

    def show(at: int) -> None:
        bookmarks[name] = titles[at]
        refill(shown, *view(at))

    first = titles.index(bookmarks[name]) if bookmarks.get(name) in titles else 0
    choice, shown = Choice(name, {str(at): t for at, t in enumerate(titles)}, str(first)), column()
    choice.setMinimumWidth(320)
    choice.activated.connect(show)
    show(first)
    chooser = [row(choice, *(beside or [None]))] if len(titles) > 1 or beside else []
    return group(*chooser, (shown, 1), spacing=8)
