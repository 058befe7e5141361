"""Outcomes, clinical features and timelines as people write them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from coordinator.contract.features import BinaryOutcome, Features, Outcome
from tests.intake.support import (
    BENEFIT,
    LABEL,
    SURVIVAL,
    codes,
    finding,
    load,
    loaded,
    open_questions,
    study,
    write,
)

NAN = np.nan
MONTH = 365.25 / 12


def read(folder, outcome, answers=None, clinical=("age",), need_outcome=True, **columns):
    """Load a table with these columns, besides an id and an age."""
    count = len(next(iter(columns.values())))
    columns = {"id": [f"P{at}" for at in range(count)], "age": range(50, 50 + count)} | columns
    rows = [columns, *zip(*columns.values(), strict=True)]
    write(folder, {"c.tsv": "".join("\t".join(map(str, row)) + "\n" for row in rows)})
    answers = {"c.tsv": answers or {}}
    return load(
        study(outcome, clinical=clinical), folder, answers=answers, need_outcome=need_outcome
    )


def test_recist_as_codes_or_words(tmp_path):
    words = ["cr", "Partial Response", "Stable disease (SD)", "PROGRESSION", "Not Evaluable", ""]
    cohort, report = read(tmp_path, BENEFIT, best_response=words)
    assert_array_equal(cohort.label, [1, 1, 1, 0])
    assert finding(report, "no-outcome").examples == ("P4", "P5")


def test_an_unknown_response_is_asked_about(tmp_path):
    assert open_questions(read(tmp_path, BENEFIT, recist=["PD", "MR"])[1]) == {
        "value:recist:mr": ""
    }
    cohort, _ = read(tmp_path, BENEFIT, {"value:recist:mr": "SD"}, recist=["PD", "MR"])
    assert_array_equal(cohort.label, [0, 1])


def test_without_need_of_outcomes_nobody_is_dropped_or_asked(tmp_path):
    cohort, _ = read(tmp_path, BENEFIT, need_outcome=False, recist=["PD", "NA"])
    assert_array_equal(cohort.label, [0, NAN])
    cohort, _ = read(tmp_path, SURVIVAL, need_outcome=False, os_days=[5, 6], status=[0, 1])
    assert_array_equal(cohort.event, [NAN, NAN])


@pytest.mark.parametrize(
    ("positive", "words"),
    [
        ((), ["1", "0", "-999"]),
        ((), ["Yes", "n", "unknown"]),
        ((), ["case", "Control", ""]),
        ((), ["+", "-", "NA"]),
        (("yes",), ["1.0", "0.0", "NA"]),
        (("EUR",), ["eur", "AFR", "NA"]),
        (("2",), ["2", "1", "-999"]),
    ],
)
def test_labels(tmp_path, positive, words):
    outcome = Outcome(binary=BinaryOutcome(source="column", positive=positive))
    assert_array_equal(read(tmp_path, outcome, label=words)[0].label, [1, 0])


def test_labels_coded_one_and_two_are_both_asked_about(tmp_path):
    _, report = read(tmp_path, LABEL, label=[1, 2])
    assert open_questions(report) == {"value:label:1": "", "value:label:2": ""}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("os_event", [1, 0]),
        ("OS_STATUS", ["1:DECEASED", "0:LIVING"]),
        ("vital_status", ["Dead", "alive"]),
        ("died", ["yes", "no"]),
        ("alive", ["FALSE", "TRUE"]),
        ("os_censored", [0, 1]),
    ],
)
def test_events(tmp_path, name, words):
    cohort, _ = read(tmp_path, SURVIVAL, os_days=[5, 6], **{name: words})
    assert_array_equal(cohort.event, [1, 0])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("vital_status", [1, 0]),
        ("os_cnsr", [1, 0]),
        ("os_event", [2, 1]),
        ("dead_or_alive", [1, 0]),
        ("event_free", ["yes", "no"]),
    ],
)
def test_unclear_polarity_is_asked_about(tmp_path, name, words):
    answers = {"column:os_event": name}
    _, report = read(tmp_path, SURVIVAL, answers, os_days=[5, 6], **{name: words})
    assert codes(report, "error") == {"event-unclear"}
    answers |= {f"value:os_event:{words[0]}": "no", f"value:os_event:{words[1]}": "yes"}
    cohort, _ = read(tmp_path, SURVIVAL, answers, os_days=[5, 6], **{name: words})
    assert_array_equal(cohort.event, [0, 1])


@pytest.mark.parametrize(
    ("name", "days"),
    [
        ("OS (days)", 2),
        ("os_weeks", 14),
        ("Overall Survival (Months)", 2 * MONTH),
        ("OS_yrs", 730.5),
    ],
)
def test_time_units(tmp_path, name, days):
    assert read(tmp_path, SURVIVAL, os_event=[1], **{name: [2]})[0].time_days[0] == days


def test_xena_names_need_a_unit_and_a_confirmed_event(tmp_path):
    columns = {"OS": [1, 0], "OS.time": [300, 20]}
    questions = open_questions(read(tmp_path, SURVIVAL, **columns)[1])
    assert questions == {"time-unit:os_time": "", "column:os_event": "OS"}


def test_gdc_gives_the_dead_and_the_living_their_own_columns(tmp_path):
    cohort, report = read(
        tmp_path,
        SURVIVAL,
        vital_status=["Dead", "Alive", "Dead"],
        days_to_death=[100, "'--", "'--"],
        days_to_last_follow_up=[30, 200, 50],
    )
    assert_array_equal([cohort.time_days, cohort.event], [[100, 200], [1, 0]])
    assert finding(report, "conflicting-outcome").examples == ("P2",)


@pytest.mark.parametrize(
    "dates",
    [
        ("2020-01-02", "2020-01-20 00:00:00", "2020-02-01"),
        ("02.01.2020", "20.01.2020", "01.02.2020"),
        ("1/2/20", "1/20/20", "2/1/20"),
        ("02JAN2020", "20-Jan-20", "February 1, 2020"),
    ],
)
def test_times_from_dates(tmp_path, dates):
    start, seen, died = dates
    cohort, _ = read(
        tmp_path,
        SURVIVAL,
        start_date=[start] * 3,
        last_contact_date=[seen] * 3,
        date_of_death=["", died, "unknown"],
    )
    assert_array_equal([cohort.time_days, cohort.event], [[18, 30], [0, 1]])


def test_dates_that_read_two_ways_are_asked_about(tmp_path):
    columns = {"start_date": ["01/02/2020"], "last_contact_date": [""], "dod": ["03/02/2020"]}
    assert open_questions(read(tmp_path, SURVIVAL, **columns)[1]) == {"date-order": ""}
    assert read(tmp_path, SURVIVAL, {"date-order": "day-first"}, **columns)[0].time_days[0] == 2


def test_progression_is_unknown_if_censored_before_the_horizon(tmp_path):
    outcome = Outcome(binary=BinaryOutcome(source="progression"))
    cohort, _ = read(tmp_path, outcome, pfs_days=[100, 100, 200, 200], pfs_event=[1, 0, 1, 0])
    assert (cohort.patient_ids, cohort.label.tolist()) == (("P0", "P2", "P3"), [1, 0, 0])


def test_a_study_with_two_outcomes_can_do_with_one(tmp_path):
    both = Outcome(binary=BinaryOutcome(source="progression"), survival=SURVIVAL.survival)
    cohort, _ = read(tmp_path, both, os_days=[9], os_event=[1])
    assert_array_equal([cohort.label, cohort.event], [[NAN], [1]])
    cohort, _ = read(tmp_path, both, pfs_days=[9], pfs_event=[1])
    assert_array_equal([cohort.label, cohort.event], [[1], [NAN]])


def test_impossible_values_and_codes(tmp_path):
    cohort, report = read(
        tmp_path,
        SURVIVAL,
        clinical=("age", "bmi"),
        age=[60, 250, 999, 70],
        bmi=[-999, 22, 23, 24],
        os_days=[1, 2, 3, -4],
        os_event=[1] * 4,
    )
    assert_array_equal(cohort.features["clinical"], [[60, NAN], [NAN, 22], [NAN, 23]])
    assert {"impossible-value", "missing-code"} <= codes(report, "warning")
    _, report = read(tmp_path, SURVIVAL, os_days=[100, 9999], os_event=[1, 1])
    assert open_questions(report) == {"code:os_time:9999": "unknown"}


def test_categories(tmp_path):
    levels = {
        "sex": ("female", "male"),
        "stage": ("I", "II", "III", "IV"),
        "ascites": ("None", "Mild"),
    }
    cohort, report = read(
        tmp_path,
        LABEL,
        clinical=Features(names=(*levels, "smoker"), categories=levels),
        label=[1] * 5,
        gender=["F", "m", "MALE", "NA", "Female"],
        stage=["Stage IIIB", "iv", "Stage 1", "II", "Stage X"],
        ascites=["none", "Mild", "", "mild", "None"],
        smoker=["yes", "No", "", "y", "n"],
    )
    expected = [[0, 1, 1, NAN, 0], [2, 3, 0, 1, NAN], [0, 1, NAN, 1, 0], [1, 0, NAN, 1, 0]]
    assert_array_equal(cohort.features["clinical"].T, expected)
    assert finding(report, "unknown-category").examples == ("Stage X",)


def test_numbers_for_categories_are_asked_about(tmp_path):
    features = Features(names=("sex",), categories={"sex": ("F", "M")})
    _, report = read(tmp_path, LABEL, clinical=features, label=[0, 1], sex=[1, 2])
    assert set(open_questions(report)) == {"value:clinical:sex:1", "value:clinical:sex:2"}


def test_checks_of_the_whole_cohort_only_warn(tmp_path):
    features = Features(names=("age", "dose"), ranges={"age": (0, 40)})
    columns = {"label": [1, 1], "dose": [5, 5], "Surname": ["A", "B"], "x": ["a@b.example", ""]}
    _, report = read(tmp_path, LABEL, clinical=features, **columns)
    assert report.ok
    assert {"few-patients", "few-events", "constant-feature", "out-of-range"} <= codes(report)
    assert finding(report, "identifying-columns").examples == ("Surname", "x")


VISITS = [("A", 0, 1.0), ("A", 2 * MONTH, 3.0), ("A", 200, 80.0), ("B", 10, 5.0), ("B", 70, 80.0)]


@pytest.mark.parametrize(
    "timeline",
    [
        "id,day,bili\n" + "".join(f"{who},{day},{value}\n" for who, day, value in VISITS),
        "id,month,test,value\nA,0,note,fine\n"
        + "".join(f"{who},{day / MONTH},Bili,{value}\n" for who, day, value in VISITS),
    ],
    ids=["a column a measure", "a row a measure"],
)
def test_a_timeline_stops_at_the_landmark_where_the_clock_starts(tmp_path, timeline):
    clinical = "patient_id,os_days,os_event\nA,400,1\nB,300,0\nC,30,1\n"
    write(tmp_path, {"labs.csv": timeline, "clinical.csv": clinical})
    cohort = loaded(study(SURVIVAL, timeline=Features(names=("bili",), landmark_month=2)), tmp_path)
    assert_allclose(cohort.features["timeline"], [[1, 2, 3], [5, 5, 5]])
    assert_allclose(cohort.time_days, [400 - 2 * MONTH, 300 - 2 * MONTH])


def test_visits_by_date_in_a_table_that_also_has_the_outcome(tmp_path):
    text = (
        "id,start_date,visit_date,bili,os_days,os_event\n"
        "A,2020-01-01,2020-01-01,1,400,1\nA,2020-01-01,2020-01-31,4,400,1\n"
    )
    request = study(SURVIVAL, timeline=Features(names=("bili",), landmark_month=1))
    assert_allclose(
        loaded(request, write(tmp_path, {"a.csv": text})).features["timeline"], [[1, 4]]
    )


def test_a_status_column_is_not_taken_for_a_second_outcome(tmp_path):
    request = study(Outcome(LABEL.binary, SURVIVAL.survival), clinical=["age"])
    text = "patient_id,age,os_days,os_event,status\nA,60,400,1,2\nB,50,900,0,0\n"
    cohort = loaded(request, write(tmp_path, {"c.csv": text}))
    assert cohort.event.tolist() == [1, 0]
    assert np.isnan(cohort.label).all()
