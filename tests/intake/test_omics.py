"""Gene names, units and files of one sample each."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from coordinator.contract.feature_list import FeatureList
from coordinator.contract.features import Features
from coordinator.contract.templates import StudyRequest, new_study
from siteapp.intake.gene_names import _pairs, gene_length, resolve_gene
from tests.intake.support import codes, finding, load, loaded, open_questions, study, tpm, write


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        (" tp53 ", "TP53"),
        ("C1ORF141", "C1orf141"),
        ("PD-L1", "CD274"),
        ("MLL3", "KMT2C"),
        ("ENSG00000141510.18", "TP53"),
        ("7157", "TP53"),
        ("TP53|7157", "TP53"),
        ("TP53 (7157)", "TP53"),
        ("HLA.DRA", "HLA-DRA"),
        ("MARCH1", "MARCHF1"),
        ("AR", "AR"),  # Also an alias of AREG.
        ("PD1", None),
        ("TP53|3458", None),
        ("ENSG00000182378.15_PAR_Y", None),
        *((date, None) for date in ("1-Mar", "Mar-01", "Oct-4", "2016-09-01")),
    ],
)
def test_gene_names(name, symbol):
    assert resolve_gene(name) == symbol


def expression(folder, text, *genes, name="x.csv", **options):
    request = study(expression=tpm(*genes))
    return load(request, write(folder, {name: text}), need_outcome=False, **options)


def test_an_approved_symbol_beats_an_alias(tmp_path):
    text = "gene,A\nPDL1,70.5\nCD274,50.5\nMLL3,60.5\n"
    cohort, _ = expression(tmp_path, text, "CD274", "KMT2C")
    assert_array_equal(cohort.features["expression"], [[50.5, 60.5]])


def test_dates_and_ambiguous_names_are_not_guessed(tmp_path):
    text = "gene,A\n1-Mar,70.5\nPD1,50.5\nTP53,60.5\nIFNG,1\n"
    genes = ("MARCHF1", "PDCD1", "TP53", "IFNG")
    assert "MARCHF1, PDCD1" in expression(tmp_path, text, *genes)[1].findings[0].message
    answers = {"x.csv": {"missing-features": "unknown"}}
    cohort, report = expression(tmp_path, text, *genes, answers=answers)
    assert_array_equal(cohort.features["expression"], [[np.nan, np.nan, 60.5, 1]])
    assert finding(report, "missing-features").examples == ("MARCHF1", "PDCD1")
    assert {"gene-dates", "ambiguous-gene"} <= codes(report, "warning")


def test_an_id_rescues_a_name_that_became_a_date(tmp_path):
    text = "Hugo_Symbol,Entrez_Gene_Id,A\n1-Mar,55016,70.5\n1-Mar,64757,50.5\nTP53,0,9\nIFNG,,1\n"
    cohort, _ = expression(tmp_path, text, "MTARC1", "MARCHF1", "TP53")
    assert_array_equal(cohort.features["expression"], [[50.5, 70.5, 9]])


def test_bare_numbers_are_entrez_ids_only_if_said_so(tmp_path):
    assert expression(tmp_path, "GeneID,A\n7157,70.5\n3458,1\n", "TP53")[1].ok
    _, report = expression(tmp_path, "gene,A\n1,70.5\n2,1\n", "A1BG")
    assert codes(report, "error") == {"probes"}


def test_a_repeated_gene_is_asked_about(tmp_path):
    text = "gene,A\nTP53,70.5\nTP53,10\nIFNG,2\nIFNG,2\n"
    assert open_questions(expression(tmp_path, text, "TP53")[1]) == {"repeated-features": ""}
    answers = {"x.csv": {"repeated-features": "sum"}}
    cohort, _ = expression(tmp_path, text, "TP53", "IFNG", answers=answers)
    assert_array_equal(cohort.features["expression"], [[80.5, 4]])


@pytest.fixture(scope="module")
def truth():
    """TPM of 6,000 genes in 12 samples, and the genes' lengths."""
    genes = list(_pairs("hgnc_lengths"))[:6000]
    random = np.random.default_rng(0)
    values = random.lognormal(0, 2, (6000, 1)) * random.lognormal(0, 0.5, (6000, 12))
    values[-300:] = 0
    frame = pd.DataFrame(values / values.sum(axis=0) * 1e6, genes).add_prefix("S")
    return frame, np.array([[gene_length(gene)] for gene in genes])


def converted(folder, frame, genes, name="x.tsv", **options):
    frame.to_csv(folder / name, sep="\t")
    return load(study(expression=tpm(*genes)), folder / name, need_outcome=False, **options)


UNITS = {
    "tpm": ("x.tsv", lambda values, lengths: values),
    "counts": ("x.tsv", lambda values, lengths: (values * lengths * np.arange(5, 17)).round()),
    "fpkm": ("rpkm.tsv", lambda values, lengths: values / np.arange(2, 14)),
    "cpm": ("cpm.tsv", lambda values, lengths: values * lengths / (values * lengths).sum() * 1e6),
    "log2-tpm": ("x.tsv", lambda values, lengths: np.log2(values + 1)),
    "log2-tpm-0.001": ("x.tsv", lambda values, lengths: np.log2(values + 0.001)),
}


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("unit", UNITS)
def test_units_are_recognised_and_converted(tmp_path, truth, unit, transpose):
    (frame, lengths), (name, express) = truth, UNITS[unit]
    genes = frame.index[:5000:250]
    stored = express(frame, lengths)
    cohort, report = converted(tmp_path, stored.T if transpose else stored, genes, name)
    assert [one.value for one in report.decisions if one.key == "unit"] == [unit]
    assert_allclose(cohort.features["expression"], frame.loc[genes].T, rtol=2e-3)


@pytest.mark.parametrize(
    ("proposal", "express"),
    [
        ("ln-tpm", np.log1p),
        ("log10-tpm", lambda values: np.log10(values + 1)),
        ("counts", lambda values: values * 30),
        ("counts", lambda values: (values / 2).round()),
        ("other", lambda values: np.log2(values + 20)),
    ],
    ids=["ln", "log10", "scaled", "rounded", "array"],
)
def test_an_unclear_unit_is_asked_about(tmp_path, truth, proposal, express):
    _, report = converted(tmp_path, express(truth[0]), truth[0].index[:9])
    assert open_questions(report) == {"unit": proposal}


def test_unlabelled_fpkm_is_asked_about(tmp_path, truth):
    frame, lengths = truth
    _, report = converted(tmp_path, frame / (frame * lengths).sum() * 1e9, frame.index[:9])
    assert open_questions(report) == {"unit": "fpkm"}


def test_unlabelled_fpkm_of_all_genes_is_converted(tmp_path):
    genes = list(_pairs("hgnc_lengths"))[:24_000]
    values = pd.DataFrame({"S": np.random.default_rng(0).lognormal(0, 2, len(genes))}, genes)
    values *= 1e6 / values.sum()
    cohort, _ = converted(tmp_path, values / 2, genes[:9])
    assert_allclose(cohort.features["expression"], values[:9].T)


def test_a_template_converts_what_it_can_and_names_the_rest(tmp_path, truth):
    frame, lengths = truth
    genes = frame.index[:30]
    listed = {"expression": FeatureList(list(genes))}
    request = new_study(StudyRequest(template="multiomics-survival", name="a", features=listed))
    counts, z_scores = (frame * lengths * 9).round(), frame.sub(frame.median(axis=1), axis=0)
    for at, (given, unit, expected) in enumerate(
        [
            (counts, "tpm", frame),
            (np.log2(frame + 1), "tpm", frame),
            (counts[:200], "counts", counts),
            (z_scores[:200], "z-scores", z_scores),
        ]
    ):
        given.add_suffix(str(at)).to_csv(tmp_path / f"{at}.csv")
        cohort = loaded(request.study, tmp_path / f"{at}.csv", need_outcome=False)
        assert cohort.units == {"expression": unit}
        assert_allclose(cohort.features["expression"], expected.loc[genes].T, rtol=1e-2)
    mixed = load(request.study, tmp_path / "2.csv", tmp_path / "3.csv", need_outcome=False)
    assert codes(mixed[1], "error") == {"mixed-units"}


def test_a_row_depends_on_its_own_sample_alone(tmp_path, truth):
    counts, genes = (truth[0] * truth[1]).round(), truth[0].index[:9]
    everyone, _ = converted(tmp_path, counts, genes)
    alone, _ = converted(tmp_path, counts[["S5"]], genes)
    assert_allclose(alone.features["expression"][0], everyone.features["expression"][5], 1e-12)


def test_what_cannot_be_converted_says_why(tmp_path, truth):
    frame, genes = truth[0], truth[0].index[:30]
    z_scores = frame[:200].sub(frame[:200].mean(axis=1), axis=0)
    assert (
        "z-scores"
        in finding(converted(tmp_path, z_scores, genes)[1], "unit-not-convertible").message
    )
    _, report = converted(tmp_path, (frame[:200] * 1000).round(), genes)
    assert "only 200 features" in finding(report, "unit-not-convertible").message
    _, report = converted(tmp_path, frame, genes, answers={"x.tsv": {"unit": "log2-tpm"}})
    assert "can't be log2" in finding(report, "unit-not-convertible").message


def test_codes_and_impossible_values_become_unknown(tmp_path):
    rows = "".join(
        f"P{at},{at + 50.5},{value}\n" for at, value in enumerate([-999, -3, *range(30)])
    )
    cohort, report = expression(tmp_path, "id,TP53,IFNG\n" + rows, "TP53", "IFNG")
    assert_array_equal(cohort.features["expression"][:3, 1], [np.nan, np.nan, 0])
    assert {"missing-code", "impossible-value"} <= codes(report, "warning")


def test_methylation(tmp_path):
    request = study(methylation=Features(names=("cg00000029", "cg00000108"), unit="beta"))
    write(tmp_path, {"m.csv": "probe,A\ncg00000029,0.25\ncg00000108,NA\n"})
    cohort = loaded(request, tmp_path, need_outcome=False)
    assert_array_equal(cohort.features["methylation"], [[0.25, np.nan]])
    write(tmp_path, {"m.csv": "probe,A\ncg00000029,-2\ncg00000108,0\n"})
    assert open_questions(load(request, tmp_path, need_outcome=False)[1]) == {"unit": "m-values"}
    cohort = loaded(request, tmp_path, need_outcome=False, answers={"m.csv": {"unit": "m-values"}})
    assert_allclose(cohort.features["methylation"], [[0.2, 0.5]])


def test_mirna_counts_become_reads_per_million(tmp_path):
    rows = "".join(f"hsa-miR-{number}-5p,{number}\n" for number in range(1, 401))
    request = study(mirna=Features(names=("hsa-mir-21-5p",), unit="cpm"))
    cohort = loaded(request, write(tmp_path, {"m.csv": "mirna,A\n" + rows}), need_outcome=False)
    assert_allclose(cohort.features["mirna"], [[21 / 80200 * 1e6]])


def test_pyradiomics_names_cases_by_their_scans(tmp_path):
    text = (
        "Image,Mask,diagnostics_Versions_PyRadiomics,original_shape_Sphericity\n"
        "C:\\scans\\P1.nii.gz,m1.nii.gz,v3.0.1,0.5\n/scans/P2/image.nrrd,m2.nrrd,v3.0.1,0.75\n"
    )
    request = study(radiomics=["original_shape_Sphericity"])
    cohort = loaded(request, write(tmp_path, {"r.csv": text}), need_outcome=False)
    assert cohort.patient_ids == ("P1", "P2")
    assert_array_equal(cohort.features["radiomics"], [[0.5], [0.75]])


def htseq(counts):
    return {
        f"{counts.name}.htseq.counts": counts.to_csv(sep="\t", header=False)
        + "__no_feature\t99999999\n"
    }


def star(counts):
    rows = "".join(f"{gene}\t{count}\t0\t1\n" for gene, count in counts.items())
    return {f"{counts.name}/ReadsPerGene.out.tab": "N_unmapped\t9999999\t9\t9\n" + rows}


def feature_counts(counts):
    rows = "".join(f"{gene}\tchr1;chr1\t1;5\t3;9\t+;+\t8\t{n}\n" for gene, n in counts.items())
    header = f"Geneid\tChr\tStart\tEnd\tStrand\tLength\t/bam/{counts.name}.sorted.bam\n"
    return {f"run-{counts.name}.txt": "# Program:featureCounts v2.0.1\n" + header + rows}


@pytest.mark.parametrize("files_of", [htseq, star, feature_counts])
def test_a_file_a_sample(tmp_path, truth, files_of):
    frame, lengths = truth
    counts = (frame * lengths * 10).round().astype(int)
    write(tmp_path, files_of(counts["S0"]) | files_of(counts["S1"]))
    write(tmp_path, {"clinical.csv": "patient_id,recist\nS1,PD\nS0,CR\n"})
    cohort = loaded(study(expression=tpm(*frame.index[:9])), tmp_path)
    assert_allclose(cohort.features["expression"], frame[["S1", "S0"]][:9].T, rtol=2e-3)


def test_a_gdc_sample_sheet_says_whose_each_file_is(tmp_path):
    star_counts = "gene_id\tgene_name\tunstranded\ttpm_unstranded\nENSG00000141510.1\tTP53\t9\t{}\n"
    suffix = "rna_seq.augmented_star_gene_counts.tsv"
    sheet = "File Name\tCase ID\tSample ID\tSample Type\n"
    sheet += f"aa.{suffix}\tC1\tC1-a\tSolid Tissue Normal\nbb.{suffix}\tC1\tC1-b\tPrimary Tumor\n"
    files = {f"1/aa.{suffix}": star_counts.format(1), f"2/bb.{suffix}": star_counts.format(2)}
    write(tmp_path, files | {"gdc_sample_sheet.tsv": sheet})
    cohort = loaded(study(expression=tpm("TP53")), tmp_path, need_outcome=False)
    assert (cohort.patient_ids, cohort.features["expression"].tolist()) == (("C1",), [[2]])


def test_a_logged_sample_among_linear_ones_is_pointed_out(tmp_path):
    _, report = expression(tmp_path, "gene,A,B\nTP53,900.5,9.8\nIFNG,3,2\n", "TP53", "IFNG")
    assert finding(report, "odd-sample").examples == ("B",)
