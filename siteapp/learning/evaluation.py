"""Judging a finished model on the site's held-out patients."""

from coordinator.contract.layout import Model
from siteapp.cohort import Cohort
from siteapp.learning.metrics import auroc
from siteapp.learning.prediction import predict
from siteapp.learning.results import Results


def evaluate(model: Model, training: Cohort, held_out: Cohort) -> Results:
    return Results(
        training_patients=len(training),
        held_out_patients=len(held_out),
        auroc=auroc(held_out.label, predict(model, held_out)),
    )
