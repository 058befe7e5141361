"""Home: the budget, the studies, the federations and the saved cohorts."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from siteapp.federation.records import Federation
from siteapp.gui.doctor import run_doctor
from siteapp.gui.pages.invitation import choose_invitation
from siteapp.gui.session import POLL_SECONDS, Session
from siteapp.gui.standing import standing_of
from siteapp.gui.text import epsilon_text, patients_text, tr
from siteapp.gui.widgets.basics import Action, Button, Card, Figure, Label, Pill, facts, rule
from siteapp.gui.widgets.dialogs import Dialog
from siteapp.gui.widgets.layouts import Item, add, column, evenly, group, refill, row
from siteapp.gui.widgets.page import Page
from siteapp.gui.wording import federation_name
from siteapp.gui.worker import tasks
from siteapp.gui.worker.records import SavedCohort


class _StudyRow(QWidget):
    """Kept while its study runs, so that progress doesn't take the focus or a click away."""

    def __init__(self, session: Session, account_id: str) -> None:
        super().__init__()
        self._session, self._id = session, account_id
        self._title, self._detail, self._pill = Label(role="strong"), Label(role="muted"), Pill()
        self._open = Button("", lambda: session.go.study.emit(account_id))
        self._open.setMinimumWidth(110)
        words = column(self._title, self._detail, spacing=1)
        self.setLayout(row((words, 1), self._pill, self._open))
        self.refresh()

    def refresh(self) -> None:
        session = self._session
        line, offer = session.line(self._id), session.offer(self._id)
        if line and session.overview and session.has_joined(self._id):
            standing = standing_of(line, session.runs.of(self._id))
            self._pill.display(standing.word, standing.level)
            where = federation_name(session.federation_of(line.id))
            title, parts = session.overview.titles[line.id], [line.name, where]
            spent = map(epsilon_text, (standing.epsilon, standing.budget))
            parts.append(tr("ε = {} of {}").format(*spent))
            self._open.setText(tr("Results") if line.state == "finished" else tr("Open"))
        elif offer:
            study, draft = offer.study_file.study, session.desk.drafts.get(self._id)
            self._pill.display(tr("Open to you"), "note")
            joined = tr("{} of {} sites").format(len(offer.sites), study.participation.sites)
            title, parts = study.title, [study.name, offer.federation.name, joined]
            self._open.setText(tr("Continue") if draft and draft.paths else tr("Review"))
        else:
            return
        self._title.setText(title)
        self._detail.setText("  ·  ".join(parts))
        self._open.setAccessibleName(f"{self._open.text()}: {parts[0]}")


class HomePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(tr("Home"))
        self._session = session
        self._left, self._running, self._open = (
            Figure(name) for name in (tr("Budget left"), tr("Studies running"), tr("Open to you"))
        )
        self._rows: dict[str, _StudyRow] = {}
        self._studies, self._federations, self._cohorts = (column(spacing=10) for _ in range(3))
        self._listed: dict[str, object] = {}
        if not session.is_demo:
            invite = Button(tr("Open an invitation…"), lambda: choose_invitation(self, session))
            add(self.header, invite)
        add(self.header, Button(tr("Look for studies"), session.fetch_all_offers))
        add(
            self.body,
            evenly(self._left, self._running, self._open),
            Card(tr("Studies"), self._studies),
            evenly(
                Card(tr("Federations"), self._federations, None),
                Card(tr("Saved cohorts"), self._cohorts, None),
            ),
            None,
        )
        session.changed.connect(self.refresh_if_shown)
        session.runs.changed.connect(self._follow)
        self.while_shown(POLL_SECONDS, session.fetch_all_offers)

    def refresh(self) -> None:
        session = self._session
        assert session.overview is not None
        ledger = session.overview.ledger
        self.subtitle.setText(", ".join(dict.fromkeys(each.site for each in session.federations)))
        joined = [line for line in reversed(ledger.studies) if session.has_joined(line.id)]
        active = [line.id for line in joined if line.state == "active"]
        offered = [
            offer.account_id
            for offers in session.offers.values()
            for offer in offers
            if offer.status not in ("finished", "cancelled")
            and not session.has_joined(offer.account_id)
        ]
        self._left.display(
            f"ε = {epsilon_text(ledger.epsilon_left)}",
            tr("of this site's cap of {}").format(epsilon_text(ledger.cap)),
        )
        finished = sum(line.state == "finished" for line in joined)
        self._running.display(str(len(active)), tr("{} finished").format(finished))
        self._open.display(str(len(offered)), tr("waiting for your review"))
        ids = list(dict.fromkeys([*active, *offered, *(line.id for line in joined)]))
        if self._differs("studies", ids):
            self._rows = {each: _StudyRow(session, each) for each in ids}
            nothing = tr("No study is open to this site yet. New ones appear here by themselves.")
            refill(self._studies, *_ruled(list(self._rows.values()), nothing))
        for each in self._rows.values():
            each.refresh()
        if self._differs("federations", (session.federations, dict(session.unreachable))):
            refill(
                self._federations,
                *_ruled([*map(self._federation, session.federations)], tr("None.")),
            )
        if self._differs("cohorts", list(session.desk.cohorts)):
            nothing = tr("Files that pass the checks are listed here, to use again.")
            refill(self._cohorts, *_ruled([*map(self._cohort, session.desk.cohorts)], nothing))

    def _follow(self, account_id: str) -> None:
        if self.isVisible() and account_id in self._rows:
            self._rows[account_id].refresh()

    def _differs(self, name: str, content: object) -> bool:
        before, self._listed[name] = self._listed.get(name), content
        return before != content

    def _federation(self, federation: Federation) -> QWidget:
        problem = self._session.unreachable.get(federation.id)
        pill = Pill(tr("Offline"), "warning") if problem else Pill(tr("Online"), "good")
        detail = problem or tr("As {}; certificate valid to {:%Y-%m-%d}").format(
            federation.site, federation.certificate_expires
        )
        test = partial(run_doctor, self, self._session, federation)
        pills = [] if problem is None else [pill]
        links: list[Action] = [(tr("Test the connection"), test)]
        if not self._session.is_demo:
            links.append((tr("Leave…"), partial(self._leave, federation)))
        return _entry(federation.name, detail, links, *pills)

    def _leave(self, federation: Federation) -> None:
        def leave(dialog: Dialog) -> None:
            job = session.worker.call(tasks.site.leave, federation.id, reason.text())
            dialog.await_job(job, stop_its_studies)

        def stop_its_studies(_: None) -> None:
            for line in session.studies:
                if line.federation == federation.id:
                    session.runs.stop(line.id)
            session.refresh()

        session, reason = self._session, QLineEdit()
        text = tr(
            "This site withdraws from the studies of {}, and needs a new invitation to return. "
            "Its finished models and its ledger stay."
        ).format(federation.name)
        fields = facts([(tr("Reason"), reason)])
        Dialog(self, tr("Leave the federation?"), text, fields, confirm=tr("Leave"), action=leave)

    def _cohort(self, cohort: SavedCohort) -> QWidget:
        def forget() -> None:
            self._session.desk.cohorts.remove(cohort)
            self._session.keep_desk()
            self.refresh()

        detail = tr("{}; checked {}").format(patients_text(cohort.patients), cohort.checked)
        return _entry(cohort.name, detail, [(tr("Remove from this list"), forget)])


def _entry(title: str, detail: str, links: Sequence[Action], *beside: QWidget) -> QWidget:
    buttons = (Button(*link, "link") for link in links)
    heading = row((Label(title, "strong"), 1), *beside)
    return group(heading, Label(detail, "muted"), row(*buttons, None), spacing=1)


def _ruled(rows: Sequence[QWidget], nothing: str) -> list[Item]:
    items: list[Item] = [part for each in rows for part in (rule(), each)]
    return items or [Label(nothing, "muted")]
