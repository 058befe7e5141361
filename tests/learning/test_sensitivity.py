"""One patient, however extreme, moves what is released by no more than its stated sensitivity."""

import numpy as np
import pytest
import torch

from coordinator.contract.errors import CohortiumError
from coordinator.contract.recipe import FUSIONS
from coordinator.contract.study import parse_study
from coordinator.contract.templates import StudyRequest, new_study
from siteapp.federation.generated import synthetic_cohort
from siteapp.learning.device import CPU
from siteapp.learning.trainer import Trainer
from siteapp.learning.tuning import seeded_torch
from siteapp.privacy.mechanism import Mechanism
from siteapp.privacy.randomness import Randomness
from tests.learning.support import (
    KINDS_OF,
    Spy,
    nobody,
    random_model,
    study_of,
    with_extreme_patient,
)
from tests.support import edited

STUDIES = {
    f"{template}, {recipe}": study_of(template, recipe)
    for template in KINDS_OF
    for recipe in ("default", "published")
}
# torch's dropout draws for the whole batch at once, so one more row would change all the draws.
STUDIES["exome-risk, published"] = study_of("exome-risk", "published", network={"dropout": 0.0})
for fusion in FUSIONS[1:]:
    STUDIES[fusion] = study_of("multiomics-survival", "published", network={"fusion": fusion})
STUDIES["no ranking"] = study_of(
    "multiomics-survival", "published", network={"ranking_weight": 0.0}, groups=0
)
STUDIES["graphs in groups"] = study_of("multimodal-gnn", "published", method="full-batch", groups=4)
EXTREMES = [(1e6, 1.0, 1.0), (1e300, 0.0, 1e300), (np.inf, 1.0, np.inf), (np.nan, np.nan, np.nan)]
every_study = pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)


def first_release(study, phase, training, held_out):
    model, spy = random_model(study), Spy()
    with seeded_torch(0):
        Trainer(model.layout, training, held_out, CPU).contribute(phase, model, spy, 40.0)
    return spy.sums[0], spy.sensitivities[0]


@every_study
@pytest.mark.parametrize("phase", ["census", "train", "evaluate"])
def test_an_extreme_patient_stays_within_the_sensitivity(study, phase):
    cohort = synthetic_cohort(study, 40, 1)
    before, sensitivity = first_release(study, phase, cohort, cohort)
    moves = []
    for extreme in EXTREMES:
        larger = with_extreme_patient(cohort, *extreme)
        after, stated = first_release(study, phase, larger, larger)
        assert stated == sensitivity
        moves.append(np.linalg.norm(after - before))
    # The slack is for float32's rounding of the other patients' sum.
    assert 0.01 * sensitivity < np.max(moves) <= sensitivity * (1 + 1e-5)


@every_study
def test_held_out_and_training_patients_never_share_a_release(study):
    first, second = synthetic_cohort(study, 20, 1), synthetic_cohort(study, 30, 2)
    for phase in ("census", "train"):
        sums = [first_release(study, phase, first, held_out)[0] for held_out in (first, second)]
        assert np.array_equal(*sums)
    sums = [first_release(study, "evaluate", training, first)[0] for training in (first, second)]
    assert np.array_equal(*sums)


@every_study
@pytest.mark.parametrize("phase", ["census", "train", "evaluate"])
def test_a_release_derives_from_the_noisy_sums_alone(study, phase):
    class Erasing(Spy):
        def add_noise(self, total, *, sensitivity):
            total[:] = np.linspace(-1, 1, len(total))
            super().add_noise(total, sensitivity=sensitivity)

    model, sent = random_model(study), []
    uses = 3 if phase == "train" and study.recipe.method == "minibatch" else 1
    some = synthetic_cohort(study, 25, 1)
    for cohort in (some, with_extreme_patient(some, np.inf), nobody(some)):
        trainer, mechanism = Trainer(model.layout, cohort, cohort, CPU), Erasing(uses)
        sent.append(trainer.contribute(phase, model, mechanism, 40.0))
        assert mechanism.uses_left == 0
    assert np.isfinite(sent[0]).all()
    assert np.array_equal(sent[0], sent[1])
    assert np.array_equal(sent[0], sent[2])


@every_study
@pytest.mark.parametrize("value", [0.0, 3e38, -1e6])
def test_a_hostile_model_neither_stops_a_site_nor_breaks_the_bound(study, value):
    model, cohort = random_model(study), synthetic_cohort(study, 1, 1)
    model.values[:] = value
    trainer = Trainer(model.layout, cohort, cohort, CPU)
    for phase in ("train", "evaluate"):
        spy = Spy()
        assert np.isfinite(trainer.contribute(phase, model, spy, 10.0)).all()
        assert np.linalg.norm(spy.sums[0]) <= spy.sensitivities[0] * (1 + 1e-6)
    assert all(loss is None or np.isfinite(loss) for loss in trainer.local_losses(model))


def test_stated_sensitivities():
    def stated(name, phase):
        cohort = synthetic_cohort(STUDIES[name], 10, 1)
        return first_release(STUDIES[name], phase, cohort, cohort)[1]

    assert stated("tabular-binary, default", "train") == pytest.approx(1)
    assert stated("graphs in groups", "train") == pytest.approx(2)
    assert stated("multimodal-gnn, published", "train") == 2
    assert stated("multimodal-gnn, default", "evaluate") == pytest.approx(2**0.5)


@pytest.mark.parametrize(
    ("template", "edit"),
    [("multiomics-survival", {"groups": 0}), ("multimodal-gnn", {"method": "minibatch"})],
)
def test_patients_cannot_interact_without_groups(template, edit):
    text = new_study(StudyRequest(template=template, name="x", recipe="published")).text
    with pytest.raises(CohortiumError, match="needs groups"):
        parse_study(edited(text, **edit))


def test_groups_are_drawn_evenly():
    groups = Mechanism(Randomness("groups"), noise_multiplier=1).assign(40_000, 4)
    assert np.bincount(groups) == pytest.approx([10_000] * 4, rel=0.04)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@every_study
def test_cuda_gives_the_cpus_sums(study):
    if study.recipe.method == "whole-update":
        pytest.skip("the two devices shuffle differently")
    model, cohort, sums = random_model(study), synthetic_cohort(study, 40, 1), []
    for device in (CPU, torch.device("cuda")):
        spy = Spy()
        Trainer(model.layout, cohort, cohort, device).contribute("train", model, spy, 40.0)
        sums.append(spy.sums[0])
    assert np.linalg.norm(sums[0] - sums[1]) < 1e-2 * spy.sensitivities[0]
