"""Scores for patients, each from that patient's values and the model alone."""

import torch

from coordinator.contract.layout import Model
from siteapp.cohort import Cohort, Floats
from siteapp.learning.networks import build_network, load_weights
from siteapp.learning.preprocessing import encode, standardise


@torch.no_grad()
def predict(model: Model, cohort: Cohort) -> Floats:
    network, weights = build_network(model.layout, torch.device("cpu"))
    load_weights(weights, model.weights)
    inputs = standardise(encode(cohort, model.layout), model.centre, model.layout.scale)
    return network.eval().scores(network(torch.from_numpy(inputs))).numpy()
