"""What the app and the command line use: questions, saved answers, the report and exports."""

import csv
import pickle
import subprocess
import sys

import msgspec
import numpy as np
import pytest

from coordinator.contract.errors import CohortiumError
from coordinator.contract.features import Features
from siteapp.intake.choices import Choices, read_choices
from siteapp.intake.export import write_features, write_table
from siteapp.intake.load import load_cohort
from siteapp.intake.report import answer
from tests.intake.support import LABEL, SURVIVAL, codes, load, loaded, study, write

GERMAN = "Nr;Alter;Zeit;Zustand\nA;61,5;2;tot\nB;70;3;lebt\n"


def test_answering_each_question_leads_to_a_cohort_and_the_answers_can_be_reused(tmp_path):
    request = study(SURVIVAL, clinical=["age"])
    site = write(tmp_path / "site", {"daten.csv": GERMAN})
    officer = {
        "kind": "clinical",
        "column:patient_id": "Nr",
        "column:clinical:age": "Alter",
        "column:os_time": "Zeit",
        "column:os_event": "Zustand",
        "time-unit:os_time": "weeks",
        "value:os_event:tot": "yes",
        "value:os_event:lebt": "no",
    }
    choices = Choices()
    while officer:
        _, report = load_cohort(request, [site], choices)
        assert not report.ok
        decision = next(one for one in report.decisions if one.key in officer)
        assert officer[decision.key] in [option.value for option in decision.options]
        choices = answer(choices, decision, officer.pop(decision.key))
    (tmp_path / "mapping.toml").write_bytes(msgspec.toml.encode(choices))
    moved = site.rename(tmp_path / "moved")
    cohort, report = load_cohort(request, [moved], read_choices(tmp_path / "mapping.toml"))
    assert (cohort.time_days.tolist(), cohort.event.tolist()) == ([14, 21], [1, 0])
    assert report.outcome_counts == {"Died": 1, "Censored": 1}
    assert report.missingness[0].missing == [0]
    assert report.previews[0].rows[0] == ["A", "61,5", "2", "tot"]
    assert [sum(plot.counts) for plot in report.histograms] == [2, 2]
    assert pickle.loads(pickle.dumps(report)) == report


def test_an_answer_that_no_longer_fits_is_asked_again(tmp_path):
    write(tmp_path, {"c.csv": "id,age,label\nA,50,1\n"})
    answers = {"c.csv": {"column:label": "gone"}}
    _, report = load(study(LABEL, clinical=["age"]), tmp_path, answers=answers)
    assert codes(report, "error") == {"stale-choice"}


@pytest.mark.parametrize("text", ["format = 2", "[files.a]\nunits = 'tpm'", "files = ", "x = 1"])
def test_a_bad_mapping_file_is_refused(tmp_path, text):
    with pytest.raises(CohortiumError, match="not a valid mapping"):
        read_choices(write(tmp_path, {"m.toml": text}) / "m.toml")


def test_the_window_can_import_the_report_without_heavy_libraries():
    code = "import sys, siteapp.intake.report; sys.exit(bool({'numpy', 'polars'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_no_exported_cell_is_a_formula(tmp_path):
    ids = ["=1+1", " @x", "-2", "a;=b", "007"]
    write_table(tmp_path / "s.csv", {"+id": ids, "score": np.array([-0.5, 1, np.nan, 2, 3])})
    with (tmp_path / "s.csv").open(newline="") as file:
        names, scores = zip(*csv.reader(file), strict=True)
    assert names == ("'+id", "'=1+1", "' @x", "'-2", "a;'=b", "007")
    assert scores == ("score", "-0.5", "1", "", "2", "3")


def test_features_are_written_as_read(tmp_path):
    features = Features(names=("age", "sex"), categories={"sex": ("female", "male")})
    request = study(LABEL, clinical=features)
    write(tmp_path, {"c.csv": "id,sex,age,label\n007,M,50.25,1\nB,,60,0\n"})
    (path,) = write_features(loaded(request, tmp_path), request, tmp_path / "out")
    assert path.name == "clinical.tsv"
    assert path.read_text() == "patient_id\tage\tsex\n007\t50.25\tmale\nB\t60\t\n"
