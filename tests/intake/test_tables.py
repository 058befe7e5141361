"""However a table was saved, it gives the same cohort or a finding that names the cause."""

import gzip
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from coordinator.contract.errors import CancelledError
from siteapp.intake import streams
from tests.intake.support import (
    SURVIVAL,
    codes,
    finding,
    load,
    loaded,
    open_questions,
    study,
    tpm,
    write,
)

STUDY = study(expression=tpm("IFNG", "STAT1"))
CLINICAL = "patient_id,recist\n007,PD\n1E5,CR\nPt3,SD\n"
MATRIX = "gene,007,1E5,Pt3\nIFNG,1.5,0,2.25\nSTAT1,1200.5,88,301\nTP53,33.3,21,18.2\n"
VALUES = [[1.5, 1200.5], [0, 88], [2.25, 301]]


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return file.getvalue()


def matrix_site(folder, matrix, name="expression.csv"):
    return write(folder, {name: matrix, "clinical.csv": CLINICAL})


def assert_clean(cohort):
    assert cohort.patient_ids == ("007", "1E5", "Pt3")
    assert_array_equal(cohort.features["expression"], VALUES)
    assert_array_equal(cohort.label, [0, 1, 1])


SAVED_AS = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "single spaces": lambda text: text.replace(",", " "),
    "European": lambda text: text.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands": lambda text: text.replace("1200.5", '"1,200.5"'),
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "titles": lambda text: "Export of 3 May,\nSite:,North\n\n" + text,
    "comments": lambda text: "# made by a pipeline, v2\n" + text + "# end\n",
    "commented header": lambda text: "#" + text,
    "blank rows": lambda text: text.replace("\n", "\n,\n\n"),
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "padding": lambda text: text.replace(",", " , "),
    "all quoted": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "letter case": lambda text: text.replace("IFNG", "ifng").replace("patient_id", "Patient ID"),
    "header pasted again": lambda text: text + text.splitlines()[0],
    "totals": lambda text: text + "Total,3\n",
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_ways_of_saving_give_the_same_cohort(tmp_path, save):
    write(tmp_path, {"expression.csv": save(MATRIX), "clinical.csv": save(CLINICAL)})
    assert_clean(loaded(STUDY, tmp_path))


@pytest.mark.parametrize(
    "matrix",
    [
        "patient_id,IFNG,STAT1\nPT3,2.25,301\n007,1.5,1200.5\n1e5,0,88\n",
        '"X007","X1E5","Pt3"\n"IFNG",1.5,0,2.25\n"STAT1",1200.5,88,301\n',
        '"","gene","007","1E5","Pt3"\n"1","IFNG",1.5,0,2.25\n"2","STAT1",1200.5,88,301\n',
        "Pt3,007,gene,1E5\n2.25,1.5,IFNG,0\n301,1200.5,STAT1,88\n",
        "#1.2\n2\t3\nName\tDescription\t007\t1E5\tPt3\nENSG00000111537.5\tIFNG\t1.5\t0\t2.25\n"
        "ENSG00000115415.1\tSTAT1\t1200.5\t88\t301\n",
        "sample,gene,tpm\n007,IFNG,1.5\n007,STAT1,1200.5\n1E5,IFNG,0\n1E5,STAT1,88\n"
        "Pt3,IFNG,2.25\nPt3,STAT1,301\n",
    ],
    ids=["genes as columns", "R row names", "row numbers", "gene inside", "GCT", "long form"],
)
def test_layouts_give_the_same_cohort(tmp_path, matrix):
    assert_clean(loaded(STUDY, matrix_site(tmp_path, matrix)))


def test_one_table_can_hold_everything(tmp_path):
    text = "patient_id,IFNG,STAT1,recist\n007,1.5,1200.5,PD\n1E5,0,88,CR\nPt3,2.25,301,SD\n"
    assert_clean(loaded(STUDY, write(tmp_path, {"all.csv": text})))


def test_a_clinical_table_can_have_a_column_a_patient(tmp_path):
    write(tmp_path, {"x.csv": MATRIX, "c.csv": "patient_id,007,1E5,Pt3\nrecist,PD,CR,SD\n"})
    assert_clean(loaded(STUDY, tmp_path))


def test_each_sheet_of_a_workbook_is_a_table(tmp_path):
    genes = [["Title"], [], ["gene", "007", "1E5", "Pt3"], ["IFNG", 1.5, 0, 2.25]]
    genes.append(["STAT1", 1200.5, "88", 301])
    people = [line.split(",") for line in CLINICAL.split()]
    assert_clean(loaded(STUDY, write(tmp_path, {"a.xlsx": workbook(genes=genes, people=people)})))


def test_parquet_with_a_pandas_index(tmp_path):
    frame = pl.read_csv(MATRIX.encode()).select("007", "1E5", "Pt3", __index_level_0__="gene")
    frame.write_parquet(tmp_path / "expression.parquet")
    assert_clean(loaded(STUDY, write(tmp_path, {"clinical.csv": CLINICAL})))


def test_notes_may_span_lines_and_be_in_any_code_page(tmp_path):
    text = 'patient_id,note,recist\n007,"a, ""b""\n\nc",PD\n1E5,café,CR\nPt3,5" mass,SD\n'
    write(tmp_path, {"x.csv": MATRIX, "c.csv": text.encode("cp1252")})
    assert_clean(loaded(STUDY, tmp_path))


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("x.csv", MATRIX[:-8], "truncated"),
        ("x.csv.gz", gzip.compress(MATRIX.encode())[:-12], "truncated"),
        ("x.gct", "#1.2\n3\t1\nName\tDescription\t007\nIFNG\t\t40\nSTAT1\t\t50\n", "truncated"),
        ("x.csv", MATRIX.replace("2.25", "2,25"), "uneven-rows"),
        ("x.csv", MATRIX.replace(",0,", ","), "uneven-rows"),
        ("x.csv", MATRIX.replace("STAT1", '"STAT1'), "bad-quotes"),
        ("x.csv", MATRIX.replace("88", "88 (low)"), "unreadable-value"),
        ("x.csv", MATRIX.encode("utf-16"), "not-text"),
        ("x.csv", MATRIX.splitlines()[0], "empty-file"),
        ("x.xlsx", MATRIX, "damaged-file"),
        ("x.parquet", MATRIX, "damaged-file"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, code):
    _, report = load(STUDY, matrix_site(tmp_path, content, name))
    assert codes(report, "error") == {code}
    assert finding(report, code).file == name


def test_an_unreadable_cell_is_placed_and_can_be_waived(tmp_path):
    matrix_site(tmp_path, "A title\n" + MATRIX.replace("88", "low"))
    assert "line 4, column 1E5" in finding(load(STUDY, tmp_path)[1], "unreadable-value").message
    cohort = loaded(STUDY, tmp_path, answers={"expression.csv": {"unreadable-values": "unknown"}})
    assert_array_equal(cohort.features["expression"][1], [0, np.nan])


def test_an_unreadable_file_can_be_left_out(tmp_path):
    write(matrix_site(tmp_path, MATRIX), {"old.xlsx": "junk"})
    assert not load(STUDY, tmp_path)[1].ok
    assert_clean(loaded(STUDY, tmp_path, answers={"old.xlsx": {"kind": "ignore"}}))


def test_a_path_that_is_not_there(tmp_path):
    assert "cannot-open" in codes(load(STUDY, tmp_path / "nowhere")[1], "error")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", "patient_id;age;os_days;os_event\nA;60;1.234;1\n"),
        ("c.csv", "patient_id\tage\tos_days\tos_event\nA\t60\t1.234\t1\nB\t50\t856\t1\n"),
        ("c.csv", "patient_id\tage\tos_days\tos_event\tsites\nA\t60\t1.234\t1\t1,2\n"),
        ("c.xlsx", workbook(a=[["id", "age", "os_days", "os_event"], ["A", 60.5, "1.234", 1]])),
    ],
    ids=["semicolons", "beside hundreds", "a comma elsewhere", "text in a workbook"],
)
def test_a_number_that_reads_two_ways_is_asked_about(tmp_path, name, content):
    request = study(SURVIVAL, clinical=["age"])
    write(tmp_path, {name: content})
    assert open_questions(load(request, tmp_path)[1]) == {"decimal-mark": ""}
    for mark, days in ((",", 1234), (".", 1.234)):
        cohort = loaded(request, tmp_path, answers={name: {"decimal-mark": mark}})
        assert cohort.time_days[0] == days


def test_a_workbook_number_is_never_taken_for_thousands(tmp_path):
    rows = [["id", "age", "os_days", "os_event"], ["A", "60,5", 1.234, 1]]
    cohort = loaded(
        study(SURVIVAL, clinical=["age"]), write(tmp_path, {"c.xlsx": workbook(a=rows)})
    )
    assert (cohort.features["clinical"][0, 0], cohort.time_days[0]) == (60.5, 1.234)


@given(
    seed=st.integers(0, 2**32),
    patients=st.integers(2, 40),
    wanted=st.integers(1, 60),
    genes_as_rows=st.booleans(),
    style=st.sampled_from([(",", "."), ("\t", "."), (";", ","), ("\t", ",")]),
    missing=st.sampled_from(["", "NA", "NaN", "-", "-999"]),
)
def test_values_equal_those_that_pandas_wrote(
    tmp_path_factory, seed, patients, wanted, genes_as_rows, style, missing
):
    random = np.random.default_rng(seed)
    values = random.normal(size=(patients, 60)) * 10.0 ** random.integers(-8, 8, (patients, 60))
    values[random.random(values.shape) < 0.1] = np.nan
    frame = pd.DataFrame(values).add_prefix("original_glcm_F").add_prefix("P", axis=0)
    path = tmp_path_factory.mktemp("site") / "radiomics.csv"
    (frame.T if genes_as_rows else frame).to_csv(
        path, sep=style[0], decimal=style[1], na_rep=missing
    )
    expected = frame[random.permutation(frame.columns)[:wanted]].dropna(how="all")
    if len(expected):
        cohort = loaded(study(radiomics=expected.columns), path, need_outcome=False)
        assert cohort.patient_ids == tuple(expected.index)
        assert_array_equal(cohort.features["radiomics"], expected)


@given(data=st.data())
def test_damage_never_raises(tmp_path_factory, data):
    files = {"expression.csv": MATRIX.encode(), "clinical.csv": CLINICAL.encode()}
    pieces = st.sampled_from(
        [b"", b",", b'"', b"\n", b"\xff", b"#", b"\t", b"1e999", b"gene", b"id"]
    )
    for _ in range(data.draw(st.integers(1, 6))):
        name = data.draw(st.sampled_from(sorted(files)))
        start = data.draw(st.integers(0, len(files[name])))
        end = start + data.draw(st.integers(0, 12))
        files[name] = files[name][:start] + data.draw(pieces) + files[name][end:]
    cohort, report = load(STUDY, write(tmp_path_factory.mktemp("site"), files))
    assert report.patients == len(cohort or ())


@pytest.mark.parametrize(
    ("limit", "value"),
    [("MAX_TABLE_BYTES", 40), ("MAX_LINE_BYTES", 10), ("MAX_TABLE_COLUMNS", 3), ("MAX_FILES", 1)],
)
def test_limits_refuse(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(streams, limit, value)
    assert "too-large" in codes(load(STUDY, matrix_site(tmp_path, MATRIX))[1], "error")


def test_a_file_that_inflates_absurdly_is_refused_early(tmp_path):
    bomb = gzip.compress((b"0," * 50_000 + b"\n") * 300, 9) + b"never reached"
    _, report = load(STUDY, matrix_site(tmp_path, bomb, "x.csv.gz"))
    assert "inflate" in finding(report, "too-large").message


def test_a_workbook_with_a_stray_far_cell_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "x.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "gene")
        sheet.write("XFD1048576", 1)
    assert "XFD1048576" in finding(load(STUDY, tmp_path)[1], "too-large").message


def test_progress_rises_and_can_cancel(tmp_path):
    matrix_site(tmp_path, MATRIX)
    seen = []
    load(STUDY, tmp_path, progress=lambda fraction, text: seen.append(fraction))
    assert seen == sorted(seen) and (seen[0], seen[-1]) == (0, 1)
    for allowed in range(len(seen)):
        calls = iter(range(allowed))

        def cancel(fraction, text, calls=calls):
            if next(calls, None) is None:
                raise CancelledError

        with pytest.raises(CancelledError):
            load(STUDY, tmp_path, progress=cancel)


@pytest.mark.parametrize(
    ("clinical", "key", "answer"),
    [
        ("patient_id,recist\n1,007,PD\n2,1E5,CR\n3,Pt3,SD\n", "row-names", "yes"),
        ("patient_id,recist,note\n007,PD\n1E5,CR\nPt3,SD,seen\n", "short-rows", "pad"),
    ],
)
def test_rows_that_may_be_shifted_are_asked_about(tmp_path, clinical, key, answer):
    write(tmp_path, {"x.csv": MATRIX, "c.csv": clinical})
    assert open_questions(load(STUDY, tmp_path)[1]) == {key: ""}
    assert_clean(loaded(STUDY, tmp_path, answers={"c.csv": {key: answer}}))
