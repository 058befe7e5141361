"""Against scikit-learn and lifelines."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from lifelines.utils import concordance_index
from scipy.stats import norm
from sklearn import metrics as oracle

from siteapp.learning import metrics

# Few distinct values, so that ties are common.
patients = st.lists(
    st.tuples(st.integers(0, 1), st.integers(0, 8), st.integers(1, 9), st.integers(0, 3)),
    min_size=4,
    max_size=25,
).map(lambda rows: np.array(rows, float).T / [[1], [8], [1], [1]])


@given(patients)
def test_binary_metrics_of_a_resample(table):
    labels, scores, _, counts = table
    truth, drawn = (np.repeat(each, counts.astype(int)) for each in (labels, scores))
    assume(len(set(truth)) == 2)
    for ours, theirs in [
        (metrics.auroc, oracle.roc_auc_score),
        (metrics.auprc, oracle.average_precision_score),
        (metrics.brier, oracle.brier_score_loss),
    ]:
        assert ours(labels, scores, counts[None])[0] == pytest.approx(theirs(truth, drawn))
    calls = drawn > 0.5
    expected = {
        "Sensitivity": oracle.recall_score(truth, calls),
        "Specificity": oracle.recall_score(truth, calls, pos_label=0),
        "Precision": oracle.precision_score(truth, calls, zero_division=np.nan),
        "F1": oracle.f1_score(truth, calls),
        "MCC": oracle.matthews_corrcoef(truth, calls),
    }
    found = metrics.call_metrics(labels, (scores > 0.5) * 1.0, counts[None])
    assert {name: each[0] for name, each in found.items()} == pytest.approx(expected, nan_ok=True)


@given(patients)
def test_youdens_threshold_is_the_best(table):
    labels, scores = table[:2]
    assume(len(set(labels)) == 2)
    false, true, _ = oracle.roc_curve(labels, scores, drop_intermediate=False)
    calls = scores >= metrics.youden_threshold(labels, scores)
    assert calls[labels == 1].mean() - calls[labels == 0].mean() == pytest.approx(max(true - false))


@given(patients)
def test_survival_metrics(table):
    event, risk, days, _ = table
    [found] = metrics.harrell(days, event, risk, metrics.once_each(len(days)))
    try:
        assert found == pytest.approx(concordance_index(days, -risk, event))
    except ZeroDivisionError:
        assert np.isnan(found)
    times, survival = metrics.kaplan_meier(days, event)
    expected = KaplanMeierFitter().fit(days, event).survival_function_at_times(times)
    assert survival == pytest.approx(expected.to_numpy())


def test_time_dependent_concordance_judges_each_pair_at_its_event():
    days, event, edges = np.array([5.0, 15, 25]), np.array([1.0, 1, 0]), np.array([10.0, 20])
    crossing = np.array([[0.5, 0.5], [0.1, 0.9], [0.2, 0.6]])
    assert metrics.concordance(days, event, crossing, edges, metrics.once_each(3)) == 1
    assert metrics.harrell(days, event, crossing[:, 0], metrics.once_each(3)) == 2 / 3


def test_delong_matches_its_definition():
    chance = np.random.default_rng(0)
    labels = chance.integers(0, 2, 80) * 1.0
    scores = (labels * [[1.0], [0.4]] + chance.normal(size=(2, 80))).round(1)
    wins = (np.sign(scores[:, labels == 1, None] - scores[:, None, labels == 0]) + 1) / 2
    covariance = sum(np.cov(wins.mean(axis)) / wins.shape[3 - axis] for axis in (1, 2))
    z = np.diff(wins.mean(axis=(1, 2)))[0] / np.sqrt([1, -1] @ covariance @ [1, -1])
    assert metrics.delong_p_value(labels, *scores) == pytest.approx(2 * norm.sf(abs(z)))
    assert metrics.delong_p_value(labels, scores[0], scores[0]) is None
