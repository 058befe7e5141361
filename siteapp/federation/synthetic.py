"""Generated cohorts for the demo and for practice. No real patient is behind any of them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from siteapp.intake.export import write_table

_BIOLOGY_SEED = 7
# Real expression tables list the whole transcriptome, whose TPM add up to a million.
_HOUSEKEEPING = ("ACTB", "GAPDH", "B2M", "EEF1A1", "TPT1", "FTL", "RPLP1", "TMSB4X")


def write_icb_cohort(folder: Path, genes: Sequence[str], patients: int, site: int) -> None:
    """Expression and RECIST files in which inflamed tumours respond more often."""
    biology, chance = np.random.default_rng(_BIOLOGY_SEED), np.random.default_rng([1, site])
    usual = biology.uniform(3, 7, len(genes))
    inflamed = np.arange(len(genes)) < max(1, len(genes) // 3)
    inflammation = chance.normal(size=patients)
    batch_effect = chance.normal(0, 0.3, len(genes))
    logged = usual + batch_effect + np.outer(inflammation, 1.3 * inflamed)
    tpm = np.exp2(logged + chance.normal(0, 0.7, logged.shape)).round(2)
    others = [gene for gene in _HOUSEKEEPING if gene not in genes]
    shares = chance.dirichlet(np.full(len(others), 20.0), patients)
    tpm = np.hstack([tpm, (shares * (1e6 - tpm.sum(axis=1, keepdims=True))).round(2)])
    outlook = 1.4 * inflammation + chance.logistic(size=patients)
    recist = np.array(["PD", "SD", "PR", "CR"])[np.digitize(outlook, [0, 1, 3])]
    ids = [f"SYNTHETIC-{site}-{number:04}" for number in range(1, patients + 1)]
    columns = dict(zip(ids, tpm.tolist(), strict=True))
    write_table(folder / "synthetic_expression_tpm.tsv", {"gene": [*genes, *others], **columns})
    write_table(folder / "synthetic_clinical.csv", {"patient_id": ids, "recist": recist.tolist()})
