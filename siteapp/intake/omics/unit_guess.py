"""Proposing a matrix's unit from its values and its name."""

import re
from typing import NamedTuple

import numpy as np

from siteapp.cohort import Floats
from siteapp.intake.omics.units import ABUNDANCE_UNITS

MILLION = 1e6
# No logarithm of an abundance reaches this, and any list of genes in linear units passes it.
_LOG_CEILING = 30.0
# A matrix cut down to coding genes keeps at least this much of each sample's million.
_LEAST_TOTAL = 0.15 * MILLION
_MOST_TOTAL = 1.02 * MILLION
# Across genes, log TPM and log length correlate at 0.2 or less in public cohorts.
_CPM_LENGTH_CORRELATION = 0.25
# More genes than code for proteins, so the matrix was not cut down to those.
_ALL_GENES = 23_000
_FEW_SAMPLES = 5
_LINEAR = {"tpm", "fpkm", "cpm", "counts"}
_NAMED_UNITS = {
    "tpm": "tpm",
    "fpkm": "[fr]pkm",
    "cpm": "cpm|rpm",
    "counts": "(raw|read)?counts?",
    "z-scores": "z-?scores?|zscored",
    "log": "log(2|10)?|ln|logged",
    "other": "vst|rlog|voom|rma|microarray",
}


class Proposal(NamedTuple):
    unit: str
    sure: bool
    # What the proposal can't rule out, although it is taken.
    doubt: str = ""


def is_centred(values: Floats) -> bool:
    """Whether nearly every feature lies around zero across the samples, as z-scores do."""
    values = values[:, :: values.shape[1] // 500 + 1]
    if len(values) < _FEW_SAMPLES:
        # Too few to judge each feature, so all are judged together.
        known = values[np.isfinite(values)]
        return bool(known.size >= 10 and (known < 0).mean() >= 0.2 and abs(np.median(known)) < 0.7)
    above, below = (values > 0).sum(axis=0), (values < 0).sum(axis=0)
    varied = above + below >= _FEW_SAMPLES
    balanced = np.minimum(above, below) >= 0.1 * (above + below)
    return bool(varied.any() and balanced[varied].mean() >= 0.8)


def propose_methylation(values: Floats) -> Proposal:
    known = values[np.isfinite(values)]
    if not known.size:
        return Proposal("beta", True)
    low, high = np.quantile(known, [0.01, 0.99])
    if low < 0:
        return Proposal("z-scores" if is_centred(values) else "m-values", False)
    return Proposal("beta", True) if high <= 1 else Proposal("percent", False)


def propose_abundance(
    values: Floats, profiles: Floats, lengths: Floats, *, whole: bool, title: str, target: str
) -> Proposal:
    """`values` has the study's features and `profiles` all features, of a few samples.

    `whole` says that these are a whole transcriptome, so that a sample's total means something.
    """
    named = _named_units(title)
    known = np.concatenate([values[:, :: values.shape[1] // 200 + 1].ravel(), profiles.ravel()])
    known = known[np.isfinite(known)]
    if not known.size:
        return Proposal(target, True)
    if "z-scores" in named or is_centred(values):
        return Proposal("z-scores", True)
    if "other" in named:
        return Proposal("other", False)
    if np.quantile(known, 0.99) > _LOG_CEILING and (known < 0).mean() < 0.05:
        linear = _linear(known, profiles, lengths if whole else None, named, target)
        return linear._replace(sure=linear.sure and "log" not in named)
    if known.min() < 0:
        return (
            Proposal("log2-tpm-0.001", True) if _is_toil(known, named) else Proposal("other", False)
        )
    return _logged(profiles, lengths if whole else None, named, target)


def _named_units(title: str) -> set[str]:
    title = re.sub(r"(log(?:2|10)?)(?=[tcfr]p)", r"\1 ", title.casefold())
    return {
        unit
        for unit, pattern in _NAMED_UNITS.items()
        if re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", title)
    }


def _total(profiles: Floats) -> float:
    return float(np.median(np.nansum(profiles, axis=1)))


def _is_toil(known: Floats, named: set[str]) -> bool:
    return abs(known.min() - np.log2(0.001)) < 0.005 and named <= {"tpm", "log"}


def _linear(
    known: Floats, profiles: Floats, lengths: Floats | None, named: set[str], target: str
) -> Proposal:
    """`lengths` is None unless the profiles are whole."""
    total = _total(profiles)
    million = abs(total / MILLION - 1) < 0.02
    whole_numbers = bool(known.size and (known == known.round()).all())
    long_genes = (
        lengths is not None and _length_correlation(profiles, lengths) > _CPM_LENGTH_CORRELATION
    )
    stated = named & _LINEAR
    if len(stated) > 1:
        return Proposal(min(stated), False)
    if stated == {"counts"}:
        return Proposal("counts", not million and (whole_numbers or total > _MOST_TOTAL))
    if stated:
        return Proposal(min(stated), "fpkm" in stated or total < _MOST_TOTAL)
    if whole_numbers and million:
        return Proposal(target, False)
    if whole_numbers:
        # Rounded TPM is whole numbers too, but its total is small and owes nothing to length.
        return Proposal("counts", total > _MOST_TOTAL or long_genes or target == "cpm")
    if total > _MOST_TOTAL:
        return Proposal("counts", False)
    if lengths is None or target == "cpm":
        sure = target == "tpm" or lengths is None or bool(np.isnan(lengths).all())
        return Proposal(target, sure, "" if million else "FPKM, CPM or normalised counts")
    if long_genes:
        return Proposal("cpm", False)
    if len(lengths) > _ALL_GENES and _LEAST_TOTAL < total < 0.9 * MILLION:
        # TPM of all genes would add up to a million, and scaling makes FPKM do so.
        return Proposal("fpkm", True)
    if not million and _has_a_million_reads(profiles, lengths):
        return Proposal("fpkm", False)
    return Proposal("tpm", total > _LEAST_TOTAL, "" if million else "FPKM")


def _logged(profiles: Floats, lengths: Floats | None, named: set[str], target: str) -> Proposal:
    profiles = np.minimum(profiles, _LOG_CEILING)
    if lengths is None:
        # Without totals, nothing in the values tells the base, nor even that there is one.
        return Proposal(f"log2-{min(named & _LINEAR, default=target)}", False)
    for unit in ("log10-tpm", "ln-tpm"):
        if _total(ABUNDANCE_UNITS[unit].undo(profiles)) < _MOST_TOTAL:
            return Proposal(unit, False)
    if not (profiles == 0).any():
        return Proposal("other", False)
    linear = _linear(
        np.empty(0), ABUNDANCE_UNITS["log2-tpm"].undo(profiles), lengths, named, target
    )
    return linear._replace(unit=f"log2-{linear.unit}")


def _has_a_million_reads(profiles: Floats, lengths: Floats) -> bool:
    """FPKM times kilobases is reads per million, whose total is alike in every sample."""
    reads = np.nansum(profiles * lengths / 1000, axis=1) / MILLION
    return len(reads) >= _FEW_SAMPLES and bool(
        reads.min() > 0.7 and reads.max() < min(1.3, 1.15 * reads.min())
    )


def _length_correlation(profiles: Floats, lengths: Floats) -> float:
    """Reads, unlike transcripts, are more numerous for longer genes."""
    typical = np.nansum(profiles, axis=0)
    usable = (typical > 0) & (lengths > 500)
    if usable.sum() < 1000 or np.ptp(typical[usable]) == 0:
        return 0.0
    return float(np.corrcoef(np.log(typical[usable]), np.log(lengths[usable]))[0, 1])
