import csv
import gzip
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.contract.features import REGION_CLASSES
from scripts.build_gene_models import Transcript, pack_models, read_transcripts
from siteapp.intake.gene_names import resolve_gene
from siteapp.intake.variants.alleles import Changes, trim
from siteapp.intake.variants.annotator import gene_models, unpack_models
from siteapp.intake.variants.genome import POSITION_BITS, chromosome_number

# Counted from 1: exons at 5001-5100, 5201-5300 and 5401-5500, coding from 5051 to 5450.
EXONS = [(5000, 5100), (5200, 5300), (5400, 5500)]
CODING_STRETCHES = [
    (3990, 4000, None, None),
    (4001, 5000, "upstream", "downstream"),
    (5001, 5050, "UTR5", "UTR3"),
    (5051, 5100, "exonic", "exonic"),
    (5101, 5102, "splicing", "splicing"),
    (5103, 5198, "intronic", "intronic"),
    (5199, 5200, "splicing", "splicing"),
    (5201, 5300, "exonic", "exonic"),
    (5401, 5450, "exonic", "exonic"),
    (5451, 5500, "UTR3", "UTR5"),
    (5501, 6500, "downstream", "upstream"),
    (6501, 6510, None, None),
]
NONCODING_STRETCHES = [
    (3990, 4000, None, None),
    (4001, 5000, "upstream", "downstream"),
    (5001, 5100, "ncRNA_exonic", "ncRNA_exonic"),
    (5101, 5200, "ncRNA_intronic", "ncRNA_intronic"),
    (5401, 5500, "ncRNA_exonic", "ncRNA_exonic"),
    (5501, 6500, "downstream", "upstream"),
    (6501, 6510, None, None),
]


def coding(gene="A", forward=True):
    return Transcript(gene, 0, forward, 5050, 5450, EXONS)


def noncoding(gene="B", forward=True, exons=EXONS):
    return Transcript(gene, 0, forward, 5500, 5500, exons)


def labels(models, changes):
    found = defaultdict(set)
    changes = Changes.of(changes)
    for variant, gene, region in zip(*models.annotate(changes.first, changes.last), strict=True):
        found[variant].add((str(models.genes[gene]), REGION_CLASSES[region]))
    return [found[variant] for variant in range(len(changes.key))]


def label(transcripts, position, ref=b"A", alt=b"G"):
    return labels(unpack_models(pack_models(transcripts)), [trim(position, ref, alt)])[0]


@pytest.mark.parametrize("forward", [True, False])
@pytest.mark.parametrize(
    ("make", "stretches"), [(coding, CODING_STRETCHES), (noncoding, NONCODING_STRETCHES)]
)
def test_every_class_starts_and_ends_at_the_right_base(make, stretches, forward):
    for first, last, on_forward, on_reverse in stretches:
        region = on_forward if forward else on_reverse
        for position in (first, last):
            assert label([make("A", forward)], position) == ({("A", region)} if region else set())


def test_the_boundary_cases_cover_all_nine_classes():
    named = {row[2] for row in CODING_STRETCHES + NONCODING_STRETCHES}
    assert named == {*REGION_CLASSES, None}


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        (5060, ("A", "exonic")),
        (5101, ("A", "splicing")),
        (5010, ("B", "ncRNA_exonic")),
        (5150, ("B", "ncRNA_intronic")),
    ],
)
def test_precedence_between_genes(position, expected):
    assert label([coding(), noncoding()], position) == {expected}


def test_genes_in_the_same_tier_all_get_the_variant():
    assert label([coding("A"), coding("C", False)], 5010) == {("A", "UTR5"), ("C", "UTR3")}


def test_a_variant_counts_once_for_a_gene_with_several_transcripts():
    unspliced = Transcript("A", 0, True, 5050, 5450, [(5000, 5500)])
    assert label([coding(), unspliced], 5101) == {("A", "exonic")}
    assert label([coding(), noncoding("A")], 5010) == {("A", "UTR5")}


@pytest.mark.parametrize(
    ("position", "ref", "alt", "region"),
    [
        (5100, b"AC", b"A", "splicing"),
        (5102, b"AC", b"A", "intronic"),
        (5099, b"ACGT", b"A", "exonic"),
        (5190, b"A" + b"C" * 9, b"A", "splicing"),
        (5100, b"A", b"ACC", "exonic"),
        (5103, b"A", b"ACC", "intronic"),
    ],
)
def test_an_indel_is_placed_by_the_bases_that_it_changes(position, ref, alt, region):
    assert label([coding()], position, ref, alt) == {("A", region)}


BASES = st.text("ACGT", max_size=4).map(str.encode)


@given(BASES, BASES, BASES)
def test_padding_an_allele_to_fit_others_changes_nothing(ref, alt, padding):
    assert trim(100, b"A" + ref + padding, b"A" + alt + padding) == trim(
        100, b"A" + ref, b"A" + alt
    )


@pytest.mark.parametrize(
    ("build", "chromosome", "position", "gene"),
    [
        ("GRCh37", "7", 140453136, "BRAF"),
        ("GRCh38", "chr7", 140753336, "BRAF"),
        ("GRCh37", "12", 25398284, "KRAS"),
        ("GRCh38", "NC_000012.12", 25245350, "KRAS"),
    ],
)
def test_shipped_models_place_well_known_hotspots(build, chromosome, position, gene):
    locus = chromosome_number(chromosome) << POSITION_BITS | position
    assert labels(gene_models(build), [trim(locus, b"A", b"T")]) == [{(gene, "exonic")}]


@pytest.mark.parametrize(("build", "name"), [("GRCh37", "hg19"), ("GRCh38", "hg38")])
def test_the_script_rebuilds_the_shipped_models(real_data, build, name):
    transcripts = read_transcripts(real_data / f"reference/refseq_{name}.genePredExt.txt.gz")
    rebuilt = unpack_models(pack_models([each for each in transcripts if each.chromosome == 20]))
    changes = [trim(locus, b"A", b"T") for locus in rebuilt.edges[1:].tolist()]
    assert labels(rebuilt, changes) == labels(gene_models(build), changes)


def approved(name):
    # RefSeq calls a gene LOC and its Entrez id until it has a symbol.
    return resolve_gene(name) or resolve_gene(name.removeprefix("LOC")) or name


def test_agreement_with_annovar(real_data):
    """With -s, this prints the table in docs/variants.md."""
    with gzip.open(real_data / "vcf/annovar/example.hg19_multianno.csv.gz", "rt") as file:
        rows = [row for row in csv.DictReader(file) if row["Func.refGene"] != "."]
    changes = [
        trim(
            chromosome_number(row["Chr"]) << POSITION_BITS | int(row["Start"]),
            row["Ref"].encode(),
            row["Alt"].strip("-").encode(),
        )
        for row in rows
    ]
    total, agreed, identical = Counter(), Counter(), Counter()
    for row, ours in zip(rows, labels(gene_models("GRCh37"), changes), strict=True):
        regions = row["Func.refGene"].replace("ncRNA_splicing", "ncRNA_intronic").split(";")
        genes = {approved(name) for name in row["Gene.refGene"].split(";")}
        theirs = {(gene, region) for gene in genes for region in regions if region != "intergenic"}
        ours = {(approved(gene), region) for gene, region in ours}
        snv = len(row["Ref"]) == len(row["Alt"]) == 1 and row["Alt"] != "-"
        for group in ("SNVs", f"SNVs, {regions[0]}") if snv else ("indels",):
            total[group] += 1
            agreed[group] += bool(ours & theirs) or ours == theirs
            identical[group] += ours == theirs
    for group, count in total.most_common():
        shares = f"{agreed[group] / count:.2%} agree, {identical[group] / count:.2%} identical"
        print(f"{group}: {count} variants, {shares}")
    assert total["SNVs"] > 10_000
    assert agreed["SNVs"] / total["SNVs"] >= 0.98
    assert agreed["indels"] / total["indels"] >= 0.88


def test_models_are_in_order():
    for build in ("GRCh37", "GRCh38"):
        assert (np.diff(gene_models(build).edges) > 0).all()
