"""A study of exomes on loopback, run with installed programs alone."""

import json
import socket
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from installer.checks.steps import Program, eventually, expect

_WRITE_COHORT = """
import pathlib, sys
from coordinator.contract.study import read_study
from siteapp.federation.synthetic import write_cohort
study = read_study(pathlib.Path("study.toml")).study
for number, site in enumerate(sys.argv[1:]):
    write_cohort(pathlib.Path(site), study, 120, number)
"""


@dataclass(frozen=True)
class Federation:
    """Every program works in one folder and is given relative paths, which suit both systems."""

    lead: Program

    def status(self) -> Any:
        return json.loads(self.lead("status", "--json"))

    def invite(self, site: str) -> str:
        self.lead("invite", site, "--out", f"{site}.cohortium")
        return f"{site}.cohortium"

    def finish_study(self, sites: Mapping[str, Program], python: Program) -> None:
        """The sites must be enrolled. `python` is one site's, and writes the synthetic files."""
        terms = ["--name", "exomes", "--sites", str(len(sites)), "--out", "study.toml"]
        self.lead("study", "new", "exome-risk", *terms)
        self.lead("study", "open", "study.toml")
        python("-c", _WRITE_COHORT, *sites)
        for name, site in sites.items():
            assert site.cwd is not None
            kinds = {path.suffix for path in Path(site.cwd, name).iterdir()}
            report = json.loads(site("check", "study.toml", "--data", name, "--json"))
            expect(report["ok"] and kinds == {".vcf", ".csv"}, f"{name} reads a VCF and a table")

        def join(name: str) -> Any:
            terms = ["--data", name, "--epsilon", "1", "--yes", "--json"]
            try:
                return json.loads(sites[name]("join", "exomes", *terms))
            except Exception:
                # Or the others would wait for this site for ever.
                self.lead("study", "cancel", "exomes")
                raise

        with ThreadPoolExecutor(len(sites)) as pool:
            spent = [outcome["epsilon_spent"] for outcome in pool.map(join, sites)]
        self.lead("export", "exomes", "--out", "exomes.safetensors")
        expect(all(0 < each <= 1 for each in spent), f"{', '.join(sites)} finish the study")


@contextmanager
def serving(lead: Program) -> Iterator[Federation]:
    federation = Federation(lead)
    lead("init", "--host", "127.0.0.1", "--port", str(free_port()))
    with lead.running("serve"):
        eventually(lambda: federation.status()["serving"], "The Linux coordinator serves")
        yield federation


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
