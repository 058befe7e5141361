"""Tasks that run a model. Importing them loads torch."""

from msgspec.structs import replace

from coordinator.contract.errors import CohortiumError
from siteapp.federation.outcome import tune_again
from siteapp.gui.text import tr
from siteapp.gui.worker.files import load_model
from siteapp.gui.worker.loop import Work
from siteapp.gui.worker.records import KeptModel, ModelSource
from siteapp.learning.prediction import predictions
from siteapp.learning.results import FLATTERED, Predictions


def score(work: Work, source: ModelSource, token: str) -> Predictions:
    (study, cohort), model = work.cohort(token), load_model(work, source)
    if model.study_file.study != study:
        raise CohortiumError(tr("The model file has changed. Open it again."))
    scores = predictions(model, cohort)
    tuned_here = isinstance(source, KeptModel) and source.tuned and source.account_id
    if tuned_here and work.site.tuned.has_seen(tuned_here, cohort.patient_ids):
        return replace(scores, notes=(*scores.notes, FLATTERED))
    return scores


def tune(work: Work, account_id: str, token: str) -> None:
    tune_again(work.site, account_id, work.cohort(token)[1])
