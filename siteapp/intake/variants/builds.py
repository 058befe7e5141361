"""Which genome build a file is on: by its header's word, then by where its variants lie."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from coordinator.contract.features import Build
from siteapp.intake.findings import UnreadableError
from siteapp.intake.variants.annotator import CODING_TIER, INTERGENIC_TIER, Ints, gene_models
from siteapp.intake.variants.genome import (
    CHROMOSOMES,
    LENGTHS,
    MAX_POSITION,
    POSITION_BITS,
    describe_locus,
)
from siteapp.intake.variants.problems import Remarks, refusal

_NAMES = {
    "GRCh37": r"grch37|hg19|hs37|g1k_v37|assembly19|(?:\b|_)(?:b|ncbi|build)37|^37$|^19$",
    "GRCh38": r"grch38|hg38|hs38|assembly38|(?:\b|_)(?:b|ncbi|build)38|^38$",
    "NCBI36 (hg18)": r"hg18|assembly18|(?:\b|_)(?:b|ncbi|build)36(?![0-9a-f])|^36(?:\.\d)?$",
    "T2T-CHM13": r"chm13|\bhs1\b",
    "a mouse genome": r"grcm3\d|\bmm(?:9|10|39)\b",
}
MAX_SAMPLED_LOCI = 20_000
# About 1% of a genome is coding, against a third or more of an exome's variants.
MIN_CODING_SHARE = 0.15
MIN_CODING_LOCI = 20
_MIN_CLUSTERS = 50


def build_named_in(texts: Iterable[str]) -> str | None:
    """The build that the first clear text names. In a path, the file's name beats its folders."""
    for text in texts:
        for part in reversed(re.split(r"[/\\]", text.strip().lower())):
            found = [build for build, pattern in _NAMES.items() if re.search(pattern, part)]
            if len(found) == 1:
                return found[0]
    return None


def build_in_file_name(path: Path) -> str | None:
    # A capital B37, or a name that starts so, is more likely a sample's.
    return build_named_in([re.sub(r"^b\d\d|B\d\d", "", path.name)])


def build_with_lengths(lengths: dict[int, int]) -> str | None:
    if not lengths:
        return None
    for build, known in LENGTHS.items():
        if all(known[number] == length for number, length in lengths.items()):
            return build
    odd = (
        n for n, length in lengths.items() if all(length != each[n] for each in LENGTHS.values())
    )
    number = next(odd, min(lengths))
    return f"a genome whose chromosome {CHROMOSOMES[number]} has {lengths[number]:,} bases"


class BuildCheck:
    """Refuses a file that is not on the study's build. A study with none takes the file's."""

    def __init__(self, path: Path, stated: str | None, wanted: Build | None) -> None:
        self._path, self._stated = path, stated
        if wanted is None and stated is None:
            message = "Neither the study nor the file states a genome build."
            fix = "Export the file with its ##contig lines, or add a line such as ##reference=hg38."
            raise refusal(path, "genome-build-unknown", message, fix)
        allowed = [wanted] if wanted else list(LENGTHS)
        self._needed = " or ".join(allowed)
        if not (fitting := [build for build in allowed if stated in (None, build)]):
            raise self._wrong(f"The file says that it is on {stated}")
        self.build: Build = fitting[0]
        # A telomere may be written one past the end.
        self._limits = np.array([*LENGTHS[self.build], MAX_POSITION]) + 1
        self._sample = np.empty(0, np.int64)

    def see(self, loci: Ints) -> None:
        beyond = loci[(loci & MAX_POSITION) > self._limits[loci >> POSITION_BITS]]
        if len(beyond):
            place = describe_locus(int(beyond[0]))
            raise self._wrong(f"The variant at {place} lies past the end of its chromosome")
        if room := MAX_SAMPLED_LOCI - len(self._sample):
            self._sample = np.append(self._sample, loci[:room])
            if len(self._sample) == MAX_SAMPLED_LOCI:
                self._confirmed_by_exons()

    def finish(self, remarks: Remarks) -> None:
        if not len(self._sample) or self._confirmed_by_exons() or self._stated:
            return
        if _is_displaced_exome(np.unique(self._sample), self.build):
            raise self._wrong(
                "The variants cluster as an exome's do, but not in the exons of GRCh37 or GRCh38, "
                "so the file seems to be on another build, such as hg18",
                " If the build is right, state it in a ##reference line or an NCBI_Build column.",
            )
        remarks.add("genome-build-unconfirmed", self._path, [self._path.name])

    def _confirmed_by_exons(self) -> bool:
        # A hotspot that many patients share is one piece of evidence.
        loci = np.sort(self._sample)
        loci = loci[np.diff(loci, prepend=-1) > 0]
        enough = max(MIN_CODING_LOCI, MIN_CODING_SHARE * len(loci))
        if (own := _coding_count(loci, self.build)) >= enough or len(loci) < enough:
            return own >= enough
        for other in LENGTHS.keys() - {self.build}:
            if (count := _coding_count(loci, other)) >= max(enough, 3 * own):
                raise self._wrong(
                    f"Of {len(loci):,} variants, {count:,} lie in coding exons on {other} and "
                    f"only {own:,} on {self.build}, so the file is on {other}"
                )
        return False

    def _wrong(self, evidence: str, advice: str = "") -> UnreadableError:
        message = f"{evidence}, and the study needs {self._needed}."
        fix = f"Load calls made on {self._needed}, or lift these over, as with CrossMap.{advice}"
        return refusal(self._path, "wrong-genome-build", message, fix)


def _is_displaced_exome(loci: Ints, build: Build) -> bool:
    """Many tight, distant clusters, which lie between genes as often as chance would have it."""
    gaps = np.diff(loci)
    distant = np.count_nonzero(gaps > 100_000)
    if distant < max(_MIN_CLUSTERS, 0.05 * len(gaps)) or (gaps < 500).mean() < 0.15:
        return False
    models = gene_models(build)
    return bool((models.tiers[models.segment_of(loci)] == INTERGENIC_TIER).mean() > 0.25)


def _coding_count(loci: Ints, build: Build) -> int:
    models = gene_models(build)
    return int(np.count_nonzero(models.tiers[models.segment_of(loci)] == CODING_TIER))
