import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

from coordinator.contract.templates import StudyRequest, new_study
from siteapp.cli.main import main
from siteapp.federation.experiment import Design, Setting, run_experiment, splits, values_by_repeat
from siteapp.federation.forecast import forecast
from siteapp.federation.generated import synthetic_cohort
from siteapp.federation.synthetic import write_cohort
from siteapp.processes import process_pool
from tests.learning.support import study_of, trained

STUDY_FILE = new_study(StudyRequest(template="tabular-binary", name="practice"))
STUDY = STUDY_FILE.study
COHORTS = tuple(synthetic_cohort(STUDY, 100, site) for site in range(3))


@pytest.fixture
def rehearse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.toml").write_text(STUDY_FILE.text, "utf-8")
    for site, name in enumerate("abc"):
        write_cohort(tmp_path / name, STUDY, 100, site)

    def run(options, status=0):
        arguments = ["rehearse", "study.toml", "--repeats", "2", *options.split()]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.mark.parametrize(
    ("options", "tested"),
    [
        ({"folds": 4}, 300),
        ({"folds": 3, "target": 1}, 100),
        ({"leave_site_out": True}, 300),
        ({}, 60),
    ],
)
def test_test_patients_are_never_trained_on(options, tested):
    seen = []
    for sites, test in splits(Design(STUDY, COHORTS, **options), 0):
        training = {each for site in sites for each in site.patient_ids}
        assert training.isdisjoint(test.patient_ids)
        assert len(training) + len(test) == 300
        seen += test.patient_ids
    assert len(seen) == len(set(seen)) == tested


def test_processes_give_the_same_results():
    design, settings = Design(STUDY, COHORTS), [Setting(epsilon=1), Setting(sites=5)]
    here = run_experiment(design, settings, 2)
    with process_pool(1) as executor:
        there = run_experiment(design, settings, 2, executor)
    for setting in settings:
        assert values_by_repeat(here[setting]) == pytest.approx(values_by_repeat(there[setting]))


def test_scores_give_the_reported_mean(rehearse, tmp_path):
    options = "--site a --site b --test c --epsilon 3 --target a --tune --scores s.csv --json"
    result = json.loads(rehearse(options).stdout)
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text("utf-8").splitlines()))
    labels = dict(zip(COHORTS[2].patient_ids, COHORTS[2].label, strict=True))
    values = [
        roc_auc_score(*zip(*pairs, strict=True))
        for repeat in "01"
        if (
            pairs := [
                (labels[r["patient_id"]], float(r["score"])) for r in rows if r["repeat"] == repeat
            ]
        )
    ]
    mean, sd = pytest.approx(np.mean(values)), pytest.approx(np.std(values, ddof=1))
    assert result == {"metric": "auroc", "mean": mean, "sd": sd, "repeats": 2}


def test_a_grid_gives_a_table_a_plot_and_coefficients(rehearse, tmp_path):
    grid = "--epsilon inf --epsilon 0.05 --strategy fedavg --strategy fedprox --compare --workers 1"
    outputs = "--table t.csv --plot p.svg --coefficients --json"
    result = json.loads(rehearse(f"--synthetic 300 --split 3 {grid} {outputs}").stdout)
    means = {row["label"]: row["mean"] for row in result["rows"]}
    assert means["federated, no noise, fedavg, 3 sites"] == pytest.approx(
        means["pooled, no noise"], abs=0.02
    )
    assert result["coefficients"][0]["name"] == "age"
    assert result["coefficients"][0]["same_sign"] == 1
    assert len((tmp_path / "t.csv").read_text().splitlines()) == 1 + len(means) == 7
    assert len(ElementTree.parse(tmp_path / "p.svg").findall("{*}circle")) == 6


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--site a --test a --epsilon 1", 1, "also a training site"),
        ("--site a --test c --epsilon nan", 1, "ε must be between"),
        ("--site a --site b --test c --epsilon 1 --shared-noise", 1, "at least three sites"),
        ("--site a --test c --epsilon 1 --tune", 2, "needs --target"),
        ("--site a --test c --epsilon 1 --target b", 2, "one of the --site"),
        ("--site a --leave-site-out --epsilon 1", 2, "several sites"),
    ],
)
def test_mistakes_are_named(rehearse, options, status, message):
    assert message in rehearse(options, status).stderr


def test_the_seed_and_rho_set_the_noise():
    study = study_of("multiomics-survival", "published", rounds=2)
    sites = [synthetic_cohort(study, 30, 1)]
    plain, again, noisy = (trained(study, sites, rho=rho).weights for rho in (0, 0, 1))
    assert np.array_equal(plain, again)
    assert np.std(noisy - plain) == pytest.approx(2**0.5 * study.recipe.learning_rate, rel=0.4)


def test_the_forecast_shows_the_cost_of_a_small_budget():
    found = forecast(study_of("multiomics-survival"), 100, [0.1, 8])
    assert found.metric == "C-index"
    assert found.expected[0].value + 0.05 < found.expected[1].value
    assert found.expected[1].value == pytest.approx(found.without_noise, abs=0.02)
    assert forecast(study_of("multimodal-gnn", "published"), 100, [1]).expected[0].value < 0.56
    assert forecast(STUDY, 1, [0.01, 100]).epsilons == (0.01, 100)
