"""A real coordinator and three practice sites on loopback, with synthetic patients."""

import os
import runpy
import secrets
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from coordinator.contract.errors import CohortiumError
from coordinator.contract.home import HOME_VARIABLE
from siteapp.processes import start_child

if TYPE_CHECKING:
    from siteapp.federation.records import Progress

STUDY_NAME = "synthetic-demo"
_PURPOSE = (
    "A practice study. Every patient is synthetic, and the other three sites run on this "
    "computer. It predicts benefit from immune checkpoint blockade from 16 genes."
)
_PATIENTS = {"Your practice site": 240, "Practice A": 180, "Practice B": 320, "Practice C": 260}
# Real rounds take milliseconds here, which is too quick to watch.
WATCHABLE_ROUND_SECONDS = 0.8


@dataclass(frozen=True)
class DemoSite:
    """All that one site needs to take part. Its home is apart from any real site's."""

    home: Path
    passphrase: str
    invitation: Path
    data: Path


@contextmanager
def demo_federation(round_seconds: float = WATCHABLE_ROUND_SECONDS) -> Iterator[DemoSite]:
    """Gives the fourth site. On leaving, every process is ended and every file removed."""
    from coordinator.contract.study import read_study
    from siteapp.federation.synthetic import write_icb_cohort

    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="cohortium-demo-"))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        port, study = _free_port(), folder / "study.toml"
        sites = [
            DemoSite(
                home=folder / name / "home",
                passphrase=secrets.token_hex(16),
                invitation=folder / name / "practice.cohortium",
                data=folder / name / "synthetic cohort",
            )
            for name in _PATIENTS
        ]
        terms = ["--sites", len(sites), "--lead", "The Cohortium demo", "--purpose", _PURPOSE]
        commands = [
            ["init", "--host", "127.0.0.1", "--port", port, "--name", "Practice federation"],
            ["study", "new", "icb-response", "--name", STUDY_NAME, "--out", study, *terms],
            ["study", "open", study],
            *(["invite", n, "--out", s.invitation] for n, s in zip(_PATIENTS, sites, strict=True)),
            ["serve"],
        ]
        coordinator = stack.enter_context(start_child(_run_coordinator, folder, commands))
        _wait_for(port, coordinator.is_alive, folder / "coordinator.log")
        genes = read_study(study).study.features["expression"].names
        for number, (site, patients) in enumerate(zip(sites, _PATIENTS.values(), strict=True)):
            write_icb_cohort(site.data, genes, patients, number)
        for site in sites[1:]:
            stack.enter_context(start_child(_run_practice_site, site, round_seconds))
        yield sites[0]


def take_part(demo: DemoSite, report: "Callable[[Progress], None]") -> str:
    """Do what an officer would, at ε = 1. Returns the result in words."""
    from coordinator.contract.invitation import read_invitation
    from siteapp.federation.attendance import attend
    from siteapp.federation.records import Budget
    from siteapp.federation.site import Site
    from siteapp.intake.load import load_cohort

    with closing(Site(demo.home, demo.passphrase)) as site:
        [offer] = site.offers(site.enrol(read_invitation(demo.invitation)))
        cohort, checks = load_cohort(offer.study_file.study, [demo.data])
        if cohort is None:
            raise CohortiumError(checks.findings[0].message)
        account = site.join(offer, cohort, Budget(epsilon=1.0))
        attend(site, account.id, report, lambda _: False, Event())
        results = site.archive(account.id).results()
        assert results is not None
        return results.describe()


def _run_coordinator(folder: Path, commands: list[list[object]]) -> None:
    os.environ[HOME_VARIABLE] = str(folder / "coordinator")
    sys.stdout = sys.stderr = (folder / "coordinator.log").open("w", 1, "utf-8")
    for command in commands:
        sys.argv[1:] = map(str, command)
        try:
            runpy.run_module("coordinator", run_name="__main__")
        except SystemExit as ending:
            if ending.code:
                raise


def _run_practice_site(site: DemoSite, round_seconds: float) -> None:
    paced = 0

    def pace(progress: "Progress") -> None:
        nonlocal paced
        if progress.round > paced:
            paced = progress.round
            time.sleep(round_seconds)

    take_part(site, pace)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _wait_for(port: int, is_alive: Callable[[], bool], log: Path) -> None:
    while is_alive():
        try:
            socket.create_connection(("127.0.0.1", port), timeout=1).close()
            return
        except OSError:
            time.sleep(0.05)
    last_words = log.read_text("utf-8").strip().rpartition("\n")[2] if log.exists() else ""
    raise CohortiumError(f"The practice coordinator did not start. {last_words}")
