"""Files as people and their programs save them give the clean file's cohort, or a question."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from coordinator.contract.features import Features, Outcome
from siteapp.intake.export import write_table
from tests.intake.support import (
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

AGE = study(LABEL, clinical=["age"])
CLEAN = pd.DataFrame({"id": ["A", "B", "C"], "age": [50.5, 61.25, 70], "label": [1, 0, 1]})
NUMBERED = CLEAN.set_axis(["1", "2", "3"])
SAVED = {
    "quoted-decimal-commas.csv": CLEAN.to_csv(index=False, decimal=","),
    "write.table.txt": NUMBERED.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "row-names.csv": CLEAN.set_index("id").rename_axis(None).to_csv(),
    "text.xls": CLEAN.to_csv(index=False, sep="\t"),
    "formula-ids.csv": CLEAN.to_csv(index=False).replace("B", '="B"'),
    "german.csv": "Pat.-Nr.;age;label\nA;50,5;WAHR\nB;61,25;FALSCH\nC;70;WAHR\n",
}


def clinical(folder, request, content, **answers):
    return load(request, write(folder, {"c.csv": content}), answers={"c.csv": answers})


def categories(name, *levels):
    return study(LABEL, clinical=Features(names=(name,), categories={name: levels}))


def rows(name, values):
    return f"id,label,{name}\n" + "".join(f"P{n},{n % 2},{one}\n" for n, one in enumerate(values))


@pytest.mark.parametrize("name", SAVED)
def test_the_same_cohort(tmp_path, name):
    cohort = loaded(AGE, write(tmp_path, {name: SAVED[name]}))
    assert cohort.patient_ids == ("A", "B", "C")
    assert_array_equal(np.c_[cohort.features["clinical"], cohort.label], CLEAN[["age", "label"]])


def test_row_names_that_are_numbers_can_be_chosen_as_ids(tmp_path):
    text = ",age,label\n17,50,1\n19,60,0\n"
    assert open_questions(clinical(tmp_path, AGE, text)[1]) == {"column:patient_id": ""}
    cohort, _ = clinical(tmp_path, AGE, text, **{"column:patient_id": "(first)"})
    assert cohort.patient_ids == ("17", "19")


def test_ids_that_pandas_made_floats(tmp_path):
    write(tmp_path, {"c.csv": "id,label\n17.0,1\n", "x.csv": "gene,17\nTP53,5\n"})
    assert loaded(study(LABEL, expression=["TP53"]), tmp_path).patient_ids == ("17",)


def test_accents_as_macos_stores_them(tmp_path):
    write(tmp_path, {"c.csv": "id,label\nRe\u0301,1\n", "x.csv": "gene,R\xe9\nTP53,5\n"})
    assert loaded(study(LABEL, expression=["TP53"]), tmp_path).patient_ids == ("R\xe9",)


def test_a_column_of_ticks_and_blanks_is_asked_about(tmp_path):
    text = "id,age,label\nA,50,yes\nB,60,\n"
    assert open_questions(clinical(tmp_path, AGE, text)[1]) == {"value:label:(empty)": ""}
    cohort, _ = clinical(tmp_path, AGE, text, **{"value:label:(empty)": "no"})
    assert_array_equal(cohort.label, [1, 0])


def test_a_rare_category_in_another_spelling_is_asked_about(tmp_path):
    _, report = clinical(
        tmp_path, categories("side", "left", "right"), rows("side", ["left"] * 9 + ["re."])
    )
    assert open_questions(report) == {"value:clinical:side:re.": ""}
    _, report = clinical(tmp_path, categories("sex", "female", "male"), rows("sex", "MMMMMMMMMH"))
    assert open_questions(report).keys() == {"value:clinical:sex:m", "value:clinical:sex:h"}


def test_a_column_in_the_wrong_unit_stops(tmp_path):
    _, report = clinical(tmp_path, AGE, rows("age", [90, 800, 700, 650]))
    assert codes(report, "error") == {"impossible-value"}


@pytest.mark.parametrize(
    ("asked", "files"),
    [
        (study(LABEL, clinical=["Größe"]), {"c.csv": rows("Größe", [170])}),
        (categories("t", "groß", "klein"), {"c.csv": rows("t", ["klein"] * 30 + ["groß"])}),
        (
            study(LABEL, expression=["TP53"]),
            {"c.csv": rows("age", [50]), "x.csv": "gene,P0,MÜ1\nTP53,1,2\n"},
        ),
    ],
    ids=["header", "category", "sample"],
)
def test_windows_1252_in_what_the_study_uses_is_named(tmp_path, asked, files):
    write(tmp_path, {name: text.encode("cp1252") for name, text in files.items()})
    assert codes(load(asked, tmp_path)[1], "error") == {"not-text"}


@pytest.mark.parametrize("name", ["panel.xlsx", "panel.csv"])
def test_mutations_under_a_laboratorys_own_names(tmp_path, name):
    columns = {"Patient": ["P0", "P1"], "Gene": ["KRAS", "KRAS"]}
    write_table(tmp_path / name, columns | {"Consequence": ["missense_variant", "Silent"]})
    cohort, _ = clinical(tmp_path, study(LABEL, mutations=["KRAS"]), rows("age", [50, 60]))
    assert_array_equal(cohort.features["mutations"], [[1], [0]])


def test_a_missing_file_names_what_was_passed_over(tmp_path):
    _, report = load(AGE, write(tmp_path, {"export.zip": b"PK", "list.docx": b"PK"}))
    assert "list.docx" in finding(report, "missing-file").fix
    assert finding(report, "archive").file == "export.zip"


def test_one_of_two_outcomes(tmp_path):
    request = study(Outcome(LABEL.binary, SURVIVAL.survival), clinical=["age"])
    _, report = clinical(tmp_path, request, rows("age", range(40, 70)))
    assert codes(report) == {"absent-outcome"}
    _, report = clinical(tmp_path, request, "id,age,label,os_days,tot\nA,50,1,200,1\n")
    assert open_questions(report) == {"column:os_event": ""}
