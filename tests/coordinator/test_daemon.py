"""Running the coordinator: its limits, monitoring, audit log and backups."""

import asyncio
import http.client
import json
import socket
import sqlite3
import sys
from contextlib import ExitStack, closing

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from coordinator import limits
from coordinator.contract.channel import CHUNK_BYTES
from coordinator.contract.errors import CohortiumError, RefusedError
from coordinator.contract.layout import Layout
from coordinator.contract.messages import Join, Round, Upload
from coordinator.contract.model_file import read_model
from coordinator.contract.upload import upload_words
from coordinator.store import STATE_FILE
from tests.support import PATIENCE, Federation, free_port, wait_until


def get(port, path):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_health_metrics_and_structured_logs(tmp_path):
    with Federation(tmp_path) as federation:
        port = free_port()
        federation.serve("--monitor-port", port)
        hospital = federation.enrol("North")
        federation.open_study(sites=1)
        hospital.attend(hospital.approve()).result(PATIENCE)
        assert get(port, "/health") == (200, "ok\n")
        assert 'cohortium_study_rounds_trained{study="trial"} 10\n' in get(port, "/metrics")[1]
        assert "already serving" in federation.run("serve", status=1).stderr

        federation.process.terminate()
        if sys.platform != "win32":
            assert federation.process.wait(PATIENCE) == 0
            events = [json.loads(line)["event"] for line in federation.log.splitlines()]
            assert events[1:] == [
                *("site enrolled", "site joined", "study running", "study finished", "stopped")
            ]


def test_commands_work_without_the_daemon_and_explain_mistakes(tmp_path):
    with Federation(tmp_path) as federation:
        federation.open_study()
        for arguments, words in [
            (["init", "--host", "localhost", "--port", 1], "never made anew"),
            (["study", "open", federation.folder / "trial.toml"], "already a study"),
            (["study", "pause", "trial"], "it is open"),
            (["study", "start", "other"], "no study of that name"),
            (["export", "trial", "--out", tmp_path / "model"], "no training round"),
            (["revoke", "Nobody"], "No site called"),
            (["invite", "a/b", "--out", tmp_path / "invitation"], "letters, digits"),
        ]:
            assert words in federation.run(*arguments, status=1).stderr
        federation.run("study", "new", "nothing", "--name", "x", "--out", "x", status=2)
        federation.run("study", "cancel", "trial")
        assert federation.run("study", "list").stdout.startswith("trial: cancelled")
        assert federation.json("status")["serving"] is False
        with socket.create_server(("127.0.0.1", federation.port)):
            assert federation.spawn("serve").wait(PATIENCE) == 1
        assert "Can't listen on port" in federation.log


def test_a_backup_keeps_the_authority_the_sites_and_the_models(federation, tmp_path):
    hospital = federation.enrol("North")
    federation.open_study(sites=1)
    federation.open_study("unfinished")
    hospital.attend(hospital.approve()).result(PATIENCE)
    federation.run("export", "trial", "--out", tmp_path / "before")
    federation.run("backup", "--out", tmp_path / "backup")
    assert (
        "already a coordinator" in federation.run("restore", tmp_path / "backup", status=1).stderr
    )

    federation.kill()
    federation.home.rename(tmp_path / "lost")
    federation.run("restore", tmp_path / "before", status=1)
    assert "unfinished" in federation.run("restore", tmp_path / "backup").stdout
    federation.serve()
    federation.run("export", "trial", "--out", tmp_path / "after")
    models = [read_model(tmp_path / name).model.values for name in ("before", "after")]
    assert np.array_equal(*models)
    federation.open_study("next", sites=1)
    hospital.attend(hospital.approve("next")).result(PATIENCE)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE audit SET entry = CAST(replace(entry, 'North', 'South') AS BLOB)",
        "DELETE FROM audit WHERE number = 2",
        "DELETE FROM audit WHERE number = 3",
    ],
)
def test_a_changed_audit_log_fails_verification(tmp_path, change):
    with Federation(tmp_path) as federation:
        federation.invite("North")
        federation.open_study()
        assert "All 3 entries are verified" in federation.run("audit").stdout
        with closing(sqlite3.connect(federation.home / STATE_FILE)) as state, state:
            state.execute(change)
        assert "audit log" in federation.run("audit", status=1).stderr


def test_connections_past_the_limit_are_dropped_before_tls(federation):
    hospital = federation.enrol("North")
    with ExitStack() as stack:
        for _ in range(limits.MAX_CONNECTIONS_PER_ADDRESS + 1):
            last = stack.enter_context(socket.create_connection(("127.0.0.1", federation.port)))
        last.settimeout(limits.HANDSHAKE_SECONDS / 2)
        assert last.recv(1) == b""
    wait_until(lambda: '"ok": true' in hospital.spawn("doctor", "--json").communicate()[0].decode())


JUNK = {
    "random words": lambda size: [Upload(0, 0, 0), np.random.default_rng(0).bytes(size)],
    "not numbers": lambda size: [Upload(0, 0, 0), np.full(size // 4, np.nan, "f4").tobytes()],
    "wrong size": lambda size: [Upload(0, 0, 0), bytes(size + 4)],
    "wrong round": lambda size: [Upload(7, 0, 1), bytes(size)],
    "oversize": lambda size: [Upload(0, 0, 0), bytes(CHUNK_BYTES + 1)],
    "not a message": lambda size: ["{"],
}


def test_a_site_that_sends_junk_harms_no_other(federation):
    *good, bad = [federation.enrol(name) for name in ("North", "South", "West")]
    study = federation.open_study(secure_aggregation=False, deadline_seconds=2, min_sites=2)
    size = 4 * upload_words(Layout(study.study), 0)
    account = bad.approve()
    member = bad.site.memberships.all()[0].declare(account, X25519PrivateKey.generate())

    async def misbehave(frames):
        async with bad.site.memberships.connect(account.federation) as (link, _):
            await link.request(Join("trial", study.digest, member))
            while not isinstance(await link.receive(), Round):
                pass
            await link.payload(Layout(study.study).model_bytes)
            for frame in frames:
                is_raw = isinstance(frame, str | bytes)
                await (link._channel._connection if is_raw else link._channel).send(frame)
            while True:
                await link.receive()

    # With one good site away, the first round can't end before all the junk has been tried.
    accounts = [each.approve() for each in good]
    running = [good[0].attend(accounts[0])]
    away = good[1].attend(accounts[1])
    wait_until(lambda: len(federation.study()["sites"]) == 2)
    away.stop()
    away.exception(PATIENCE)
    for name, frames in JUNK.items():
        with pytest.raises(CohortiumError) as refusal:
            asyncio.run(misbehave(frames(size)))
        assert isinstance(refusal.value, RefusedError) or name == "oversize"
    for each in [*running, good[1].attend(accounts[1])]:
        each.result(PATIENCE)
    assert (federation.study()["rounds_trained"], federation.study()["away"]) == (10, ["West"])
