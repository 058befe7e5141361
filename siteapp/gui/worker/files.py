"""Tasks that read and write the officer's files, and need no torch."""

from pathlib import Path

from coordinator.contract.errors import CancelledError
from coordinator.contract.model_file import ModelFile, parse_model, read_model
from coordinator.contract.study import Study
from siteapp.gui.worker.loop import Work
from siteapp.gui.worker.records import Checked, ModelCard, ModelSource
from siteapp.intake.choices import Choices
from siteapp.intake.export import write_table
from siteapp.intake.load import load_cohort
from siteapp.learning.results import Predictions


def check(work: Work, token: str, study: Study, paths: list[Path], need_outcome: bool) -> Checked:
    def progress(fraction: float, text: str) -> None:
        if work.stop.is_set():
            raise CancelledError
        work.tell((fraction, text))

    choices = work.site.saved_choices(paths) or Choices()
    cohort, report = load_cohort(
        study, paths, choices, need_outcome=need_outcome, progress=progress
    )
    if cohort is not None:
        work.bench.cohorts[token] = study, cohort
    return Checked(report, choices)


def save_choices(work: Work, paths: list[Path], choices: Choices) -> None:
    work.site.save_choices(paths, choices)


def load_model(work: Work, source: ModelSource) -> ModelFile:
    if isinstance(source, Path):
        return read_model(source)
    return parse_model(work.site.model(source.account_id, tuned=source.tuned), "The kept model")


def model_card(work: Work, source: ModelSource) -> ModelCard:
    return ModelCard(source, load_model(work, source).study_file.study)


def forget(work: Work, token: str) -> None:
    work.bench.cohorts.pop(token, None)


def export_scores(work: Work, scores: Predictions, path: Path) -> None:
    write_table(path, scores.columns() | {"use": ["research only"] * len(scores.patient_ids)})
