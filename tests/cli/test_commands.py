"""The commands and outputs that scripts rely on."""

import csv
import json
import os
import subprocess
import sys

import psutil
import pytest
from sklearn.metrics import roc_auc_score

from tests.support import PATIENCE, wait_until


def rows(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def test_from_invitation_to_scores(federation, tmp_path):
    hospital = federation.invite("North")
    data = hospital.write_cohort(patients=300)
    hospital.run("enroll", hospital.invitation)
    opened = federation.open_study(sites=1)
    [listed] = hospital.json("studies", "--out", tmp_path / "studies")["studies"]
    study = tmp_path / "studies" / "trial.toml"
    assert (listed["sha256"], study.read_text("utf-8")) == (opened.digest, opened.text)

    checked = hospital.json("check", study, "--data", data)
    assert (checked["ok"], checked["patients"]) == (True, 300)
    hospital.run("features", study, "--data", data, "--out", tmp_path / "features")
    first = rows(tmp_path / "features" / "expression.tsv", "\t")[0]
    source = rows(data / "synthetic_expression_tpm.tsv", "\t")[0]
    assert float(first[source["gene"]]) == float(source[first["patient_id"]])

    terms = ["join", "trial", "--data", data, "--epsilon", 4]
    assert "What leaves this site" in hospital.run(*terms, input="n\n", status=1).stderr
    assert hospital.json("ledger")["studies"] == []
    joined = hospital.json(*terms, "--yes")
    assert (joined["rounds"], joined["epsilon_spent"], joined["delta"]) == (10, 4, 1e-5)
    assert hospital.json(*terms, "--yes") == joined
    assert "can't change" in hospital.json(*terms[:-1], 2, status=1)["error"]
    ledger = hospital.json("ledger")
    assert (ledger["cap"], ledger["delta"], ledger["epsilon_spent"]) == (8, 1e-5, 4)

    federation.run("export", "trial", "--out", tmp_path / "model")
    (data / "synthetic_clinical.csv").rename(tmp_path / "outcomes.csv")
    hospital.run("predict", tmp_path / "model", "--data", data, "--out", tmp_path / "scores.csv")
    scores = {row["patient_id"]: float(row["score"]) for row in rows(tmp_path / "scores.csv")}
    outcomes = rows(tmp_path / "outcomes.csv")
    benefit = [row["recist"] != "PD" for row in outcomes]
    assert roc_auc_score(benefit, [scores[row["patient_id"]] for row in outcomes]) > 0.7


def test_a_bad_file_is_named_with_cause_and_fix_and_nothing_is_sent(federation):
    hospital = federation.enrol("North")
    federation.open_study(sites=1)
    table = hospital.data / "synthetic_expression_tpm.tsv"
    lines = table.read_text().splitlines()
    table.write_text("\n".join(line for line in lines if not line.startswith("CXCL9")))

    study = federation.folder / "trial.toml"
    checked = hospital.json("check", study, "--data", hospital.data, status=1)
    finding = checked["findings"][0]
    assert (checked["ok"], finding["level"], finding["file"]) == (False, "error", table.name)
    assert "CXCL9" in finding["message"]
    assert finding["fix"]
    process = hospital.spawn_join("trial")
    assert "nothing was sent" in json.loads(process.communicate(timeout=PATIENCE)[0])["error"]
    assert process.returncode == 1
    assert table.name in hospital.log
    assert "Traceback" not in hospital.log
    assert hospital.json("ledger")["studies"] == federation.study()["sites"] == []


def test_the_cap_refuses_a_study_and_only_a_reason_raises_it(federation):
    hospital = federation.enrol("North")
    federation.open_study(sites=1)
    terms = ["join", "trial", "--data", hospital.data, "--epsilon", 9, "--yes"]
    assert "cap is 8" in hospital.run(*terms, status=1).stderr
    hospital.run("ledger", "--cap", 10, status=2)
    assert hospital.json("ledger", "--cap", 10, "--reason", "agreed")["cap"] == 10
    assert hospital.json(*terms)["epsilon_spent"] == 9


def test_resume_carries_on_with_every_joined_study(federation):
    hospital = federation.enrol("North")
    for name in ("first", "second"):
        federation.open_study(name, sites=1)
        hospital.approve(name)
    hospital.run("resume")
    assert [each["state"] for each in hospital.json("ledger")["studies"]] == ["finished"] * 2


def test_a_site_without_keyring_or_passphrase_says_what_to_set(federation):
    hospital = federation.invite("North")
    del hospital.environment["COHORTIUM_PASSPHRASE_FILE"]
    error = hospital.run("enroll", hospital.invitation, status=1).stderr
    assert "COHORTIUM_PASSPHRASE_FILE" in error


@pytest.mark.parametrize(
    "module",
    ["siteapp.cli.main", "siteapp.federation.site", "coordinator.server", "siteapp.launch"],
)
def test_torch_and_qt_load_only_when_needed(module):
    code = f"import sys, {module}; print({{'torch', 'PySide6', 'scipy'}} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")
@pytest.mark.parametrize("ending", ["finishes", "terminate", "kill"])
def test_demo_without_a_display_keeps_apart_and_leaves_nothing(tmp_path, ending):
    environment = {k: v for k, v in os.environ.items() if "DISPLAY" not in k}
    environment |= {"TMPDIR": str(tmp_path), "COHORTIUM_HOME": str(tmp_path / "real site")}
    command = [sys.executable, "-m", "siteapp.launch", "--demo"]
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as demo:
        # A coordinator, three sites and multiprocessing's own helper.
        wait_until(lambda: len(demo.children()) >= 5)
        children = demo.children(recursive=True)
        if ending != "finishes":
            getattr(demo, ending)()
        output = demo.communicate(timeout=PATIENCE)[0]

    def is_gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(is_gone, children)))
    assert not (tmp_path / "real site").exists()
    if ending != "kill":
        assert not list(tmp_path.glob("cohortium-demo-*"))
    if ending == "finishes":
        assert demo.returncode == 0
        for words in ("no display", "synthetic", "Round 10 of 10. ε 1.000 of 1", "AUROC"):
            assert words in output
