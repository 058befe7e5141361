"""Tasks that run a model. Importing them loads torch."""

from pathlib import Path

from siteapp.gui.worker.files import load_model
from siteapp.gui.worker.loop import Work
from siteapp.learning.prediction import predict


def score(work: Work, source: str | Path, token: str) -> list[tuple[str, float]]:
    _, cohort = work.cohort(token)
    scores = predict(load_model(work, source).model, cohort)
    return list(zip(cohort.patient_ids, scores.tolist(), strict=True))
