"""A rehearsal grid on a real Dask scheduler and workers, over TLS on loopback."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support import PATIENCE, Hospital, free_port, icb_study, is_listening, wait_until

distributed = pytest.importorskip("distributed")


def test_a_grid_gives_the_same_results_on_a_cluster_that_loses_a_worker(tmp_path):
    security, port = distributed.Security.temporary(), free_port()
    (ca := tmp_path / "ca.pem").write_text(security.tls_ca_file)
    (key := tmp_path / "key.pem").write_text(security.tls_client_key)
    (study := tmp_path / "study.toml").write_text(icb_study().text, "utf-8")
    address, tls = (
        f"tls://127.0.0.1:{port}",
        ["--tls-ca-file", ca, "--tls-cert", ca, "--tls-key", key],
    )
    grid = ["rehearse", study, "--synthetic", 80, "--synthetic", 60, "--repeats", 20]
    grid += ["--epsilon", 1, "--epsilon", 4]

    with ExitStack() as stack:

        def start(role, *arguments):
            quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [
                sys.executable,
                "-m",
                f"distributed.cli.dask_{role}",
                *quiet,
                *arguments,
                *tls,
            ]
            process = stack.enter_context(subprocess.Popen([*map(str, command)], cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", port, "--protocol", "tls")
        wait_until(lambda: is_listening(port))
        workers = {
            name: start("worker", address, "--no-nanny", "--nthreads", 1, "--name", name)
            for name in ("first", "second")
        }
        watcher = stack.enter_context(distributed.Client(address, security=security))
        watcher.wait_for_workers(2, PATIENCE)
        hospital = Hospital("Lead", tmp_path / "lead", stack)
        assert "go together" in hospital.run(*grid, "--scheduler", address, status=1).stderr

        run = hospital.spawn(
            *grid, "--json", "--scheduler", address, "--scheduler-tls", ca, ca, key
        )
        known = watcher.scheduler_info()["workers"]
        busy = wait_until(lambda: [each for each, tasks in watcher.processing().items() if tasks])
        workers[known[busy[0]]["name"]].kill()
        on_cluster = hospital.outcome(run)
        assert len(watcher.nthreads()) == 1
        assert on_cluster == hospital.json(*grid, "--workers", 1)
