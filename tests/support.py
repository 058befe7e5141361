"""A real coordinator process on loopback, and sites to go with it."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import Event

from click.testing import CliRunner

from coordinator.cli import main as coordinator_main
from coordinator.contract.invitation import read_invitation
from coordinator.contract.study import parse_study, read_study
from coordinator.contract.templates import StudyRequest, new_study
from siteapp.cli.main import main as site_main
from siteapp.federation.records import Budget
from siteapp.federation.site import Site

PASSPHRASE = "a passphrase for tests"
PATIENCE = 180


def wait_until(condition, seconds=PATIENCE):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def edited(text, **settings):
    """A study's text with some settings changed, as a lead would edit it."""
    for key, value in settings.items():
        text, found = re.subn(rf"(?m)^{key} = .*$", f"{key} = {json.dumps(value)}", text, count=1)
        assert found, key
    return text


def icb_study(name="trial", sites=3, recipe="default", **settings):
    request = StudyRequest(template="icb-response", name=name, sites=sites, recipe=recipe)
    return parse_study(edited(new_study(request).text, **settings))


class _Program:
    """One side's command line, run in this process or as a process of its own."""

    def __init__(self, main, module, folder, environment, cleanup):
        self.folder = folder
        self.home = folder / "home"
        self.environment = {"COHORTIUM_HOME": str(self.home), **environment}
        self._main, self._module, self._cleanup = main, module, cleanup
        folder.mkdir(parents=True, exist_ok=True)

    def run(self, *arguments, status=0, input=None):
        result = CliRunner().invoke(
            self._main,
            [str(each) for each in arguments],
            env=self.environment,
            input=input,
            catch_exceptions=False,
        )
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    def spawn(self, *arguments):
        """Standard output is piped; standard error goes to `log`."""
        with (self.folder / "log.txt").open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", self._module, *map(str, arguments)],
                env={**os.environ, "OMP_NUM_THREADS": "1", **self.environment},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

    @property
    def log(self):
        return (self.folder / "log.txt").read_text("utf-8")


class Hospital(_Program):
    def __init__(self, name, folder, cleanup):
        passphrase_file = folder / "passphrase.txt"
        environment = {"COHORTIUM_PASSPHRASE_FILE": str(passphrase_file)}
        super().__init__(site_main, "siteapp.cli", folder, environment, cleanup)
        passphrase_file.write_text(PASSPHRASE + "\n")
        self.name = name
        self.invitation = folder / "invitation.cohortium"
        self.data = folder / "data"
        self._site = None

    @property
    def site(self):
        """The engine, in this process."""
        if self._site is None:
            self._site = self._cleanup.enter_context(closing(Site(self.home, PASSPHRASE)))
        return self._site

    def close(self):
        if self._site is not None:
            self._site.close()
            self._site = None

    def write_cohort(self, patients=60, seed=0):
        from siteapp.federation.synthetic import write_icb_cohort

        write_icb_cohort(self.data, icb_study().study.features["expression"].names, patients, seed)
        return self.data

    def spawn_join(self, study, epsilon=1, *options, data=None):
        terms = ["--data", data or self.data, "--epsilon", epsilon, *options]
        return self.spawn("join", study, *terms, "--yes", "--json")

    def outcome(self, process):
        """What a spawned `join` printed, once it has succeeded."""
        output, _ = process.communicate(timeout=PATIENCE)
        assert process.returncode == 0, self.log
        return json.loads(output)

    def approve(self, study="trial", epsilon=1.0, **terms):
        from siteapp.intake.load import load_cohort

        offers = self.site.offers(self.site.federations()[0])
        [offer] = [each for each in offers if each.study_file.study.name == study]
        cohort, report = load_cohort(offer.study_file.study, [self.data])
        assert cohort is not None, report.findings
        return self.site.join(offer, cohort, Budget(epsilon=epsilon, **terms))

    def attend(self, account, report=lambda progress: None, confirm=lambda question: True):
        """Take part on a thread. Returns a future, whose `stop` is the officer's button."""
        from siteapp.federation.attendance import attend

        pool, stop = self._cleanup.enter_context(ThreadPoolExecutor(1)), Event()
        self._cleanup.callback(stop.set)
        future = pool.submit(attend, self.site, account.id, report, confirm, stop)
        future.stop = stop.set
        return future


class Federation(_Program):
    """Use as a context manager, which ends every process and thread."""

    def __init__(self, folder):
        super().__init__(coordinator_main, "coordinator", folder / "lead", {}, ExitStack())
        self.port = free_port()
        self.process = None
        self._root = folder
        self._hospitals = 0
        self.run("init", "--host", "127.0.0.1", "--port", self.port)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def serve(self, *options):
        self.process = self.spawn("serve", *options)
        wait_until(lambda: is_listening(self.port) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def invite(self, name, *options):
        """A hospital with an invitation, and no site yet."""
        self._hospitals += 1
        hospital = Hospital(name, self._root / f"hospital {self._hospitals}", self._cleanup)
        self.run("invite", name, "--out", hospital.invitation, *options)
        return hospital

    def enrol(self, name, patients=60):
        """An enrolled hospital, with a synthetic cohort in `data`."""
        hospital = self.invite(name)
        hospital.site.enrol(read_invitation(hospital.invitation))
        hospital.write_cohort(patients, seed=self._hospitals)
        return hospital

    def open_study(self, name="trial", *options, template="icb-response", sites=3, **settings):
        """`options` go to `study new`, and `settings` are edited into its file."""
        path = self.folder / f"{name}.toml"
        self.run(
            "study", "new", template, "--name", name, "--sites", sites, "--out", path, *options
        )
        path.write_text(edited(path.read_text("utf-8"), **settings), "utf-8")
        self.run("study", "open", path)
        return read_study(path)

    def study(self, name="trial"):
        return next(each for each in self.json("status")["studies"] if each["name"] == name)
