import dataclasses

import msgspec
import numpy as np
import pytest
import safetensors
from lifelines import KaplanMeierFitter
from lifelines.utils import concordance_index
from sklearn.metrics import roc_auc_score

from coordinator.contract.messages import StudyRecord
from coordinator.contract.model_file import ModelFile, read_model
from coordinator.contract.pooled import pooled_metrics, pooled_survival, pooled_threshold
from coordinator.contract.templates import StudyRequest, new_study
from coordinator.model_card import model_card
from siteapp.federation.experiment import judge
from siteapp.federation.generated import synthetic_cohort
from siteapp.learning.device import CPU
from siteapp.learning.evaluation import evaluate
from siteapp.learning.metrics import youden_threshold
from siteapp.learning.prediction import predictions, score
from siteapp.learning.results import Results
from siteapp.learning.trainer import Trainer
from siteapp.learning.tuning import tune
from tests.learning.support import (
    Spy,
    nobody,
    random_model,
    study_of,
    trained,
    with_extreme_patient,
)

STUDY_FILE = new_study(StudyRequest(template="multimodal-gnn", name="both outcomes"))
STUDY = STUDY_FILE.study
RECORD = StudyRecord(True, 30, (), False)
SITES = [synthetic_cohort(STUDY, 400, site, strength=2) for site in (1, 2)]
TEST = synthetic_cohort(STUDY, 600, 3, strength=2)


@pytest.fixture(scope="module")
def model():
    return trained(STUDY, SITES)


def test_results_of_a_good_model(model):
    small_site = SITES[0].select(np.arange(400) < 12)
    results, tuned = evaluate(model, small_site, TEST)
    found, scores = {each.name: each for each in results.metrics}, score(model, TEST)
    assert results.better_than_chance
    assert "better than a model trained at this site alone" in results.comparison
    assert found["AUROC"].federated.value == pytest.approx(
        roc_auc_score(TEST.label, scores.probability)
    )
    assert np.array_equal(tuned.values, tune(model, small_site).values)
    after = roc_auc_score(TEST.label, score(tuned, TEST).probability)
    assert found["AUROC"].tuned.value == pytest.approx(after)
    assert found["AUROC"].tuning_gain.value == pytest.approx(after - found["AUROC"].federated.value)
    expected = concordance_index(TEST.time_days, -scores.risk, TEST.event)
    for name in ("C-index", "Time-dependent C-index"):
        assert found[name].federated.value == pytest.approx(expected)
    for metric in (found["AUROC"], found["C-index"]):
        assert metric.federated.low < metric.federated.value < metric.federated.high
        assert metric.difference.value == pytest.approx(metric.federated.value - metric.local.value)
        assert metric.p_value < 0.05
    assert results.features[0].name in STUDY.features["mutations"].names[:5]
    low, _, high = results.charts[0].curves
    assert np.interp(12, low.x, low.y) > np.interp(12, high.x, high.y) + 0.2
    assert msgspec.json.decode(msgspec.json.encode(results), type=Results) == results


def test_a_useless_model_is_not_called_good(model):
    noise = synthetic_cohort(STUDY, 300, 4, planted=())
    assert "can't be told apart from chance" in evaluate(model, SITES[0], noise)[0].verdict
    few, _ = evaluate(model, SITES[0], TEST.select(np.arange(600) < 6))
    assert few.better_than_chance is None


@pytest.mark.parametrize(
    "study",
    [STUDY, study_of("multiomics-survival", "published"), study_of("tabular-binary")],
    ids=lambda study: study.template,
)
def test_no_cohort_stops_the_evaluation(study):
    some, model = synthetic_cohort(study, 12, 1), random_model(study)
    alike = dataclasses.replace(some, label=np.ones(12), event=np.zeros(12))
    blank = dataclasses.replace(some, features={k: v * np.nan for k, v in some.features.items()})
    odd = with_extreme_patient(with_extreme_patient(some, np.inf, days=np.inf), 1e300, np.nan)
    pairs = [(nobody(some), some), (some, nobody(some)), (alike, some), (some, alike)]
    for training, held_out in [*pairs, (blank, blank), (odd, odd)]:
        results, _ = evaluate(model, training, held_out)
        assert results.verdict
        # JSON has no NaN or infinity, so these would not come back.
        assert msgspec.json.decode(msgspec.json.encode(results), type=Results) == results


def test_pooled_metrics_are_near_the_exact_ones(model):
    trainer = Trainer(model.layout, nobody(TEST), TEST, CPU)
    histogram = trainer.contribute("evaluate", model, Spy(), 1.0).tolist()
    found, scores = pooled_metrics(STUDY, histogram), score(model, TEST)
    assert found["AUROC"] == pytest.approx(roc_auc_score(TEST.label, scores.probability), abs=0.01)
    assert found["C-index"] == pytest.approx(judge(model, TEST, by_survival=True)[0], abs=0.03)
    threshold = pooled_threshold(STUDY, histogram, model.log_odds[0])
    assert threshold == pytest.approx(youden_threshold(TEST.label, scores.probability), abs=0.12)
    high = scores.risk > 0.12
    exact = KaplanMeierFitter().fit(TEST.time_days[high], TEST.event[high])
    curve = pooled_survival(STUDY, histogram)["High risk"]
    assert [*curve.values()] == pytest.approx(exact.predict([*curve]).tolist(), abs=0.04)
    card = model_card(
        ModelFile(STUDY_FILE, model, msgspec.structs.replace(RECORD, histogram=histogram))
    )
    assert "High risk, free of the event" in card


@pytest.mark.parametrize("missing", [["label"], ["event", "time_days"]])
def test_an_outcome_that_no_site_had_is_not_predicted(missing):
    blanks = dict.fromkeys(missing, np.full(400, np.nan))
    model = trained(STUDY, [dataclasses.replace(site, **blanks) for site in SITES], epsilon=3)
    predicted = predictions(ModelFile(STUDY_FILE, model, RECORD), TEST)
    assert bool(predicted.survival) == ("label" in missing) != bool(predicted.probabilities)
    assert roc_auc_score(TEST.label, predicted.scores) > 0.7


def test_survival_curves_fall_and_follow_the_score(model):
    predicted = predictions(ModelFile(STUDY_FILE, model, RECORD), TEST)
    curves = np.array(predicted.survival)[np.argsort(predicted.scores)]
    assert (np.diff(curves, axis=1) <= 0).all()
    assert (np.diff(curves, axis=0) <= 0).all()
    assert predicted.columns()["survival_day_365"][3] == predicted.survival[3][3]


def test_tuning_adapts_a_model_and_leaves_it_no_epsilon(model, tmp_path):
    def elsewhere(cohort):
        return dataclasses.replace(
            cohort, features={"mutations": cohort.features["mutations"][:, ::-1]}
        )

    tuned = tune(model, elsewhere(SITES[0]))
    before, after = (judge(each, elsewhere(TEST), by_survival=True)[0] for each in (model, tuned))
    assert after > before + 0.1
    path = tmp_path / "tuned.safetensors"
    path.write_bytes(ModelFile(STUDY_FILE, tuned, RECORD, tuned=True).to_bytes())
    with safetensors.safe_open(path, "numpy") as stored:
        assert "no ε" in stored.metadata()["privacy"]
    assert "no ε" in model_card(read_model(path))
    assert "no ε" in predictions(read_model(path), TEST).notes[0]
