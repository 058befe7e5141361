import numpy as np
import torch

from coordinator.contract.layout import Layout
from siteapp.federation.generated import synthetic_cohort
from siteapp.learning.batch import Batch, outcomes_of
from siteapp.learning.device import CPU
from siteapp.learning.networks import build_network
from siteapp.learning.preprocessing import encode
from siteapp.privacy.layer_rows import layer_rows, trainable_layers
from tests.support import icb_study


def test_the_formula_for_logistic_slopes_matches_autograd():
    study, generator = icb_study().study, np.random.default_rng(0)
    model, cohort = Layout(study).initial_model(generator), synthetic_cohort(study, 30, 1)
    model.weights[:], model.log_odds[:] = generator.normal(size=17), 0.7
    cohort.label[:3] = np.nan
    network = build_network(model.layout, CPU)
    network.load(model.weights)
    batch = Batch.of(encode(cohort, model.layout), outcomes_of(cohort), model, CPU)

    [known] = network.known_slopes(batch)
    [derived] = layer_rows(trainable_layers(network), lambda: network.loss(batch))
    assert known.layer is derived.layer
    torch.testing.assert_close(known[1:], derived[1:])
