"""Proxies, and the doctor that explains what is in the way."""

import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest

from coordinator import authority
from coordinator.contract import tls
from siteapp.federation import doctor
from siteapp.federation.connection import Route
from tests.relay import Relay
from tests.support import free_port, is_listening, wait_until

STEPS = ["name lookup", "connection", "proxy", "TLS", "version", "identity", "clock"]


def failure(hospital, *arguments):
    [steps] = hospital.json("doctor", *arguments, status=1)["coordinators"].values()
    assert [each["ok"] for each in steps] == [True] * (len(steps) - 1) + [False]
    return steps[-1]["step"], steps[-1]["text"]


@pytest.fixture
def tinyproxy(federation, tmp_path):
    if not shutil.which("tinyproxy"):
        pytest.skip("tinyproxy is not installed")
    port, settings, log = free_port(), tmp_path / "tinyproxy.conf", tmp_path / "tinyproxy.log"
    settings.write_text(
        f"Port {port}\nListen 127.0.0.1\nAllow 127.0.0.1\nConnectPort {federation.port}\n"
        f'BasicAuth steward open-sesame\nLogFile "{log}"\nLogLevel Connect\nTimeout 600\n'
    )
    with subprocess.Popen(["tinyproxy", "-d", "-c", settings]) as process:
        try:
            wait_until(lambda: is_listening(port))
            yield SimpleNamespace(address=f"127.0.0.1:{port}", log=log)
        finally:
            process.kill()


def test_a_study_completes_through_a_real_proxy_with_a_password(federation, tinyproxy, tmp_path):
    hospital = federation.invite("North")
    hospital.run("settings", "--proxy", f"http://steward:guess@{tinyproxy.address}")
    step, text = failure(hospital, hospital.invitation)
    assert (step, "password" in text) == ("proxy", True)
    assert "password" in hospital.run("enroll", hospital.invitation, status=1).stderr

    (tmp_path / "password").write_text("open-sesame\n")
    proxy = ["--proxy", f"http://steward@{tinyproxy.address}"]
    shown = hospital.run("settings", *proxy, "--proxy-password-file", tmp_path / "password").output
    assert "sesame" not in shown
    hospital.run("enroll", hospital.invitation)
    federation.open_study(sites=1)
    terms = ["--data", hospital.write_cohort(), "--epsilon", 1, "--yes"]
    assert hospital.json("join", "trial", *terms)["rounds"] == 10
    assert tinyproxy.log.read_text().count(f"CONNECT 127.0.0.1:{federation.port}") >= 5
    [steps] = hospital.json("doctor")["coordinators"].values()
    assert [(each["step"], each["ok"]) for each in steps] == [(step, True) for step in STEPS]


def test_the_systems_proxy_is_followed_except_to_loopback(monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:3128")
    assert Route("coordinator.example", 443, "").proxy == "http://127.0.0.1:3128"
    assert Route("coordinator.example", 443, "direct").proxy is None
    assert [Route(host, 443, "").proxy for host in ("localhost", "127.0.0.1", "::1")] == [None] * 3


def test_a_proxy_that_intercepts_tls_is_named(federation, monkeypatch):
    hospital = federation.enrol("North")
    usual_name = authority._name
    monkeypatch.setattr(authority, "_name", lambda _: usual_name("Hospital TLS inspection"))
    inspector = authority.Authority.create()
    context = tls.pinned_context(inspector.certificate, server=True)
    inspector.present_server(context, "127.0.0.1")
    with Relay(federation.port, intercept_with=context) as relay:
        hospital.run("settings", "--proxy", relay.url)
        step, text = failure(hospital)
        assert step == "TLS"
        assert "intercepting TLS" in text
        assert "Hospital TLS inspection" in text
        assert "intercepting TLS" in hospital.run("studies", status=1).stderr


def test_doctor_finds_a_wrong_clock_a_revocation_and_a_closed_port(federation, monkeypatch):
    hospital = federation.enrol("North")
    monkeypatch.setattr(doctor, "time", SimpleNamespace(time=lambda: time.time() + 3600))
    step, text = failure(hospital)
    assert (step, "60 minutes" in text) == ("clock", True)
    federation.run("revoke", "North")
    assert failure(hospital)[0] == "identity"
    federation.kill()
    step, text = failure(hospital)
    assert (step, f"port {federation.port}" in text) == ("connection", True)


def test_doctor_finds_a_name_that_cannot_be_looked_up(federation, monkeypatch):
    hospital = federation.enrol("North")

    def no_such_name(*_, **__):
        raise doctor.socket.gaierror

    monkeypatch.setattr(doctor.socket, "getaddrinfo", no_such_name)
    assert failure(hospital)[0] == "name lookup"


@pytest.mark.parametrize("proxy", ["proxy:3128", "socks5://proxy:1080", "http://proxy:port"])
def test_a_proxy_that_cannot_work_is_refused_when_set(federation, proxy):
    assert (
        "HTTP proxy"
        in federation.invite("North").run("settings", "--proxy", proxy, status=1).stderr
    )
