"""Units, and converting each sample to the study's from that sample's values alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from coordinator.contract import units
from siteapp.cohort import Floats


class Unit(NamedTuple):
    label: str
    # What the values are once `undo` has removed any logarithm.
    linear: units.Unit
    undo: Callable[[Floats], Floats] = np.asarray
    lowest: float = 0.0
    highest: float = np.inf

    @property
    def convertible(self) -> bool:
        return self.linear not in ("z-scores", "other")


def _plain(name: units.Unit, lowest: float = 0.0, highest: float = np.inf) -> Unit:
    return Unit(units.UNIT_LABELS[name], name, lowest=lowest, highest=highest)


def _logged(label: str, linear: units.Unit, base: float = 2.0, offset: float = 1.0) -> Unit:
    def undo(values: Floats) -> Floats:
        return np.maximum(np.power(base, values) - offset, 0.0)

    # The slack is for rounding in the file.
    lowest, highest = np.log([offset, 1e10]) / np.log(base)
    return Unit(label, linear, undo, lowest - 0.05, highest)


ABUNDANCE_UNITS = {
    "tpm": _plain("tpm", highest=1.001e6),
    "fpkm": _plain("fpkm"),
    "cpm": _plain("cpm", highest=1.001e6),
    "counts": _plain("counts"),
    "log2-tpm": _logged("log2(TPM + 1)", "tpm"),
    "log2-tpm-0.001": _logged("log2(TPM + 0.001)", "tpm", offset=0.001),
    "ln-tpm": _logged("ln(TPM + 1)", "tpm", base=np.e),
    "log10-tpm": _logged("log10(TPM + 1)", "tpm", base=10),
    "log2-fpkm": _logged("log2(FPKM + 1)", "fpkm"),
    "log2-cpm": _logged("log2(CPM + 1)", "cpm"),
    "log2-cpm-0": _logged("log2(CPM), as from edgeR or voom", "cpm", offset=1e-12),
    "log2-counts": _logged("log2(counts + 1)", "counts"),
    "z-scores": _plain("z-scores", -np.inf),
    "other": _plain("other", -np.inf),
}
METHYLATION_UNITS = {
    "beta": _plain("beta", highest=1.0),
    "percent": Unit("percentages", "beta", lambda values: values / 100, highest=100.0),
    "m-values": Unit("M-values", "beta", lambda values: 1 / (1 + np.exp2(-values)), -50.0, 50.0),
    "z-scores": ABUNDANCE_UNITS["z-scores"],
    "other": Unit("something else", "other", lowest=-np.inf),
}


def units_for(target: str) -> dict[str, Unit]:
    return METHYLATION_UNITS if target == "beta" else ABUNDANCE_UNITS


def length_power(linear: str, target: str) -> int:
    """The power of a gene's length that turns one unit into the other, up to a sample's total."""
    return (linear in ("tpm", "fpkm")) - (target == "tpm")
