"""Small synthetic variant files, on GRCh37."""

import numpy as np
import pytest

from coordinator.contract.features import Features
from siteapp.intake.findings import UnreadableError
from siteapp.intake.variants import read_variants
from siteapp.intake.variants.annotator import gene_models

COLUMNS = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT"
# NOD2's three Crohn's variants, all coding, and a place in one of its introns.
R702W, G908R, L1007FS, NOD2_INTRON = 50745926, 50756540, 50763778, 50737000
TP53_R175H = 7578406


def record(
    position, calls="0/1", ref="C", alt="T", *, chrom="16", flag="PASS", info=".", keys="GT"
):
    return f"{chrom} {position} . {ref} {alt} 50 {flag} {info} {keys} {calls}"


def vcf(*records, samples="P1", meta=("##reference=GRCh37",)):
    """Spaces in the records and in `samples` stand for tabs."""
    body = [line.replace(" ", "\t") for line in (f"{COLUMNS} {samples}", *records)]
    return "\n".join(["##fileformat=VCFv4.2", *meta, *body, ""])


def study(genes=("NOD2",), build="GRCh37", **settings):
    return Features(names=tuple(genes), build=build, **settings)


def all_genes(build="GRCh37"):
    return gene_models(build).genes.tolist()


def read(paths, kind="variants", **settings):
    paths = paths if isinstance(paths, list) else [paths]
    return read_variants(paths, kind, study(**settings), lambda *_: None)


def counts(paths, kind="variants", **settings):
    """For each sample, its values that aren't zero, with None for unknown."""
    result = read(paths, kind, **settings)
    columns = study(**settings).columns(kind)
    return {
        sample: {columns[n]: None if np.isnan(row[n]) else row[n] for n in np.flatnonzero(row)}
        for sample, row in zip(result.samples, result.values, strict=True)
    }


def findings(paths, kind="variants", **settings):
    return {finding.code: finding for finding in read(paths, kind, **settings).findings}


def refusal(paths, kind="variants", **settings):
    with pytest.raises(UnreadableError) as caught:
        read(paths, kind, **settings)
    return caught.value.finding
