import csv
import hashlib

import pytest
from sklearn.metrics import roc_auc_score

from coordinator.contract.model_file import read_model
from siteapp.intake.load import load_cohort
from siteapp.learning.results import FLATTERED
from siteapp.learning.split import split_cohort
from siteapp.learning.tuning import tune
from tests.gui.habits import faults_of


def test_the_tuned_model_is_judged_used_saved_deleted_and_made_anew(
    federation, open_window, tmp_path
):
    study = federation.open_study(sites=1, rounds=3).study
    ours = federation.enrol("Ours", patients=200)
    account = ours.approve()
    cohort, _ = load_cohort(study, [ours.data])
    training, held_out = split_cohort(cohort, ours.site.vault.key("split"), study.validation_share)

    def exports():
        log, _ = ours.site.ledger.audit_log()
        return [each.details["sha256"] for each in log if "no ε" in each.event]

    officer = open_window(ours.home)
    officer.unlock()
    officer.click("Results")
    officer.open_tab("Tuned here")
    results = ours.site.archive(account.id).results()
    officer.sees(results.tuned_comparison)
    assert f"to {len(training)} patients" in officer.text and faults_of(officer) == []
    federated = officer.save("Save the federated model", tmp_path / "federated.safetensors")

    officer.click("Save the tuned model")
    officer.sees("no ε")
    officer.click("Choose where")
    officer.sees("Tick the box")
    assert exports() == []
    officer.click("I will keep this file")
    saved = officer.save("Choose where", tmp_path / "tuned.safetensors")
    assert exports() == [hashlib.sha256(saved.read_bytes()).hexdigest()]
    assert read_model(saved).tuned and not read_model(federated).tuned
    expected = tune(read_model(federated).model, training)
    assert read_model(saved).model.values == pytest.approx(expected.values, abs=1e-3)

    officer.click("Score with the tuned model")
    officer.sees("Drop a folder")
    officer.drop(ours.data)
    officer.pass_checks(then="Scored 200 patients")
    assert "It has no ε" in officer.text and FLATTERED in officer.text
    scores = {row[0]: row[1] for row in officer.page.table.rows}
    shown = roc_auc_score(held_out.label, [scores[each] for each in held_out.patient_ids])
    assert shown == pytest.approx(results.metrics[0].tuned.value)

    again, table = tmp_path / "again.safetensors", tmp_path / "scores.csv"
    assert "no ε" in ours.run("export", "trial", "--tuned", "--out", again).stderr
    ours.run("predict", again, "--data", ours.data, "--out", table)
    rows = csv.DictReader(table.read_text("utf-8").splitlines())
    assert {row["patient_id"]: float(row["score"]) for row in rows} == pytest.approx(scores)
    tuning = ["--tune-on", ours.data, "--save-tuned", again]
    ours.run("predict", federated, "--data", ours.data, "--out", table, *tuning)
    assert len(exports()) == 3

    ours.run("withdraw-patients", held_out.patient_ids[0])
    assert ours.site.tuned.account_ids() == [account.id]
    officer.click("Ledger")
    officer.click("Withdraw a patient")
    officer.type("Patient ids", training.patient_ids[0])
    officer.click("Withdraw")
    officer.sees("Withdrawn from all")
    officer.click("Home")
    officer.click("Results")
    officer.sees("There is no tuned model")
    assert not officer.buttons("Save the tuned model")
    refusal = ours.run("export", "trial", "--tuned", "--out", again, status=1)
    assert "no tuned model" in refusal.output

    before = ours.site.ledger.summary()
    officer.click("Tune on other files")
    officer.sees("Drop a folder")
    officer.drop(ours.data)
    officer.pass_checks(then="What happens")
    assert faults_of(officer) == []
    officer.click("Tune with 200 patients")
    officer.sees(f"to {len(training) - 1} patients")
    assert officer.buttons("Save the tuned model")
    left_out = [training.patient_ids[0], *held_out.patient_ids]
    assert not ours.site.tuned.has_seen(account.id, left_out)
    assert ours.site.archive(account.id).results().held_out_patients == len(held_out) - 1
    assert ours.site.archive(account.id).model() == federated.read_bytes()
    assert ours.site.ledger.summary() == before
