import csv
import zipfile

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QTableView
from python_calamine import CalamineWorkbook

from coordinator.contract.templates import template_names
from siteapp.federation.synthetic import write_cohort
from siteapp.gui.widgets.plot import Plot
from tests.gui.habits import faults_of

FORMULA = "=1+1"


@pytest.mark.parametrize("template", template_names())
def test_from_invitation_to_results_and_scores(template, federation, open_window, tmp_path):
    study = federation.open_study(template=template, sites=2, rounds=5).study
    ours, theirs = federation.invite("Ours"), federation.enrol("Theirs", patients=1)
    theirs.data, fresh = tmp_path / "theirs", tmp_path / "new patients"
    for number, folder in enumerate((ours.data, theirs.data, fresh)):
        write_cohort(folder, study, 12 if folder is fresh else 150, number)
    theirs.attend(theirs.approve())

    officer = open_window(ours.home)
    officer.enrol(ours.invitation)
    officer.join(ours.data)
    assert officer.clicks <= 10
    officer.click("See the results")
    results = ours.site.archive(ours.site.accounts()[0].id).results()
    officer.sees(results.verdict)
    assert f"{results.metrics[0].local.value:.2f}" in officer.text
    officer.sees("Survival by risk group" if study.outcome.survival else "ROC curve")
    if study.outcome.binary:
        officer.open_tab("ROC and calibration")
        officer.sees("On the diagonal")
        assert [plot.heading.text() for plot in officer.visible(Plot)] == [
            "ROC curve",
            "Calibration",
        ]
    assert faults_of(officer) == []
    officer.open_tab("Features that matter")
    officer.sees("no proof of a cause")
    model = officer.save("Save the federated model", tmp_path / "model.safetensors")

    first = next(csv.DictReader((fresh / "synthetic_clinical.csv").read_text().splitlines()))
    for file in fresh.iterdir():
        file.write_text(file.read_text("utf-8").replace(first["patient_id"], FORMULA), "utf-8")
    officer.click("Score new patients")
    officer.sees("Drop a folder")
    officer.drop(fresh)
    officer.pass_checks(then="Scored 12 patients")
    assert "research use only" in officer.text
    [table] = officer.visible(QTableView)
    header = table.horizontalHeader()
    score_column = QPoint(header.sectionViewportPosition(1) + 20, 10)
    officer.press(lambda: [header.viewport()], "the header", lambda _: score_column)
    shown = {row[0]: row[1] for row in table.rows}
    assert list(shown.values()) == sorted(shown.values())
    if study.outcome.survival:
        officer.sees(f"Predicted survival of {table.rows[0][0]}")
        chances = list(officer.page.survival_line.getData()[1])
        assert chances == sorted(chances, reverse=True) and 0 <= chances[-1] < chances[0] == 1

    text = officer.save("Export as CSV", tmp_path / "scores.csv").read_text("utf-8")
    ours.run("predict", model, "--data", fresh, "--out", tmp_path / "command.csv")
    by_window, by_command = (
        {row["patient_id"]: float(row["score"]) for row in csv.DictReader(lines.splitlines())}
        for lines in (text, (tmp_path / "command.csv").read_text("utf-8"))
    )
    assert by_window == pytest.approx(by_command) and f"'{FORMULA}" in by_window
    workbook = officer.save("Export for Excel", tmp_path / "scores.xlsx")
    sheet = CalamineWorkbook.from_path(workbook).get_sheet_by_index(0, load_merged_cells=False)
    rows = sheet.to_python()
    assert {row[0]: row[1] for row in rows[1:]} == pytest.approx(shown) and FORMULA in shown
    with zipfile.ZipFile(workbook) as parts:
        assert b"<f" not in parts.read("xl/worksheets/sheet1.xml")
