"""Seeded faults at random points. COHORTIUM_FAULTS=200 gives the long run."""

import multiprocessing
import os
import random
import signal
import sys
import time
from collections import Counter
from contextlib import closing
from threading import Event

import pytest

from siteapp.federation.records import Settings
from siteapp.federation.site import Site
from siteapp.privacy.gaussian_dp import epsilon_for, mu_squared_for
from tests.relay import Relay
from tests.support import PASSPHRASE, PATIENCE, wait_until

FAULTS = int(os.environ.get("COHORTIUM_FAULTS", 10))
ROUNDS = 120
EPSILON = 0.5
LINUX = sys.platform == "linux"


def take_part(home, account_id):
    from siteapp.federation.attendance import attend

    with closing(Site(home, PASSPHRASE)) as site:
        attend(site, account_id, lambda progress: None, lambda question: True, Event())


class Chaos:
    def __init__(self, federation, hospitals, relay):
        self.federation, self.hospitals, self.relay = federation, hospitals, relay
        self.chance = random.Random(2027)
        # Restarting from a process that has torch loaded saves seconds a fault.
        self.context = multiprocessing.get_context("forkserver" if LINUX else "spawn")
        self.context.set_forkserver_preload(["siteapp.federation.attendance"])
        self.kinds = [self.kill_site, self.kill_coordinator, self.cut]
        if LINUX:
            self.kinds += [self.sleep, self.fill_disk]
        self.made, self.processes = Counter(), {}

    def run_study(self, name):
        self.name = name
        self.federation.open_study(name, rounds=ROUNDS)
        self.accounts = {each: each.approve(name, EPSILON) for each in self.hospitals}
        for hospital in self.hospitals:
            self.start(hospital)
        reached = -1
        while self.made.total() < FAULTS and reached < ROUNDS - 20:
            # Each fault strikes a study that has recovered from the last.
            wait_until(lambda before=reached: self.round() > before)
            time.sleep(self.chance.uniform(0, 0.02))
            fault = self.kinds[self.made.total() % len(self.kinds)]
            fault()
            self.made[fault.__name__] += 1
            reached = self.round()
        for process in self.processes.values():
            process.join(PATIENCE)
            assert process.exitcode == 0

    def round(self):
        assert all(process.exitcode in (None, 0) for process in self.processes.values())
        study = self.federation.study(self.name)
        return {"open": -1, "finished": 2 * ROUNDS + self.made.total()}.get(
            study["status"], study["round"]
        )

    def start(self, hospital):
        arguments = (hospital.home, self.accounts[hospital].id)
        self.processes[hospital] = self.context.Process(target=take_part, args=arguments)
        self.processes[hospital].start()

    def kill_site(self):
        hospital = self.chance.choice(self.hospitals)
        self.processes[hospital].kill()
        self.processes[hospital].join()
        self.start(hospital)

    def kill_coordinator(self):
        self.federation.kill()
        self.federation.serve()

    def cut(self):
        self.relay.cut_after(self.chance.randrange(1500))
        wait_until(lambda: self.relay.has_cut or self.round() > ROUNDS)

    def victim(self):
        living = [process for process in self.processes.values() if process.is_alive()]
        return self.chance.choice([self.federation.process, *living]).pid

    def sleep(self):
        os.kill(pid := self.victim(), signal.SIGSTOP)
        time.sleep(0.3)
        os.kill(pid, signal.SIGCONT)

    def fill_disk(self):
        import resource

        limits = resource.prlimit(pid := self.victim(), resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        time.sleep(0.4)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


@pytest.mark.timeout(300 + 10 * FAULTS)
def test_every_study_finishes_and_every_ledger_matches_what_was_sent(federation):
    hospitals = [federation.enrol(name) for name in ("North", "South", "West")]
    with Relay(federation.port) as relay:
        for hospital in hospitals:
            hospital.site.change_settings(Settings(proxy=relay.url))
        chaos, studies = Chaos(federation, hospitals, relay), 0
        try:
            while chaos.made.total() < FAULTS:
                studies += 1
                chaos.run_study(f"study {studies}")
        finally:
            for process in chaos.processes.values():
                process.kill()
    print(f"{dict(chaos.made)} over {studies} studies")

    finished = [(s["status"], s["rounds_trained"]) for s in federation.json("status")["studies"]]
    assert finished == [("finished", ROUNDS)] * studies
    log = federation.json("audit")["entries"]
    received = [entry["details"] for entry in log if entry["event"] == "release received"]

    def identity(details):
        return details["release"], details["study"], details["round"], details["sha256"]

    for hospital in hospitals:
        entries, _ = hospital.site.ledger.audit_log()
        charged = [identity(entry.details) for entry in entries if entry.event == "release"]
        assert [each[0] for each in charged] == list(range(1, studies * (ROUNDS + 2) + 1))
        assert {identity(each) for each in received if each["site"] == hospital.name} == {*charged}
        spent = hospital.site.ledger.summary().epsilon_spent
        assert spent == pytest.approx(epsilon_for(studies * mu_squared_for(EPSILON)))
