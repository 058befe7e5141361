"""Whole commands, start-up included, for every template on synthetic files of two sizes.

python -m benchmarks.commands [--patients 200 2000]
"""

import argparse
import tempfile
import time
from pathlib import Path

from coordinator.contract.templates import template_names
from siteapp.federation.synthetic import write_cohort
from tests.support import Federation


def seconds(program, *arguments):
    started = time.perf_counter()
    process = program.spawn(*arguments)
    process.communicate()
    assert process.returncode == 0, program.log
    return time.perf_counter() - started


def time_template(federation, template, patients):
    name = f"{template} {patients}"
    hospital, study = (
        federation.enrol(name),
        federation.open_study(name, template=template, sites=1),
    )
    files, model = hospital.folder / "files", hospital.folder / "model"
    write_cohort(files, study.study, patients, 1)
    data, path = ["--data", files], federation.folder / f"{name}.toml"
    times = [
        seconds(hospital, "check", path, *data),
        seconds(hospital, "features", path, *data, "--out", hospital.folder / "features"),
        seconds(hospital, "join", name, *data, "--epsilon", 1, "--yes"),
    ]
    hospital.run("export", name, "--out", model)
    return [*times, seconds(hospital, "predict", model, *data, "--out", hospital.folder / "s.csv")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, nargs="+", default=[200, 2000])
    sizes = parser.parse_args().patients
    with tempfile.TemporaryDirectory() as scratch, Federation(Path(scratch)) as federation:
        federation.serve()
        print("| Template | check | features | join | predict |")
        for template in template_names():
            runs = [time_template(federation, template, size) for size in sizes]
            cells = [
                ", ".join(f"{each:.1f}" for each in column) for column in zip(*runs, strict=True)
            ]
            print(f"| `{template}` | {' | '.join(cells)} |", flush=True)
        quick = [(federation, "--help"), (federation, "status"), (federation.invite("A"), "--help")]
        for program, command in quick:
            median = sorted(seconds(program, command) for _ in range(5))[2]
            print(f"{type(program).__name__} {command}: {median:.2f} s")
