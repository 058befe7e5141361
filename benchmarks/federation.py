"""Time rounds and whole studies through the real coordinator, beside Flower and Opacus.

python -m benchmarks.federation small|large|study --peer PYTHON [--sites 4] [--data ICB_FOLDER]

PYTHON has flwr, torch and opacus. Every party is a process of its own, on loopback, with TLS.
"""

import argparse
import json
import multiprocessing
import os
import ssl
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

import numpy as np
from cryptography.hazmat.primitives import serialization

from benchmarks.full_size import full_size_study
from benchmarks.memory import peak_memory
from coordinator.authority import Authority
from coordinator.contract import tls
from coordinator.contract.layout import Layout
from coordinator.contract.study import parse_study
from siteapp.federation.generated import synthetic_cohort
from siteapp.federation.records import Budget
from siteapp.federation.site import Site
from siteapp.intake.load import load_cohort
from tests.support import (
    PASSPHRASE,
    Federation,
    edited,
    free_port,
    icb_study,
    is_listening,
    wait_until,
)

TRAINING_COHORTS = ("hugo2016", "riaz2017", "liu2019", "imvigor210")
os.environ["OMP_NUM_THREADS"] = "1"


class IdleTrainer:
    """No training, and so no noise. Masks, the ledger and the transport are the product's."""

    def __init__(self, layout):
        self.census_size = layout.census.size

    def count(self, mechanism):
        return 100.0

    def contribute(self, phase, model, mechanism, patients):
        mechanism.uses_left = 0
        return model.weights if phase == "train" else np.zeros(self.census_size, np.float32)

    def local_losses(self, model):
        return None, None


def take_part(home, account_id, train):
    """When each round arrived, and then the model."""
    from siteapp.federation.attendance import attend
    from siteapp.federation.participant import Participant

    times, answer = [], Participant.answer
    Participant.answer = lambda *arguments: (times.append(time.time()), answer(*arguments))[1]
    # Judging the model afterwards is work that the peer doesn't do.
    Participant.finish = lambda *_: times.append(time.time())
    if not train:
        Participant._trainer = lambda participant, _: IdleTrainer(participant.layout)
    with closing(Site(home, PASSPHRASE)) as site:
        attend(site, account_id, lambda progress: None, lambda question: True, Event())
    return times


def run_cohortium(folder, study_file, cohorts, *, train):
    """Each site's times, and the coordinator's peak memory."""
    with Federation(folder) as federation:
        (folder / "study.toml").write_text(study_file.text, "utf-8")
        federation.run("study", "open", folder / "study.toml")
        federation.serve()
        homes, accounts = [], []
        for number, cohort in enumerate(cohorts):
            hospital = federation.enrol(f"Site {number}")
            [offer] = hospital.site.offers(hospital.site.federations()[0])
            accounts.append(hospital.site.join(offer, cohort, Budget(epsilon=1)).id)
            homes.append(hospital.home)
        pool = ProcessPoolExecutor(len(homes), multiprocessing.get_context("spawn"))
        with pool, peak_memory(federation.process.pid) as memory:
            times = list(pool.map(take_part, homes, accounts, [train] * len(homes)))
    return times, memory.peak


def run_flower(folder, python, **job):
    """The server's times and each client's, and the server's peak memory."""
    authority, key = Authority.create(), tls.new_key()
    (folder / "ca").write_text(ssl.DER_cert_to_PEM_cert(authority.certificate))
    certificate = authority.server_certificate("127.0.0.1", key)
    (folder / "certificate").write_text(ssl.DER_cert_to_PEM_cert(certificate))
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (folder / "key").write_bytes(
        tls.load_key(key).private_bytes(*form, serialization.NoEncryption())
    )
    (folder / "job.json").write_text(json.dumps(job | {"port": (port := free_port())}))

    def start(*arguments):
        command = [python, Path(__file__).with_name("flower_peer.py"), *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    parties = [start("server", folder)]
    try:
        with peak_memory(parties[0].pid) as memory:
            wait_until(lambda: is_listening(port))
            parties += [start("client", folder, number) for number in range(job["sites"])]
            times = [json.loads(party.communicate()[0]) for party in parties]
    finally:
        for party in parties:
            party.kill()
    return times, memory.peak


def round_seconds(times):
    """The median round, leaving out the first two."""
    return statistics.median(np.diff(times[2:]))


def compare_rounds(folder, arguments):
    is_large, sites = arguments.work == "large", arguments.sites
    rounds, usual = (7, full_size_study(sites)) if is_large else (300, icb_study(sites=sites))
    study_file = parse_study(edited(usual.text, rounds=rounds, validation_share=0))
    layout, cohort = Layout(study_file.study), synthetic_cohort(study_file.study, 20, 0)
    ours, our_memory = run_cohortium(folder, study_file, [cohort] * sites, train=False)
    ours = round_seconds(ours[0][:-1])
    print(f"{layout.weight_count:,} parameters, {sites} sites")
    print(f"Cohortium: {ours * 1e3:.1f} ms a round; coordinator {our_memory >> 20} MiB")
    if not arguments.peer:
        return
    shapes = [parameter.shape for parameter in layout.parameters]
    theirs, their_memory = run_flower(
        folder, arguments.peer, sites=arguments.sites, rounds=rounds, shapes=shapes, train=False
    )
    theirs = round_seconds(theirs[1])
    print(f"Flower: {theirs * 1e3:.1f} ms, {theirs / ours:.2f}×; server {their_memory >> 20} MiB")


def compare_studies(folder, arguments):
    study, seconds = icb_study().study, {}
    cohorts = [load_cohort(study, [arguments.data / name])[0] for name in TRAINING_COHORTS]
    for recipe in ("published", "default"):
        study_file = icb_study(sites=4, recipe=recipe)
        times, _ = run_cohortium(folder / recipe, study_file, cohorts, train=True)
        seconds[recipe] = max(each[-1] for each in times) - min(each[0] for each in times)
    for number, cohort in enumerate(cohorts):
        # Four fifths, since Cohortium holds out the rest.
        kept = np.arange(len(cohort)) % 5 > 0
        x = np.log2(cohort.features["expression"][kept] + 1).astype(np.float32)
        x = (x - x.mean(axis=0)) / x.std(axis=0)
        np.savez(folder / f"cohort {number}", x=x, y=cohort.label[kept].astype(np.float32))
    (server, *clients), _ = run_flower(
        folder, arguments.peer, sites=4, rounds=15, shapes=[(1, 16), (1,)], train=True
    )
    theirs = server[-1] - min(each[0] for each in clients)
    print(f"Flower and Opacus, published recipe: {theirs:.2f} s")
    for recipe, ours in seconds.items():
        print(f"Cohortium, {recipe} recipe: {ours:.3f} s; {theirs / ours:.1f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["small", "large", "study"])
    parser.add_argument("--peer", help="Rounds can be timed without it.")
    parser.add_argument("--sites", type=int, default=4)
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (compare_studies if arguments.work == "study" else compare_rounds)(Path(scratch), arguments)
