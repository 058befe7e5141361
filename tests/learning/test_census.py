"""Centres, scales and baselines are found for features in any unit."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.contract.feature_list import FeatureList
from coordinator.contract.layout import Layout
from coordinator.rounds.preprocessing import apply_census
from siteapp.federation.experiment import judge
from siteapp.federation.generated import synthetic_cohort
from siteapp.learning.prediction import foreign_values, score
from siteapp.learning.preprocessing import encode, standardise
from tests.learning.support import study_of, trained


def laboratory(patients, seed):
    """Age, albumin, bilirubin, sodium, platelets a microlitre, a flag and a z-score."""
    chance = np.random.default_rng(seed)
    z = chance.normal(size=(7, patients))
    values = np.column_stack(
        [
            62 + 11 * z[0],
            3.8 + 0.45 * z[1],
            np.exp(z[2]),
            139 + 4 * z[3],
            2.5e5 * 1.4 ** z[4],
            z[5] > 0,
            z[6],
        ]
    )
    values[chance.random(values.shape) < 0.1] = np.nan
    study = study_of("tabular-binary", features={"clinical": FeatureList(list("abcdefg"))})
    label = (z[0] - z[1] - z[3] + chance.logistic(size=patients) > 2) * 1.0
    cohort = synthetic_cohort(study, patients, seed)
    return study, dataclasses.replace(cohort, features={"clinical": values}, label=label)


def test_raw_laboratory_values_need_no_ranges():
    study, test = laboratory(2000, 0)
    model = trained(study, [laboratory(500, seed)[1] for seed in (1, 2, 3)], epsilon=4)
    inputs = standardise(encode(test, model.layout), model.centre, model.scale)
    assert np.abs(inputs.mean(axis=0)).max() < 0.7
    assert inputs.std(axis=0) == pytest.approx(1, abs=0.6)
    value, chances = judge(model, test, by_survival=False)
    assert value > 0.78
    assert chances.mean() == pytest.approx(test.label.mean(), abs=0.05)
    assert not foreign_values(model, test)
    other_units = dataclasses.replace(test, features={"clinical": test.features["clinical"] * 90})
    assert "same units" in foreign_values(model, other_units)[0]


def test_ranks_are_the_same_in_any_unit():
    study = study_of("multiomics-survival", kinds=["mirna"])
    cohort = synthetic_cohort(study, 20, 1)
    values = cohort.features["mirna"]
    values[0], values[1, :9] = np.nan, np.nan
    logged = dataclasses.replace(cohort, features={"mirna": np.log2(7 * values + 1)})
    ranked = encode(cohort, Layout(study))
    assert np.array_equal(ranked, encode(logged, Layout(study)), equal_nan=True)
    assert np.array_equal(np.isnan(ranked), np.isnan(values))


@pytest.mark.parametrize("stretch", [0.2, 4])
def test_the_baseline_follows_the_diseases_pace(stretch):
    study = study_of("tabular-survival")
    cohort = synthetic_cohort(study, 3000, 1, planted=())
    cohort = dataclasses.replace(cohort, time_days=cohort.time_days * stretch)
    model = trained(study, [cohort], epsilon=3)
    seen = model.layout.edges < 1800 * stretch
    truth = 0.5 ** (model.layout.edges / (700 * stretch))
    assert score(model, cohort).survival.mean(axis=0)[seen] == pytest.approx(truth[seen], abs=0.06)


@given(st.integers(0, 1000), st.sampled_from([0, 1e-3, 1, 2e9]), st.sampled_from([2**-12, 5e5]))
def test_junk_leaves_a_usable_record(seed, size, mass):
    chance = np.random.default_rng(seed)
    model = Layout(study_of("multimodal-gnn", kinds=["mutations", "timeline"])).initial_model(
        chance
    )
    means = chance.normal(0, size, model.layout.census.size).astype(np.float32)
    apply_census(model, means, mass, {})
    assert np.isfinite(model.values).all()
    assert (model.scale > 0).all()
