import json

from PySide6.QtWidgets import QPlainTextEdit

from siteapp.privacy.gaussian_dp import best_guess


def test_with_no_budget_left_joining_waits_for_a_reasoned_cap(
    officer, hospital, federation, tmp_path
):
    federation.open_study("earlier", sites=2)
    hospital.approve("earlier", epsilon=8)
    officer.click("Review: trial")
    officer.give_files(hospital.data)
    officer.pass_checks()
    officer.sees("No patient has enough budget left")
    assert not officer.buttons("Join")

    officer.click("Open the ledger")
    officer.click("Change the cap")
    officer.type("New cap", "9")
    officer.click("Change the cap")
    officer.sees("Give a reason")
    officer.type("Reason", "<b>Agreed</b> with the board")
    officer.click("Change the cap")
    officer.sees("ε = 9")
    assert hospital.site.ledger.book().cap == 9

    officer.click("Withdraw a patient")
    [field] = officer.wait(lambda: officer.visible(QPlainTextEdit))
    first = next(hospital.data.glob("*clinical*")).read_text("utf-8").splitlines()[1].split(",")[0]
    field.setPlainText(f"{first}\nnobody")
    officer.click("Withdraw")
    officer.sees("check their spelling: nobody")

    officer.click("Home")
    officer.click("Continue: trial")
    officer.sees("too little budget left: 1 patient.")
    officer.sees(f"50% → {best_guess(1.0):.1%}")
    officer.click("Loose")
    room = hospital.site.ledger.summary().epsilon_left
    officer.click(f"Use ε = {room:g}")
    officer.click(f"Join with ε = {room:g}")
    officer.sees("Time left")
    officer.sees("59 patients")
    assert hospital.site.ledger.summary().epsilon_left < 1

    officer.click("Audit log")
    officer.sees("Verified")
    assert any("<b>Agreed</b> with the board" in row[-1] for row in officer.page.table.rows)
    exported = officer.save("Export", tmp_path / "audit.json").read_text("utf-8")
    assert json.loads(exported) == hospital.json("audit") and first not in exported


def test_an_old_backup_is_restored_found_out_and_written_off(
    officer, hospital, federation, open_window, tmp_path
):
    officer.click("Settings")
    officer.click("Back up")
    officer.give_passphrase("the backup's own", new=True)
    officer.choose(backup := tmp_path / "site.backup")
    officer.sees("Saved site.backup.")
    officer.close()
    other = federation.enrol("Theirs")
    for study in [each.attend(each.approve()) for each in (hospital, other)]:
        study.result()

    officer = open_window(tmp_path / "new workstation")
    for attempt in ("a wrong one", "the backup's own"):
        officer.click("Restore a site")
        officer.choose(backup)
        officer.give_passphrase(attempt)
        officer.sees("not the right passphrase" if "wrong" in attempt else "Choose a passphrase")
    officer.give_passphrase("for the new workstation", new=True)
    officer.sees("ledger may be out of date")
    officer.click("Open the ledger")
    officer.click("Write off")
    officer.type("Reason", "The disk failed")
    officer.click("Write off")
    officer.sees("ε must be between")
    officer.type("Missing ε", "1")
    officer.click("Write off")
    officer.wait(lambda: "out of date" not in officer.text and "ε = 7.87" in officer.text)
    assert officer.session.overview.ledger.epsilon_spent == 1
