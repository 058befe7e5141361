"""Every template as `study new` writes it, from files to scores."""

import csv

import numpy as np
import pytest
from msgspec.structs import replace

from coordinator.contract.errors import CohortiumError
from coordinator.contract.feature_list import read_feature_list
from coordinator.contract.features import BinaryOutcome
from coordinator.contract.model_file import read_model
from coordinator.contract.templates import StudyRequest, new_study, template_names
from siteapp.federation.experiment import Design, Setting, run_experiment, values_by_repeat
from siteapp.federation.generated import synthetic_cohort
from siteapp.federation.synthetic import write_cohort
from siteapp.intake.load import load_cohort
from siteapp.learning.prediction import predict
from tests.learning.support import KINDS_OF, study_of


@pytest.mark.parametrize("template", KINDS_OF)
def test_synthetic_files_load_as_generated(template, tmp_path):
    study = study_of(template)
    if template == "multimodal-gnn":
        study = replace(study, outcome=replace(study.outcome, binary=BinaryOutcome("progression")))
    write_cohort(tmp_path, study, 60, 1)
    cohort, report = load_cohort(study, [tmp_path])
    assert [each.message for each in report.findings if each.level != "note"] == []
    generated = synthetic_cohort(study, 60, 1)
    for kind, values in generated.features.items():
        # A gene whose untranslated region lies in another's exon has no variants of that class.
        placed = cohort.features[kind].any(axis=0) | (kind != "variants")
        assert placed.sum() >= 2 * len(study.features[kind].names) or placed.all()
        assert cohort.features[kind][:, placed] == pytest.approx(values[:, placed], rel=1e-6)
    for outcome in ("label", "time_days", "event"):
        assert getattr(cohort, outcome) == pytest.approx(getattr(generated, outcome), nan_ok=True)


@pytest.mark.parametrize("template", KINDS_OF)
def test_default_recipes_find_a_signal_privately(template):
    study = study_of(template)
    *sites, test = (synthetic_cohort(study, 400, site, strength=2) for site in range(4))
    [trials] = run_experiment(Design(study, tuple(sites), test), [Setting(epsilon=3)], 1).values()
    assert values_by_repeat(trials)[0] > 0.67


def test_every_template_runs_through_a_coordinator(federation, tmp_path):
    hospital = federation.enrol("Alone")
    hospital.run("ledger", "--cap", 50, "--reason", "Many studies")
    short = {"rounds": 2, "local_epochs": 1}
    published = {
        "multiomics-survival": {"rounds": 2, "widths": [16, 8, 8]},
        "exome-risk": short | {"batch_size": 100},
        "multimodal-gnn": short | {"width": 8},
    }
    runs = [(template, "default", {}) for template in template_names()]
    for template, recipe, edits in runs + [(t, "published", e) for t, e in published.items()]:
        name, model_path = f"{template} {recipe}", tmp_path / "model.safetensors"
        study = federation.open_study(
            name, "--recipe", recipe, template=template, sites=1, **edits
        ).study
        data = hospital.data = tmp_path / name
        write_cohort(data, study, 100, 1)
        account = hospital.approve(name, epsilon=4.0)
        hospital.attend(account).result(120)
        assert hospital.site.archive(account.id).results().metrics[0].local is not None
        federation.run("export", name, "--out", model_path)
        hospital.run("predict", model_path, "--data", data, "--out", tmp_path / "scores.csv")
        rows = csv.DictReader((tmp_path / "scores.csv").read_text("utf-8").splitlines())
        expected = predict(read_model(model_path).model, load_cohort(study, [data])[0])
        assert [float(row["score"]) for row in rows] == pytest.approx(expected.tolist())

    tuning = ["--tune-on", data, "--save-tuned", tmp_path / "tuned.safetensors"]
    result = hospital.run(
        "predict", model_path, "--data", data, "--out", tmp_path / "t.csv", *tuning
    )
    assert "no ε" in result.stderr
    assert read_model(tmp_path / "tuned.safetensors").tuned


def test_gene_sets():
    def genes(name):
        request = StudyRequest(template="icb-response", name="x", feature_set=name)
        return new_study(request).study.features["expression"].names

    assert genes(None) == genes("ifn-gamma") + genes("trafficking") == genes("extended")[:16]
    assert [len(genes(name)) for name in ("ifn-gamma", "trafficking", "extended")] == [6, 10, 22]
    with pytest.raises(CohortiumError, match="ifn-gamma"):
        genes("interferon")


def test_z_scored_cancers_need_no_mapping(real_data):
    lists = {"expression": "genes.txt", "mirna": "mirnas.txt"}
    features = {kind: read_feature_list(real_data / "tcga" / name) for kind, name in lists.items()}
    study = study_of("multiomics-survival", features=features)
    cohorts = tuple(load_cohort(study, [real_data / "tcga" / n])[0] for n in ("KIRP", "PAAD"))
    [trials] = run_experiment(Design(study, cohorts, target=0), [Setting("tuned", 3)], 2).values()
    assert np.mean(values_by_repeat(trials)) > 0.65
