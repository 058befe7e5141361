import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch

from coordinator.contract import upload
from coordinator.contract.feature_list import FeatureList
from coordinator.contract.messages import Member
from coordinator.contract.recipe import STRATEGIES
from coordinator.rounds.run import Run
from siteapp.federation.generated import synthetic_cohort
from siteapp.learning.device import CPU
from siteapp.learning.preprocessing import encode, network_inputs
from siteapp.learning.trainer import Trainer
from siteapp.privacy.plan import Plan
from tests.learning.support import Spy, random_model, study_of

FLOWER = json.loads(Path(__file__).with_name("flower_rounds.json").read_text())


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_rounds_match_flowers(strategy):
    study = study_of(
        "icb-response",
        features={"expression": FeatureList(["A", "B"])},
        strategy=strategy,
        proximal=0.1 * (strategy == "fedprox"),
        server_rate=None if strategy in ("fedavg", "fedprox") else 0.3,
        server_momentum=0.8,
        server_variance_decay=0.95,
        server_adaptivity=0.01,
    )
    model = random_model(study)
    model.weights[:] = 0
    run, sites = Run(model), dict(zip("abc", FLOWER["patients"], strict=True))
    for site in sites:
        run.join(Member(site, 1.0, False, b"", b"", b""))
    for site, patients in sites.items():
        run.receive(site, [upload.encode(np.zeros(model.layout.census.size), patients, 1)])
    for changes, expected in zip(FLOWER["updates"], FLOWER[strategy], strict=True):
        for (site, patients), change in zip(sites.items(), changes, strict=True):
            total = np.float32(change) * patients / upload.update_unit(study.recipe)
            run.receive(site, [upload.encode(total, patients, 1)])
        assert run.model.weights == pytest.approx(expected, abs=2e-4)


def test_fedprox_minimises_the_loss_with_its_proximal_term():
    study = study_of("icb-response", "published", clip=1e6, proximal=5.0, weight_decay=0.0)
    model, cohort = random_model(study), synthetic_cohort(study, 30, 1)
    sent = Trainer(model.layout, cohort, cohort, CPU).contribute("train", model, Spy(20), 30.0)

    inputs = torch.from_numpy(network_inputs(encode(cohort, model.layout), model))
    start, labels = torch.tensor(model.weights), torch.tensor(cohort.label).float()
    weights = start.clone().requires_grad_()
    optimiser = torch.optim.Adam([weights], study.recipe.learning_rate)
    for _ in range(20):
        optimiser.zero_grad()
        loss = torch.nn.BCEWithLogitsLoss()(inputs @ weights[:-1] + weights[-1], labels)
        (loss + 5.0 / 2 * (weights - start).square().sum()).backward()
        optimiser.step()
    change = sent * upload.update_unit(study.recipe) / 30
    assert change == pytest.approx((weights - start).detach().numpy(), abs=1e-4)


def test_site_weights():
    def mass(study, site, patients):
        return patients * Plan(study, math.inf, site=site).weight(patients, 3)

    targeted = study_of("tabular-binary", target="A", target_weight=4.0)
    assert mass(targeted, "A", 100) == 4 * mass(targeted, "B", 100)
    equal = study_of("multiomics-survival", "published")
    assert mass(equal, "A", 50) == pytest.approx(mass(equal, "B", 5000))


def test_huge_sites_cannot_overflow_the_sum():
    plan, patients = Plan(study_of("tabular-binary"), 1.0), 900_000
    total = np.float32([4 * patients, -patients])
    uploads = [upload.encode(total, patients, plan.weight(patients, 7))] * 7
    total, mass = upload.decode(np.sum(uploads, axis=0, dtype=np.uint32))
    assert total / mass == pytest.approx([4, -1])
