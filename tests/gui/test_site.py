import sys
import zipfile
from datetime import UTC, datetime, timedelta

import pytest
import torch
from msgspec.structs import replace
from PySide6.QtWidgets import QApplication

from siteapp.gui.worker import tasks
from tests.gui.habits import faults_of
from tests.stand_in_driver import build_driver
from tests.support import Federation, free_port


def test_a_first_start_makes_nothing_and_bad_invitations_are_explained(
    federation, open_window, tmp_path
):
    hospital = federation.invite("Ours")
    officer = open_window(hospital.home)
    officer.wait(lambda: officer.buttons("Try the demo"))
    assert not officer.buttons("Settings")
    damaged = tmp_path / "damaged.cohortium"
    damaged.write_text("{")
    officer.drop(damaged)
    officer.sees("damaged.cohortium is not a Cohortium invitation")
    assert not officer.buttons("Join") and not hospital.home.exists()

    used = federation.enrol("Theirs").invitation
    officer.drop(used)
    officer.click("Join the federation")
    officer.give_passphrase("short", new=True)
    officer.sees("at least 8 characters")
    officer.type("Passphrase", "long enough, this time")
    officer.click("Continue")
    officer.sees("differ")
    officer.give_passphrase(new=True)
    officer.sees("already been used")

    officer.drop(hospital.invitation)
    officer.click("Join the federation")
    officer.sees("No study is open to this site yet")
    with Federation(tmp_path / "second") as second:
        second.serve()
        second.open_study("elsewhere")
        officer.drop(second.invite("Ours").invitation)
        officer.click("Join the federation")
        officer.sees("What leaves this site")
    officer.click("Home")
    officer.click("Look for studies")
    officer.sees("Offline")
    assert "Online" in officer.text and len(hospital.site.federations()) == 2


def test_a_locked_site_opens_only_with_its_passphrase_and_warns_of_expiry(hospital, open_window):
    [membership] = hospital.site.memberships.all()
    soon = replace(membership.federation, certificate_expires=datetime.now(UTC) + timedelta(days=9))
    hospital.site.store.put(f"federation/{soon.id}", replace(membership, federation=soon))
    officer = open_window(hospital.home)
    officer.give_passphrase("not the one")
    officer.wait(lambda: "not the right" in officer.text and officer.front is not officer.window)
    officer.click("Cancel")
    assert not officer.buttons("Open an invitation")
    officer.click("Open the site")
    officer.unlock()
    officer.sees(f"expires on {soon.certificate_expires:%Y-%m-%d}")


def test_settings_reach_the_engine_and_the_bundle_holds_no_secret(officer, hospital, tmp_path):
    officer.click("Settings")
    officer.pick("Proxy", "The one below")
    officer.click("Save the proxy")
    officer.sees("Give an HTTP proxy")
    port = free_port()
    officer.type("Address", f"127.0.0.1:{port}")
    officer.type("User name", "ward\\anna")
    officer.type("Password", "p@ss:word")
    officer.click("Save the proxy")
    officer.sees("Saved.")
    officer.click("Train on the graphics card")
    officer.wait(lambda: not hospital.site.settings().allow_gpu)
    assert hospital.site.settings().proxy == f"http://ward%5Canna:p%40ss%3Aword@127.0.0.1:{port}"

    for theme, dark in (("Dark", True), ("Light", False)):
        officer.pick("Theme", theme)
        assert (QApplication.palette().window().color().lightness() < 128) == dark

    # A fault whose own text would name a patient.
    officer.session.worker.call(tasks.site.withdraw, "PATIENT-0042")
    officer.sees("a fault of its own (KeyError)")
    with zipfile.ZipFile(officer.save("Save a bundle", tmp_path / "support.zip")) as bundle:
        contents = "".join(bundle.read(name).decode() for name in bundle.namelist())
    assert "KeyError" in contents and f"127.0.0.1:{port}" in contents
    assert not any(secret in contents + officer.text for secret in ("0042", "p%40ss", "anna"))

    officer.click("Home")
    officer.click("Test the connection")
    officer.sees(f"Nothing answers at 127.0.0.1, port {port}")


@pytest.mark.skipif(torch.version.cuda is not None, reason="it needs torch for the CPU")
def test_an_unused_card_is_named_in_settings_the_bundle_and_the_doctor(
    hospital, open_window, tmp_path, monkeypatch
):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(build_driver(tmp_path).parent), prepend=":")
    advice = "To use the NVIDIA T400, run the installer"
    officer = open_window(hospital.home)
    officer.unlock()
    assert "NVIDIA" not in officer.text
    officer.click("Settings")
    officer.sees(advice)
    assert faults_of(officer) == []
    with zipfile.ZipFile(officer.save("Save a bundle", tmp_path / "support.zip")) as bundle:
        assert advice in bundle.read("about.json").decode()
    doctor = hospital.outcome(hospital.spawn("doctor", "--json"))
    assert doctor["ok"] and advice in doctor["device"]["text"]
    officer.click("Train on the graphics card")
    officer.wait(lambda: "NVIDIA" not in officer.text)
    assert "on the CPU, as the settings ask" in hospital.run("settings").stdout


@pytest.mark.skipif(sys.platform != "linux", reason="it would change the user's own registry")
def test_starting_at_login_is_opt_in_and_names_this_site(officer, hospital, tmp_path):
    entry = tmp_path / "config" / "autostart" / "cohortium.desktop"
    officer.click("Settings")
    assert not entry.exists()
    officer.click("Start Cohortium when I log in")
    assert f'"siteapp.gui" "{hospital.home}"' in entry.read_text("utf-8")
    officer.click("Start Cohortium when I log in")
    assert not entry.exists()
