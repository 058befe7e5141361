"""Files of generated cohorts, for the demo and for practice. No real patient is behind them."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from coordinator.contract.features import (
    KINDS,
    REGION_CLASSES,
    BinaryOutcome,
    DataRequest,
    Features,
    Kind,
    Outcome,
)
from coordinator.contract.files import write_file
from siteapp.cohort import Cohort, Floats
from siteapp.federation.generated import VARIANT_RATES, synthetic_cohort
from siteapp.intake.export import write_table
from siteapp.intake.variants.annotator import PRECEDENCE, gene_models
from siteapp.intake.variants.genome import describe_locus

# Real expression tables list the whole transcriptome, whose TPM add up to a million.
_HOUSEKEEPING = ("ACTB", "GAPDH", "B2M", "EEF1A1", "TPT1", "FTL", "RPLP1", "TMSB4X")
_NAME_COLUMNS = {"expression": "gene", "mirna": "mirna"}
_SITES_A_REGION = 12


def write_cohort(
    folder: Path,
    request: DataRequest,
    patients: int,
    site: int,
    *,
    planted: Collection[Kind] = KINDS,
) -> None:
    """A site's files for any study, which load with no mapping."""
    cohort = synthetic_cohort(request, patients, site, planted=planted)
    ids, chance = cohort.patient_ids, np.random.default_rng([2, site])
    clinical: dict[str, Sequence[object]] = {"patient_id": ids}
    for kind, block in request.features.items():
        values = cohort.features[kind]
        if kind == "clinical":
            for name, column in zip(block.names, values.T.tolist(), strict=True):
                levels = block.categories.get(name)
                clinical[name] = [levels[int(at)] for at in column] if levels else column
        elif kind == "mutations":
            clinical["has_maf"] = [1] * patients
            _write_maf(folder / "synthetic_mutations.maf.tsv", block, ids, values)
        elif kind == "variants":
            _write_vcf(folder / "synthetic_exomes.vcf", block, ids, values, chance)
        elif kind == "timeline":
            _write_visits(folder / "synthetic_visits.csv", block, ids, values)
        else:
            _write_matrix(folder, kind, block, ids, values, chance)
    write_table(folder / "synthetic_clinical.csv", clinical | _outcomes(request, cohort, chance))


def write_icb_cohort(folder: Path, genes: Sequence[str], patients: int, site: int) -> None:
    """Expression and RECIST files in which inflamed tumours respond more often."""
    request = DataRequest(
        {"expression": Features(tuple(genes), unit="tpm")},
        Outcome(BinaryOutcome("recist", ("CR", "PR", "SD"))),
    )
    write_cohort(folder, request, patients, site)


def _outcomes(
    request: DataRequest, cohort: Cohort, chance: np.random.Generator
) -> dict[str, Sequence[object]]:
    binary, survival = request.outcome.binary, request.outcome.survival
    columns, yes = {}, cohort.label == 1
    if binary and binary.source == "recist":
        columns["recist"] = np.where(yes, chance.choice(binary.positive, len(yes)), "PD")
    elif binary and binary.source == "column":
        columns[binary.column] = np.where(yes, (*binary.positive, "yes")[0], "no")
    elif binary:
        columns["pfs_days"] = request.landmark_days + binary.horizon_days * np.where(yes, 0.5, 2)
        columns["pfs_event"] = cohort.label
    if survival:
        columns[f"{survival.endpoint}_days"] = request.landmark_days + cohort.time_days
        columns[f"{survival.endpoint}_event"] = cohort.event
    return {name: column.tolist() for name, column in columns.items()}


def _write_matrix(
    folder: Path,
    kind: Kind,
    block: Features,
    ids: Sequence[str],
    values: Floats,
    chance: np.random.Generator,
) -> None:
    names = list(block.names)
    if block.unit in ("tpm", "cpm") and (total := values.sum(axis=1).max()) > 1e6:
        values = (values * 1e6 / total).round(2)
    if block.unit == "tpm" and (others := [g for g in _HOUSEKEEPING if g not in names]):
        rest = np.maximum(1e6 - values.sum(axis=1, keepdims=True), 0)
        shares = chance.dirichlet(np.full(len(others), 20.0), len(ids))
        names, values = names + others, np.hstack([values, (shares * rest).round(2)])
    unit = "" if block.unit == "as-given" else f"_{block.unit}"
    columns = dict(zip(ids, values.tolist(), strict=True))
    table = {_NAME_COLUMNS.get(kind, "feature"): names, **columns}
    write_table(folder / f"synthetic_{kind}{unit}.tsv", table)


def _write_visits(path: Path, block: Features, ids: Sequence[str], values: Floats) -> None:
    months = block.landmark_month + 1
    series = values.reshape(len(ids), len(block.names), months).swapaxes(0, 1)
    columns = dict(zip(block.names, series.reshape(len(block.names), -1).tolist(), strict=True))
    visits = {"patient_id": np.repeat(ids, months).tolist(), "month": [*range(months)] * len(ids)}
    write_table(path, visits | columns)


def _write_maf(path: Path, block: Features, ids: Sequence[str], values: Floats) -> None:
    patients, genes = np.nonzero(values)
    columns = {
        "Hugo_Symbol": [block.names[gene] for gene in genes],
        "Variant_Classification": ["Missense_Mutation"] * len(genes),
        "Tumor_Sample_Barcode": [ids[patient] for patient in patients.tolist()],
    }
    write_table(path, columns)


def _write_vcf(
    path: Path, block: Features, ids: Sequence[str], values: Floats, chance: np.random.Generator
) -> None:
    """Each patient carries as many of a gene's sites in a region as their count says."""
    assert block.build is not None
    counts = values.reshape(len(ids), len(block.names), -1)
    records: dict[int, list[str]] = {}
    for (gene, region), loci in _variant_sites(block).items():
        turn = chance.random((len(loci), len(ids))).argsort(axis=0)
        carried = turn < counts[:, gene, REGION_CLASSES.index(region)]
        records |= dict(zip(loci, np.where(carried, "0/1", "0/0").tolist(), strict=True))
    fixed = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    rows = [
        [*describe_locus(locus).split(":"), ".", "A", "G", ".", "PASS", ".", "GT", *genotypes]
        for locus, genotypes in sorted(records.items())
    ]
    lines = [
        "##fileformat=VCFv4.2",
        f"##reference={block.build}",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        *("\t".join(row) for row in [[*fixed, *ids], *rows]),
    ]
    write_file(path, "\n".join([*lines, ""]).encode())


def _variant_sites(block: Features) -> dict[tuple[int, str], list[int]]:
    """Places in the longest stretch that each gene has of each region, where it has one."""
    assert block.build is not None
    models = gene_models(block.build)
    segment_of_entry = np.repeat(np.arange(len(models.edges)), np.diff(models.entry_offsets))
    lengths = np.diff(models.edges, append=models.edges[-1])
    sites = {}
    for position, name in enumerate(block.names):
        entries = np.flatnonzero(np.isin(models.entry_genes, np.flatnonzero(models.genes == name)))
        for region in VARIANT_RATES:
            ranks = models.entry_ranks[entries]
            segments = segment_of_entry[entries[ranks == PRECEDENCE.index(region)]]
            if len(segments):
                longest = segments[lengths[segments].argmax()]
                steps = range(min(_SITES_A_REGION, lengths[longest]))
                sites[position, region] = [int(models.edges[longest]) + step for step in steps]
    return sites
