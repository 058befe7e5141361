"""Where a joined study stands, from the ledger's line and the latest news of its run."""

from dataclasses import dataclass

from siteapp.federation.records import Progress
from siteapp.gui.runs import Run
from siteapp.gui.text import state_text, tr
from siteapp.gui.widgets.basics import Level
from siteapp.privacy.summary import StudyLine


@dataclass(frozen=True)
class Standing:
    word: str
    level: Level
    sentence: str
    round: int
    # With shared noise these two are the shared ε, and `epsilon_charged` is the ledger's.
    epsilon: float
    budget: float
    epsilon_charged: float


def standing_of(line: StudyLine, run: Run) -> Standing:
    news = run.progress
    latest: StudyLine | Progress = (
        news if news and news.epsilon_spent >= line.epsilon_spent else line
    )
    # Until a resumed run has its roster again, only the ledger knows that noise is shared.
    shared = line.epsilon_shared if (line.epsilon_shared or 0) < line.epsilon_spent else None
    return Standing(
        *_words(line, run),
        round=max(line.rounds, news.round if news else 0),
        epsilon=latest.epsilon_shared or shared or latest.epsilon_spent,
        budget=news.epsilon_budget if news else line.epsilon,
        epsilon_charged=latest.epsilon_spent,
    )


def _words(line: StudyLine, run: Run) -> tuple[str, Level, str]:
    news = run.progress
    if line.state == "finished":
        return state_text(line.state), "good", tr("The study has finished.")
    if line.state != "active":
        over = tr("This site has left the study. The budget that it did not spend is free again.")
        return state_text(line.state), "", run.failure.message if run.failure else over
    if run.failure:
        return tr("Stopped"), "error", run.failure.message
    if run.stopping:
        return tr("Pausing"), "warning", tr("Pausing…")
    if not run.job and not (news and news.state == "finished"):
        return tr("Paused"), "warning", tr("Paused here. Nothing is sent until you resume.")
    if run.question:
        return tr("Needs you"), "warning", tr("Confirm the other sites before anything is sent.")
    if news is None:
        return tr("Starting"), "note", tr("Getting ready to train…")
    if news.state == "offline":
        return tr("Offline"), "warning", news.message
    if news.state == "paused":
        return tr("On hold"), "warning", news.message
    return tr("Training") if news.round else tr("Waiting"), "note", news.message
