import csv

import pytest

from coordinator.contract.model_file import read_model


def test_four_real_cohorts_train_a_model_that_scores_the_fifth(
    federation, real_data, open_window, tmp_path
):
    cohorts = real_data / "icb"
    rounds = federation.open_study("icb", sites=4).study.recipe.rounds
    others = {name: federation.invite(name) for name in ("gide2019", "hugo2016", "imvigor210")}
    for hospital in others.values():
        hospital.run("enroll", hospital.invitation)
    joins = [each.spawn_join("icb", data=cohorts / name) for name, each in others.items()]
    ours = federation.invite("liu2019")

    officer = open_window(ours.home)
    officer.enrol(ours.invitation)
    officer.join(cohorts / "liu2019")
    # Two of these stand for choosing in the system's file dialog.
    assert officer.clicks <= 10
    officer.sees("The study has finished.")
    _, spent = officer.page.epsilon_line.getData()
    assert list(spent) == sorted(spent) and spent[-1] == pytest.approx(1, abs=0.01)
    assert len(officer.page.training_line.getData()[0]) == rounds + 1
    officer.click("See the results")
    model = officer.save("Save the federated model", tmp_path / "icb.safetensors")

    for hospital, join in zip(others.values(), joins, strict=True):
        assert hospital.outcome(join)["rounds"] == rounds
    assert {site.site for site in read_model(model).record.sites} == {*others, "liu2019"}
    assert ours.json("ledger")["epsilon_spent"] == pytest.approx(1, abs=0.01)
    scores = tmp_path / "scores.csv"
    ours.run("predict", model, "--data", cohorts / "riaz2017", "--out", scores)
    with scores.open() as written, (cohorts / "riaz2017" / "clinical.tsv").open() as clinical:
        scored = {row["patient_id"]: float(row["score"]) for row in csv.DictReader(written)}
        assert scored.keys() == {
            row["patient_id"] for row in csv.DictReader(clinical, delimiter="\t")
        }
    assert len(set(scored.values())) == len(scored)
