"""Units, and converting each sample to the study's from that sample's values alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from siteapp.cohort import Floats


class Unit(NamedTuple):
    label: str
    # What the values are once `undo` has removed any logarithm; empty if they can't be converted.
    linear: str = ""
    undo: Callable[[Floats], Floats] = np.asarray
    lowest: float = 0.0
    highest: float = np.inf


def _logged(label: str, linear: str, base: float = 2.0, offset: float = 1.0) -> Unit:
    def undo(values: Floats) -> Floats:
        return np.maximum(np.power(base, values) - offset, 0.0)

    # The slack is for rounding in the file.
    lowest, highest = np.log([offset, 1e10]) / np.log(base)
    return Unit(label, linear, undo, lowest - 0.05, highest)


ABUNDANCE_UNITS = {
    "tpm": Unit("TPM", "tpm", highest=1.001e6),
    "fpkm": Unit("FPKM or RPKM", "fpkm"),
    "cpm": Unit("CPM (reads per million)", "cpm", highest=1.001e6),
    "counts": Unit("read counts", "counts"),
    "log2-tpm": _logged("log2(TPM + 1)", "tpm"),
    "log2-tpm-0.001": _logged("log2(TPM + 0.001)", "tpm", offset=0.001),
    "ln-tpm": _logged("ln(TPM + 1)", "tpm", base=np.e),
    "log10-tpm": _logged("log10(TPM + 1)", "tpm", base=10),
    "log2-fpkm": _logged("log2(FPKM + 1)", "fpkm"),
    "log2-cpm": _logged("log2(CPM + 1)", "cpm"),
    "log2-cpm-0": _logged("log2(CPM), as from edgeR or voom", "cpm", offset=1e-12),
    "log2-counts": _logged("log2(counts + 1)", "counts"),
    "z-scores": Unit("z-scores, or otherwise centred across patients"),
    "other": Unit("array intensities, log ratios or something else"),
}
METHYLATION_UNITS = {
    "beta": Unit("beta values, 0 to 1", "beta", highest=1.0),
    "percent": Unit("percentages", "beta", lambda values: values / 100, highest=100.0),
    "m-values": Unit("M-values", "beta", lambda values: 1 / (1 + np.exp2(-values)), -50.0, 50.0),
    "z-scores": ABUNDANCE_UNITS["z-scores"],
    "other": Unit("something else"),
}


def length_power(linear: str, target: str) -> int:
    """The power of a gene's length that turns one unit into the other, up to a sample's total."""
    return (linear in ("tpm", "fpkm")) - (target == "tpm")
