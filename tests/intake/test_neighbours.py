"""Adding a patient must not silently change how the others are read."""

import numpy as np

from coordinator.contract.features import Features
from tests.intake.support import load, study, write


def markers(folder, values, answers=None):
    rows = "".join(f"P{number},{value},1\n" for number, value in enumerate(values))
    files = write(folder, {"c.csv": f"patient_id,marker,other\n{rows}"})
    request = study(clinical=Features(("marker", "other")))
    cohort, _ = load(request, files, answers=answers and {"c.csv": answers}, need_outcome=False)
    return cohort and cohort.features["clinical"][:, 0]


def test_a_code_for_unknown_stays_one_beside_a_larger_value(tmp_path):
    answers = {"code:clinical:marker:999": "unknown"}
    read = markers(tmp_path, [999, 999, 10, 20, 1200], answers)
    np.testing.assert_array_equal(read, [np.nan, np.nan, 10, 20, 1200])


def test_a_lone_dash_is_asked_about_and_the_answer_holds(tmp_path):
    assert markers(tmp_path, ["-", "pos"]) is None
    read = markers(tmp_path, ["-", "pos", "+"], {"value:clinical:marker:-": "unknown"})
    np.testing.assert_array_equal(read, [np.nan, 1, 1])
