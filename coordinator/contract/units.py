"""The units in which a site's values may enter a study, which all its sites must share."""

from collections.abc import Iterable
from typing import Literal

from coordinator.contract.features import Kind

Unit = Literal["tpm", "cpm", "fpkm", "counts", "beta", "z-scores", "other"]
# For the kinds that a site has, and whose unit the study leaves open.
Units = dict[Kind, Unit]
UNIT_LABELS: dict[Unit, str] = {
    "tpm": "TPM",
    "cpm": "CPM (reads per million)",
    "fpkm": "FPKM or RPKM",
    "counts": "read counts",
    "beta": "beta values, 0 to 1",
    "z-scores": "z-scores, or otherwise centred across patients",
    "other": "array intensities, log ratios or something else",
}


def pooled_units(sites: Iterable[Units]) -> Units:
    return {kind: unit for units in sites for kind, unit in units.items()}


def differing_units(own: Units, others: Units) -> Units:
    """Those of `others` with which `own` can't be compared."""
    return {kind: unit for kind, unit in others.items() if own.get(kind, unit) != unit}


def describe_units(units: Units) -> str:
    return "; ".join(f"{kind} as {UNIT_LABELS[unit]}" for kind, unit in units.items())
