import shutil

from PySide6.QtWidgets import QTableView

from siteapp.gui.widgets.plot import Plot


def rewrite(path, change):
    path.write_text(change(path.read_text("utf-8")), "utf-8")


def test_a_bad_file_is_named_with_its_fix_and_nothing_is_sent(officer, hospital, federation):
    [expression] = hospital.data.glob("*expression*")
    whole, broken = expression.read_bytes(), hospital.data / "expression.tsv.gz"
    expression.unlink()
    broken.write_bytes(b"\x1f\x8b\x08" + whole[:200])
    officer.click("Review")
    officer.click("Continue")
    officer.drop(hospital.data)

    officer.sees("can't be used yet, and nothing was sent")
    assert "expression.tsv.gz" in officer.text and "Copy or export it again" in officer.text
    assert not officer.buttons("Continue") and not officer.buttons("4  Budget")
    assert hospital.site.accounts() == []

    broken.unlink()
    expression.write_bytes(whole)
    officer.click("Check again")
    officer.sees("Ready: 60 patients")
    # Only the officer's word on the unit opens the next step.
    assert not officer.buttons("4  Budget")
    officer.click("Confirm the unit")
    officer.sees("What it means")
    officer.wait(lambda: hospital.site.saved_choices([hospital.data]))
    assert hospital.site.saved_choices([hospital.data]).get(expression.name, "unit") == "tpm"


def test_answers_and_progress_are_saved_and_the_command_uses_them(
    officer, hospital, federation, open_window
):
    [clinical], [expression] = (hospital.data.glob(f"*{n}*") for n in ("clinical", "expression"))
    rewrite(clinical, lambda text: text.replace("recist", "<b>verdict</b>"))
    header, gene, *rest = expression.read_text("utf-8").splitlines()
    name, *values = gene.split("\t")
    gaps = "\t".join([name, *["NA"] * 15, *values[15:]])
    expression.write_text("\n".join([header, gaps, *rest]) + "\n", "utf-8")
    check = ("check", federation.folder / "trial.toml", "--data", hospital.data)
    assert not hospital.json(*check, status=1)["ok"]

    officer.click("Review")
    officer.give_files(hospital.data)
    officer.sees("Needs an answer")
    officer.pick("RECIST", "<b>verdict</b>")
    officer.sees("Ready: 60 patients")
    assert hospital.json(*check)["patients"] == 60

    officer.sees("were read as TPM")
    officer.pick("Level", "Warning")
    officer.sees(f"{name} (15)")
    assert "were read as TPM" not in officer.text
    officer.type("Search the findings", "no such words")
    officer.sees("No finding matches.")
    officer.open_tab("Preview")
    [table] = officer.wait(lambda: officer.visible(QTableView))
    assert table.rows[0] == clinical.read_text("utf-8").splitlines()[1].split(",")
    officer.open_tab("Missing values")
    officer.sees("Features with gaps: 1 of 16")
    officer.open_tab("Distributions")
    assert len(officer.visible(Plot)) == 1

    officer.open_tab("Mapping")
    officer.pick("'SD'", "Progressive disease")
    benefit = sum(line.endswith(("CR", "PR")) for line in clinical.read_text("utf-8").splitlines())
    officer.sees(f"CR or PR or SD ({benefit})")
    officer.pass_checks()
    officer.click("Very strict")
    officer.wait(lambda: officer.buttons("Join with ε = 0.5"))
    officer.close()

    officer = open_window(hospital.home)
    officer.unlock()
    officer.sees("60 patients; checked")
    officer.click("Continue: trial")
    officer.sees(f"CR or PR or SD ({benefit})")
    officer.click("Continue")
    officer.wait(lambda: officer.buttons("Join with ε = 0.5"))


def test_cancel_stops_a_long_read(officer, hospital):
    [expression] = hospital.data.glob("*expression*")
    for number in range(2000):
        shutil.copy(expression, hospital.data / f"copy{number}.tsv")
    officer.click("Review")
    officer.give_files(hospital.data)
    officer.sees("Reading copy")
    officer.click("Cancel")
    officer.sees("The files have not been checked.")
    assert not officer.buttons("Continue") and officer.buttons("Check again")
