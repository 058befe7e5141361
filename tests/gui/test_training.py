import psutil
import pytest
from msgspec.structs import replace

from tests.gui.habits import faults_of
from tests.support import wait_until


def begin(officer, hospital):
    officer.click("Review")
    officer.click("Continue")
    worker = psutil.Process(officer.session.worker.pid)
    officer.wait(lambda: "torch_cpu" in str(worker.memory_maps()), "torch, ahead of its use")
    officer.click("Back")
    officer.join(hospital.data)
    officer.sees("4 of 10")


def releases(hospital):
    entries, _ = hospital.site.ledger.audit_log()
    return [entry.details for entry in entries if entry.event == "release"]


def test_a_study_outlasts_a_lost_connection_and_two_crashes(officer, hospital, federation, partner):
    go_on = partner()
    begin(officer, hospital)
    officer.sees("Waiting for Theirs.")
    run = officer.session.runs.of(officer.session.studies[0].id)
    device = "CPU, since the model does not fit in the memory of NVIDIA RTX 2000 Ada Generation"
    run.progress = replace(run.progress, device=device)
    officer.page.refresh()
    assert f"Training runs on the {device}." in officer.text and faults_of(officer) == []

    federation.kill()
    officer.sees("Trying again.")
    officer.click("Test the connection")
    officer.sees("Nothing answers at 127.0.0.1")
    officer.click("Close")
    federation.serve()
    officer.sees("Secure")

    officer.kill_worker()
    officer.sees("was started again")
    officer.sees("Secure")
    officer.kill_worker()
    officer.sees("has stopped again")
    assert officer.session.worker.pid is None
    officer.click("Restart the worker")
    go_on.set()
    officer.sees("The study has finished.")

    sent = releases(hospital)
    assert [each["round"] for each in sent] == list(range(12))
    assert hospital.site.ledger.summary().epsilon_spent == pytest.approx(1, abs=1e-3)
    officer.open_tab("What was sent")
    listed = officer.wait(lambda: officer.page.sent.rows)
    assert [row[-1] for row in reversed(listed)] == [each["sha256"] for each in sent]
    assert "ended with code" in (hospital.home / "window.log").read_text("utf-8")


def test_closing_asks_and_reopening_resumes_all_but_a_paused_study(
    officer, hospital, federation, partner, open_window
):
    federation.open_study("second", sites=2)
    second = hospital.approve("second")
    partner()
    officer.click("Review: trial")
    officer.join(hospital.data)
    officer.sees("4 of 10")
    officer.click("Home")
    officer.click("Open: second")
    officer.click("Resume")
    officer.sees("1 of 2 sites have joined")
    assert len(officer.session.runs.live) == 2
    officer.click("Pause")
    officer.sees("Paused here")

    officer.window.close()
    officer.sees("A study is running")
    officer.click("Cancel")
    assert officer.window.isVisible()
    officer.window.close()
    officer.click("Close Cohortium")
    assert not officer.window.isVisible()

    officer = open_window(hospital.home)
    officer.unlock()
    assert officer.session.runs.live and second.id not in officer.session.runs.live
    officer.click("Open: trial")
    officer.sees("Waiting for Theirs.")
    assert list(officer.page.epsilon_line.getData()[0]) == [0, 1, 2, 3, 4]

    officer.click("Withdraw")
    officer.click("Withdraw")
    officer.sees("Withdrawn")
    [trial] = [line for line in hospital.site.ledger.summary().studies if line.name == "trial"]
    assert trial.state == "withdrawn" and 0 < trial.epsilon_committed < 0.9
    assert len(releases(hospital)) == 5


def test_shared_noise_sends_nothing_until_the_roster_is_confirmed(federation, open_window):
    federation.open_study(sites=3)
    seen = []
    for name in ("North", "South"):
        other = federation.enrol(name)
        other.attend(other.approve(shared_noise=True), confirm=lambda q: not seen.append(q))
    hospital = federation.enrol("Ours")
    officer = open_window(hospital.home)
    officer.unlock()
    officer.click("Review")
    officer.give_files(hospital.data)
    officer.pass_checks()
    officer.click("More options")
    officer.sees("at most 1 of them collude")
    officer.click("Share the noise")
    officer.click("These are the site's permanent")
    officer.sees("60 patients, permanent ids, shared")
    officer.click("Join with ε = 1")

    officer.sees("Confirm the other sites")
    officer.sees(wait_until(lambda: seen)[0].fingerprint)
    officer.click("It differs")
    officer.sees("Paused here")
    assert releases(hospital) == []
    officer.click("Resume")
    officer.click("They all see the same")
    officer.sees("The study has finished.")

    [line] = hospital.site.ledger.summary().studies
    assert line.permanent_ids and line.epsilon_shared == pytest.approx(1, abs=1e-3)
    assert line.epsilon_spent > 1.3
    officer.sees(f"the ledger counts {line.epsilon_spent:.2f}")
