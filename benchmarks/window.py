"""Time what an officer waits for in the window, and the longest stall of its event loop.

python -m benchmarks.window [start] [table] [training] [first] [default] [published]

start      from the command to a drawn window
table      loading 20,000 genes of 1,000 patients
training   full-size MOSAHit
first      a first study, and scoring after a restart, by an officer who reads each page
default    every template's default recipe at two sizes, in a window that is already in use
published  the same for the published recipes, cut to a few rounds of one epoch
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
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QLabel
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from benchmarks.full_size import full_size_study
from coordinator.contract.templates import StudyRequest, new_study, template_names
from siteapp.gui.text import RESOURCES
from tests.gui.officer import Officer
from tests.support import Federation, edited

STARTS = 7
ROUNDS = 4
PATIENTS = (300, 3000)
READING_SECONDS = 4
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


@dataclass
class Timing:
    seconds: float = 0
    stall: float = 0
    # The window's own processor time in one turn, which other programs don't inflate.
    busy: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s; stall {self.stall * 1e3:.0f} ms ({self.busy * 1e3:.0f} busy)"


@contextmanager
def watching(what: str = ""):
    """A stall is the gap between two ticks of a 5 ms timer."""
    ticks, timing = [], Timing()

    def tick() -> None:
        ticks.append((time.perf_counter(), time.thread_time()))

    timer = QTimer(timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start(5)
    tick()
    yield timing
    tick()
    timer.stop()
    timing.seconds = ticks[-1][0] - ticks[0][0]
    timing.stall, timing.busy = (max(b[at] - a[at] for a, b in pairwise(ticks)) for at in (0, 1))
    if what:
        print(f"{what}: {timing}", flush=True)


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
            officer.wait(lambda: officer.buttons("Join with ε"))
            with watching("Joining, and opening the training page"):
                officer.click("Join with ε")
                officer.sees("Loss on this site's patients")
                officer.qtbot.wait(300)
            with watching(f"Training full-size MOSAHit for {ROUNDS} rounds"):
                officer.sees(f"{ROUNDS} of {ROUNDS}")


def write_cohorts(cohorts: dict) -> None:
    from siteapp.federation.synthetic import write_cohort

    for folder, (study, patients) in cohorts.items():
        write_cohort(folder, study, patients, 1)


class TimedOfficer(Officer):
    """Looks for a button before the clock starts, since searching the window would stall it."""

    reading_seconds, waits_for_estimate = 0.1, False

    def read(self) -> None:
        self.qtbot.wait(round(self.reading_seconds * 1000))

    def button(self, *texts: str):
        return self.wait(lambda: [each for text in texts for each in self.buttons(text)])[0]

    def reaches(self, text: str) -> None:
        self.wait(lambda: any(text in each.text() for each in self.page.findChildren(QLabel)), text)
        # The time includes drawing it.
        self.window.repaint()

    def check(self, folder: Path) -> Timing:
        self.sees("Drop a folder")
        self.read()
        with watching() as timing:
            self.drop(folder)
            self.reaches("Ready: ")
        self.read()
        return timing

    def take_part(self, study, folder: Path) -> dict[str, Timing]:
        """From the study's review to its results."""
        self.read()
        self.click("Continue")
        checks = self.check(folder)
        timings, go_on = {"files to checks": checks}, self.button("Confirm the unit", "Continue")
        with watching() as estimate:
            go_on.click()
            if self.waits_for_estimate:
                self.reaches("with this noise")
                timings["checks to estimate"] = estimate
        join = self.button("Join with ε")
        with watching() as results:
            join.click()
            self.reaches("The study has finished.")
            self.wait(lambda: "results" in self.window.view.reachable())
            self.page.went_on.emit()
            self.reaches("These figures are exact")
            self.reaches("Kaplan-Meier" if study.outcome.survival else "On the diagonal")
        return timings | {"join to results": results}

    def score(self, folder: Path) -> dict[str, Timing]:
        checks, go_on = self.check(folder), self.button("Confirm the unit", "Continue")
        with watching() as scores:
            go_on.click()
            self.reaches("Scored ")
        return {"new files to checks": checks, "checks to scores": scores}


def watch_first_study(folder: Path) -> None:
    with Federation(folder) as federation:
        federation.serve()
        ours, study = federation.invite("Ours"), federation.open_study(sites=1).study
        elsewhere(write_cohorts, {ours.data: (study, PATIENTS[0])})
        with closing(TimedOfficer(QtBot(None), ours.home)) as officer:
            officer.reading_seconds, officer.waits_for_estimate = READING_SECONDS, True
            officer.enrol(ours.invitation)
            timings = officer.take_part(study, ours.data)
        with closing(TimedOfficer(QtBot(None), ours.home)) as officer:
            officer.reading_seconds = READING_SECONDS
            officer.unlock()
            officer.click("Score patients")
            officer.click("Use the federated model")
            timings |= officer.score(ours.data)
    for step, timing in timings.items():
        print(f"First use, {step}: {timing}")


def watch_templates(recipe: str, folder: Path) -> None:
    """One site, so that the times hold no waiting for others. The first study only warms up."""
    cases = [(template, patients) for template in template_names() for patients in PATIENTS]
    cases.insert(0, cases[0])
    with Federation(folder) as federation:
        federation.serve()
        ours, cohorts = federation.invite("Ours"), {}
        for number, (template, patients) in enumerate(cases):
            name = f"study-{number}-of-{len(cases)}"
            text = new_study(StudyRequest(template=template, name=name, recipe=recipe)).text
            cuts = {"rounds": ROUNDS, "local_epochs": 1} if recipe == "published" else {}
            cuts = {key: value for key, value in cuts.items() if f"\n{key} = " in text}
            opened = federation.open_study(
                name, "--recipe", recipe, template=template, sites=1, **cuts
            )
            cohorts[folder / name] = opened.study, patients
        elsewhere(write_cohorts, cohorts)
        ours.run("enroll", ours.invitation)
        with closing(TimedOfficer(QtBot(None), ours.home)) as officer:
            officer.unlock()
            for number, (data, (study, patients)) in enumerate(cohorts.items()):
                officer.click("Home")
                officer.click(f"Review: {study.name}")
                timings = officer.take_part(study, data)
                officer.click("Score new patients")
                officer.sees("Drop a folder")
                officer.window.view.scoring.reading.set_paths([])
                timings |= officer.score(data)
                if number:
                    print(f"| {study.template} | {patients:,} |", end=" ")
                    print(*timings.values(), sep=" | ", end=" |\n", flush=True)
                else:
                    print(f"| {recipe} recipe | patients | {' | '.join(timings)} |")


def main() -> None:
    parts = {
        "start": time_start,
        "table": watch_table,
        "training": watch_training,
        "first": watch_first_study,
        "default": partial(watch_templates, "default"),
        "published": partial(watch_templates, "published"),
    }
    qt_api.set_qt_api("pyside6")
    application = QApplication([])
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
    application.quit()


if __name__ == "__main__":
    main()
