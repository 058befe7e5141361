"""Time reading an expression table into a checked cohort, beside pandas.read_csv on the same file.

python benchmarks/tables.py [--patients 1000] [--repeats 3]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from coordinator.contract.features import BinaryOutcome, DataRequest, Features, Outcome
from siteapp.intake.load import load_cohort

GENES = 20_000
FEW_GENES = 16


def write_site(folder: Path, genes: list[str], patients: int, genes_as_rows: bool) -> Path:
    values = np.random.default_rng(0).lognormal(2, 2, (patients, len(genes)))
    values = (values / values.sum(axis=1, keepdims=True) * 1e6).round(2)
    ids = [f"Patient-{number}" for number in range(patients)]
    if genes_as_rows:
        frame = pl.DataFrame(values.T, ids, orient="row").insert_column(0, pl.Series("gene", genes))
    else:
        frame = pl.DataFrame(values, genes, orient="row")
        frame.insert_column(0, pl.Series("patient_id", ids))
    frame.write_csv(folder / "expression.tsv", separator="\t")
    labels = pl.DataFrame({"patient_id": ids, "label": np.arange(patients) % 2})
    labels.write_csv(folder / "clinical.csv")
    return folder / "expression.tsv"


def load(folder: Path, genes: list[str], patients: int) -> None:
    request = DataRequest(
        features={"expression": Features(names=tuple(genes), unit="tpm", transform="log2")},
        outcome=Outcome(binary=BinaryOutcome(source="column")),
    )
    cohort, report = load_cohort(request, [folder])
    assert cohort is not None, report.findings
    assert cohort.features["expression"].shape == (patients, len(genes))


def best_times(jobs: list[Callable[[], object]], repeats: int) -> list[float]:
    """The jobs take turns, so that a busy machine slows them alike."""
    times = np.empty((repeats, len(jobs)))
    for repeat, job in np.ndindex(times.shape):
        start = time.perf_counter()
        jobs[job]()
        times[repeat, job] = time.perf_counter() - start
    return list(times.min(axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    lengths = (files("cohortium_resources") / "genes" / "hgnc_lengths.tsv.gz").read_bytes()
    genes = pl.read_csv(lengths, separator="\t", has_header=False)[:GENES, 0].to_list()
    print("genes as  patients  pandas (s)  all genes (s)  ratio  16 genes (s)  ratio")
    for layout in ("rows", "columns"):
        for patients in (options.patients // 10, options.patients):
            with tempfile.TemporaryDirectory() as name:
                table = write_site(Path(name), genes, patients, layout == "rows")
                jobs = [
                    partial(pd.read_csv, table, sep="\t", index_col=0),
                    partial(load, table.parent, genes, patients),
                    partial(load, table.parent, genes[:: GENES // FEW_GENES], patients),
                ]
                peer, whole, few = best_times(jobs, options.repeats)
            print(
                f"{layout:8}  {patients:8}  {peer:10.2f}  {whole:13.2f}  {peer / whole:5.1f}"
                f"  {few:12.2f}  {peer / few:5.1f}"
            )


if __name__ == "__main__":
    main()
