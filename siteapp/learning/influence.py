"""Which features a model leans on."""

import numpy as np
import torch

from coordinator.contract.layout import Model
from siteapp.cohort import Cohort, Floats
from siteapp.learning.batch import Batch, outcomes_of
from siteapp.learning.device import CPU
from siteapp.learning.networks import build_network
from siteapp.learning.prediction import learned_outcomes
from siteapp.learning.preprocessing import encode
from siteapp.learning.results import Influence

_MOST_SHOWN = 25
_MOST_PATIENTS = 500


def effects(model: Model, cohort: Cohort) -> Floats:
    """For each input: the mean slope of log hazard or log odds, times its standard deviation."""
    cohort = cohort.select(np.arange(len(cohort)) < _MOST_PATIENTS)
    network = build_network(model.layout, CPU).eval()
    network.load(model.weights)
    batch = Batch.of(encode(cohort, model.layout), outcomes_of(cohort), model, CPU)
    outputs = network(batch.inputs.requires_grad_())
    if learned_outcomes(model)[1]:
        typical = torch.zeros(len(model.layout.edges))
        outputs = network.log_hazard_ratios(outputs, batch, typical).mean(dim=1, keepdim=True)
    [slopes] = torch.autograd.grad(outputs[:, 0].mean(), batch.inputs)
    spreads = batch.inputs.detach().std(dim=0, correction=0)
    return (slopes.sum(dim=0) * spreads).nan_to_num(0, 0, 0).double().numpy()


def influences(model: Model, local: Model | None, cohort: Cohort) -> tuple[Influence, ...]:
    if len(cohort) < 2:
        return ()
    federated = effects(model, cohort)
    own = None if local is None else effects(local, cohort)
    return tuple(
        Influence(
            model.layout.inputs[at].name,
            float(federated[at]),
            None if own is None else float(own[at]),
        )
        for at in np.argsort(-np.abs(federated), kind="stable")[:_MOST_SHOWN]
        if federated[at]
    )
