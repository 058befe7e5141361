"""Many sites on one coordinator: the study's time, and the coordinator's processor time and memory.

python -m benchmarks.scale [--sites 10 100]

Each site has its own keys, ledger, cohort and TLS connection. They are threads of this process.
"""

import argparse
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.memory import peak_memory
from tests.support import Federation, wait_until


def run(folder, sites):
    with Federation(folder) as federation:
        federation.serve()
        hospitals = [federation.enrol(f"Site {number}") for number in range(sites)]
        # One place stays empty, so that the clock can start with every site connected.
        federation.open_study(sites=sites + 1)
        running = [hospital.attend(hospital.approve()) for hospital in hospitals]
        wait_until(lambda: len(federation.study()["sites"]) == sites)
        coordinator = psutil.Process(federation.process.pid)
        with peak_memory(coordinator.pid) as memory:
            started, worked = time.monotonic(), sum(coordinator.cpu_times()[:2])
            federation.run("study", "start", "trial")
            while (study := federation.study())["status"] != "finished":
                time.sleep(0.1)
            seconds = time.monotonic() - started
            for each in running:
                each.result()
        worked = sum(coordinator.cpu_times()[:2]) - worked
        print(f"{sites} sites, {study['rounds_trained']} rounds trained: {seconds:.1f} s")
        print(f"Coordinator: {worked:.2f} s of processor time, {memory.peak >> 20} MiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, nargs="+", default=[10, 100])
    for count in parser.parse_args().sites:
        with tempfile.TemporaryDirectory() as scratch:
            run(Path(scratch), count)
