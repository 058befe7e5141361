import dataclasses

import numpy as np
import pytest
import torch

from coordinator.contract.feature_list import FeatureList
from coordinator.contract.layout import Layout
from siteapp.federation.experiment import judge
from siteapp.federation.generated import synthetic_cohort
from siteapp.learning.batch import Batch, outcomes_of
from siteapp.learning.device import CPU
from siteapp.learning.networks import build_network
from siteapp.learning.networks.gnn import similarity_graph
from siteapp.learning.prediction import predict, score
from siteapp.learning.preprocessing import encode
from siteapp.learning.tuning import train_alone
from siteapp.privacy.groups import Groups
from tests.learning.support import KINDS_OF, random_model, study_of, trained


def test_mosahit_has_the_papers_size():
    sizes = {"expression": 17_720, "mirna": 1881}
    features = {kind: FeatureList([f"f{at}" for at in range(n)]) for kind, n in sizes.items()}
    full = {"widths": (1000, 500, 500)}
    layout = Layout(study_of("multiomics-survival", "published", features=features, network=full))
    assert layout.weight_count == pytest.approx(21.7e6, abs=0.1e6)
    assert layout.bins == 30


@pytest.mark.parametrize("template", KINDS_OF)
def test_a_patient_is_scored_alone(template):
    study = study_of(template, "published")
    model, cohort = random_model(study), synthetic_cohort(study, 30, 1)
    network = build_network(model.layout, CPU)
    assert not list(network.buffers())
    assert [*dict(network.named_parameters())] == [each.name for each in model.layout.parameters]
    alone = predict(model, cohort.select(np.arange(30) == 7))
    assert alone == pytest.approx(predict(model, cohort)[7], abs=1e-6)


def test_mosahits_losses_are_the_papers():
    study = study_of("multiomics-survival", "published")
    model, cohort = random_model(study), synthetic_cohort(study, 15, 1)
    network = build_network(model.layout, CPU)
    network.load(model.weights)
    batch = Batch.of(encode(cohort, model.layout), outcomes_of(cohort), model, CPU)
    incidence = 1 - score(model, cohort).survival
    chances = np.diff(incidence, prepend=0)
    days, bins = cohort.time_days, np.searchsorted(model.layout.edges, cohort.time_days)
    likelihood, penalties = 0.0, []
    for i, at in enumerate(bins):
        likelihood -= np.log(chances[i, at] if cohort.event[i] else 1 - incidence[i, at])
        if cohort.event[i]:
            penalties += list(np.exp((incidence[days > days[i], at] - incidence[i, at]) / 0.1))
    assert network.loss(batch).item() == pytest.approx(likelihood, rel=1e-4)
    ranked = network.loss(batch, Groups(torch.zeros(15))).item()
    assert ranked == pytest.approx(likelihood + 0.1 * 15 * np.mean(penalties), rel=1e-4)


def test_the_gru_is_torchs():
    model = random_model(study_of("multimodal-gnn", "published"))
    network, oracle = build_network(model.layout, CPU), torch.nn.GRU(2, 12, 2, batch_first=True)
    network.load(model.weights)
    for name, parameter in oracle.named_parameters():
        part, side, layer = name.split("_")
        source = f"gru_{'input' if side == 'ih' else 'state'}_{layer[1]}.{part}"
        parameter.data = network.get_parameter(source).data
    series = torch.randn(5, 7, 2)
    assert torch.allclose(network._gru(series), oracle(series)[0], atol=1e-5)


def test_the_graph_joins_nearest_neighbours_inside_a_group():
    angles = torch.tensor([0.0, 0.1, 1.0, 1.2, 0.01, 3.0])
    features = torch.stack([angles.cos(), angles.sin()], dim=1)
    edges = similarity_graph(features, Groups(torch.tensor([0, 0, 0, 0, 1, 2])), 1)
    assert (edges[0] > 0).int().tolist() == [[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]]
    assert edges[1, 0].tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("study", "planted"),
    [
        *(
            (
                study_of(
                    "multimodal-gnn", "published", rounds=15, learning_rate=0.01, weight_decay=0.0
                ),
                [kind],
            )
            for kind in KINDS_OF["multimodal-gnn"]
        ),
        (study_of("multiomics-survival", "published", rounds=30, learning_rate=0.003), ["mirna"]),
        (
            study_of(
                "exome-risk",
                "published",
                local_epochs=8,
                batch_size=30,
                weight_decay=0.001,
                learning_rate=0.01,
            ),
            ["variants"],
        ),
    ],
    ids=["gnn mutations", "gnn radiomics", "gnn timeline", "mosahit", "fedcrohn"],
)
def test_published_networks_find_a_planted_signal(study, planted):
    *sites, test = (
        synthetic_cohort(study, 250, at, planted=planted, strength=3) for at in range(3)
    )
    value, _ = judge(trained(study, sites), test, by_survival=bool(study.outcome.survival))
    assert value > 0.6


def test_the_hazard_model_agrees_with_cox_regression():
    import pandas as pd
    from lifelines import CoxPHFitter

    features = {"clinical": FeatureList(["a", "b"], {"a": (-6, 6), "b": (-6, 6)})}
    study = study_of("tabular-survival", features=features)
    chance = np.random.default_rng(0)
    values = chance.normal(size=(3000, 2))
    lifetime = 900 * chance.weibull(1.4, 3000) * np.exp(-values @ [0.5, -0.25])
    followed = chance.uniform(100, 2000, 3000)
    cohort = dataclasses.replace(
        synthetic_cohort(study, 3000, 1),
        features={"clinical": values},
        time_days=np.minimum(lifetime, followed),
        event=(lifetime < followed) * 1.0,
    )
    table = pd.DataFrame(values).assign(days=cohort.time_days, event=cohort.event)
    cox = CoxPHFitter().fit(table, "days", "event")
    for model, slack in [
        (train_alone(Layout(study), cohort), 0.03),
        (trained(study, [cohort]), 0.05),
    ]:
        scores = score(model, cohort)
        assert np.corrcoef(scores.risk, values @ cox.params_)[0, 1] > 0.995
        expected = cox.predict_survival_function(table, model.layout.edges[:8]).T.to_numpy()
        assert np.abs(scores.survival[:, :8] - expected).mean() < slack
