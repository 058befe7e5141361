"""Time the window's start, and its longest stall while a table loads and while MOSAHit trains.

python -m benchmarks.window [start] [table] [training]
"""

import gzip
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from benchmarks.full_size import full_size_study
from siteapp.gui.text import RESOURCES
from tests.gui.officer import Officer
from tests.support import Federation, edited

STARTS = 7
ROUNDS = 4
# The real command, made to print the time when its window has been drawn, and then to quit.
TIMED_START = """
import time
from PySide6.QtCore import QCoreApplication, QTimer
from siteapp import launch
from siteapp.gui.window import MainWindow

def drawn():
    print(time.time(), flush=True)
    QCoreApplication.exit(0)

MainWindow.paintEvent = lambda *_: QTimer.singleShot(0, drawn)
launch.main([])
"""


def time_start(folder: Path) -> None:
    seconds = []
    for _ in range(STARTS):
        began = time.time()
        environment = {**os.environ, "COHORTIUM_HOME": str(folder / "home")}
        output = subprocess.check_output([sys.executable, "-c", TIMED_START], env=environment)
        seconds.append(float(output.split()[0]) - began)
    print(f"Window drawn after {statistics.median(seconds):.2f} s; slowest {max(seconds):.2f} s")


@contextmanager
def watching(what: str):
    """The gaps between a 5 ms timer's ticks, and the window's processor time in each."""
    ticks = []

    def tick() -> None:
        ticks.append((time.perf_counter(), time.thread_time()))

    timer = QTimer(timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start(5)
    tick()
    yield
    tick()
    timer.stop()
    stall, busy = (max(b[at] - a[at] for a, b in pairwise(ticks)) for at in (0, 1))
    print(
        f"{what}: {ticks[-1][0] - ticks[0][0]:.1f} s; longest stall {stall * 1e3:.0f} ms; "
        f"most work in one turn {busy * 1e3:.0f} ms"
    )


def write_large_table(folder: Path) -> list[str]:
    from benchmarks.tables import GENES, write_site

    table = gzip.decompress((RESOURCES / "genes" / "hgnc_lengths.tsv.gz").read_bytes())
    genes = [line.split()[0] for line in table.decode().splitlines()[:GENES]]
    folder.mkdir()
    write_site(folder, genes, 1000, genes_as_rows=True)
    return genes


def write_full_size_cohort(folder: Path, site: int) -> None:
    from siteapp.federation.synthetic import write_cohort

    write_cohort(folder, full_size_study().study, 100, site)


def elsewhere(function, *arguments):
    """So that this process loads no more than the window does."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def watch_table(folder: Path) -> None:
    with Federation(folder) as federation:
        federation.serve()
        ours, names = federation.invite("Ours"), folder / "genes.txt"
        names.write_text("\n".join(elsewhere(write_large_table, ours.data)))
        federation.open_study(
            "table", "--features", f"expression={names}", template="tabular-binary"
        )
        with closing(Officer(QtBot(None), ours.home)) as officer:
            officer.enrol(ours.invitation)
            officer.click("Continue")
            with watching("Loading 20,000 × 1,000"):
                officer.drop(ours.data)
                officer.sees("Ready: 1,000 patients")


def watch_training(folder: Path) -> None:
    with Federation(folder) as federation:
        federation.serve()
        study = folder / "study.toml"
        study.write_text(edited(full_size_study(sites=1).text, rounds=ROUNDS), "utf-8")
        federation.run("study", "open", study)
        ours = federation.invite("Ours")
        elsewhere(write_full_size_cohort, ours.data, 0)
        with closing(Officer(QtBot(None), ours.home)) as officer:
            officer.enrol(ours.invitation)
            officer.give_files(ours.data)
            officer.pass_checks()
            with watching("Joining, and opening the training page"):
                officer.click("Join with ε")
                officer.sees("Loss on this site's patients")
                officer.qtbot.wait(300)
            with watching(f"Training full-size MOSAHit for {ROUNDS} rounds"):
                officer.sees(f"{ROUNDS} of {ROUNDS}")


def main() -> None:
    parts = {"start": time_start, "table": watch_table, "training": watch_training}
    qt_api.set_qt_api("pyside6")
    application = QApplication([])
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
    application.quit()


if __name__ == "__main__":
    main()
