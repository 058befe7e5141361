"""Public cohorts and other tools' own files, against what pandas reads from them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from python_calamine import CalamineWorkbook

from coordinator.contract.features import Features
from siteapp.intake.gene_names import gene_length, resolve_gene
from tests.intake.support import (
    ICB_GENES,
    LABEL,
    SURVIVAL,
    codes,
    finding,
    load,
    loaded,
    study,
    tpm,
)

ICB = study(expression=tpm(*ICB_GENES))
AGE = study(SURVIVAL, clinical=["age"])
MONTH = 365.25 / 12


@pytest.fixture
def formats(real_data):
    return real_data / "formats"


def table(path, **options):
    return pd.read_csv(path, **{"sep": "\t", "index_col": 0} | options)


def assert_matrix(cohort, kind, frame, names):
    assert_allclose(
        cohort.features[kind], frame.loc[list(names), list(cohort.patient_ids)].T, 1e-12
    )


@pytest.mark.parametrize("site", ["gide2019", "hugo2016", "imvigor210", "liu2019", "riaz2017"])
def test_icb(real_data, site):
    folder = real_data / "icb" / site
    cohort = loaded(ICB, folder)
    responses = table(folder / "clinical.tsv")["recist"].dropna()
    assert cohort.patient_ids == tuple(responses.index)
    assert_array_equal(cohort.label, responses != "PD")
    assert_matrix(cohort, "expression", table(folder / "expression.tsv.gz"), ICB_GENES)


def test_an_icb_site_in_logs_or_counts_gives_its_tpm(real_data, tmp_path):
    folder = real_data / "icb" / "hugo2016"
    values, original = table(folder / "expression.tsv.gz"), loaded(ICB, folder)
    np.log2(values + 1).round(4).to_csv(tmp_path / "a.csv")
    logged = loaded(ICB, tmp_path / "a.csv", folder / "clinical.tsv")
    assert_allclose(logged.features["expression"], original.features["expression"], 1e-4, 1e-4)
    lengths = [gene_length(resolve_gene(gene) or "") for gene in values.index]
    values.mul(lengths, axis=0).dropna().div(50).round().to_csv(tmp_path / "b.csv")
    counted = loaded(ICB, tmp_path / "b.csv", folder / "clinical.tsv")
    # The published matrix has only coding genes, so its columns fall short of a million.
    shares = values[np.isfinite(lengths)].sum()[list(original.patient_ids)].to_numpy() / 1e6
    rescaled = counted.features["expression"] * shares[:, None]
    assert_allclose(rescaled, original.features["expression"], 0.01, 0.03)


def test_tcga(real_data):
    genes, mirnas = (
        (real_data / "tcga" / name).read_text().split() for name in ("genes.txt", "mirnas.txt")
    )
    folder = real_data / "tcga" / "PAAD"
    request = study(SURVIVAL, expression=genes, mirna=Features(names=tuple(mirnas), unit="cpm"))
    cohort, report = load(request, folder)
    assert_matrix(cohort, "expression", table(folder / "expression.tsv.gz"), genes)
    assert_matrix(cohort, "mirna", table(folder / "mirna.tsv.gz"), mirnas)
    assert_array_equal(cohort.time_days, table(folder / "clinical.tsv")["os_days"])
    assert "privacy promise" in finding(report, "z-scores").message


def test_msk_mutations_reach_their_patients(real_data):
    folder = real_data / "multimodal" / "msk_mcrc"
    cohort = loaded(study(SURVIVAL, mutations=["KRAS"], clinical=["age"]), folder)
    assert len(cohort) == 865
    maf = table(folder / "mutations.maf.gz", low_memory=False)
    samples = table(folder / "clinical.tsv")["sample_id"][list(cohort.patient_ids)]
    mutated = samples.isin(maf.loc["KRAS", "Tumor_Sample_Barcode"])
    assert_array_equal(cohort.features["mutations"][:, 0], mutated)


@pytest.mark.parametrize(
    ("name", "file", "measure", "patients"),
    [
        ("pbc_labs", "timeline_labs.tsv", "bili", 303),
        ("ffcd_trial", "timeline_tumour_size.tsv", "tumor.size", 125),
    ],
)
def test_timelines(real_data, name, file, measure, patients):
    folder = real_data / "multimodal" / name
    cohort = loaded(study(SURVIVAL, timeline=Features(names=(measure,), landmark_month=6)), folder)
    baseline = table(folder / file).groupby(level=0)[measure].first().rename(str)
    assert len(cohort) == patients
    assert_allclose(cohort.features["timeline"][:, 0], baseline[list(cohort.patient_ids)])


def test_worc_radiomics(real_data):
    folder = real_data / "multimodal" / "worc_radiomics"
    values = table(folder / "radiomics.tsv.gz")
    cohort, report = load(study(LABEL, radiomics=values.index), folder)
    assert_matrix(cohort, "radiomics", values, values.index)
    assert_array_equal(cohort.label, table(folder / "clinical.tsv")["target"])
    assert "z-scores" in codes(report, "warning")


def test_geo_series_matrix(formats):
    path = formats / "GSE51280_series_matrix.txt.gz"
    assert codes(load(ICB, path)[1], "error") == {"probes"}
    cohort, report = load(study(clinical=["age"]), path)
    assert cohort.patient_ids[:3] == ("GSM1241791", "GSM1241792", "GSM1241794")
    assert_array_equal(
        [cohort.features["clinical"][:3, 0], cohort.label[:3]], [[58, 58, 36], [0, 0, 1]]
    )
    assert "samples-as-patients" in codes(report, "warning")


def test_cbioportal_study(formats):
    request = study(SURVIVAL, expression=["MMP2", "RPS11"])
    cohort = loaded(request, *formats.glob("cbioportal_es0_*"))
    values = table(formats / "cbioportal_es0_data_expression_median.txt")
    values = values.rename(columns=lambda sample: sample.removesuffix("-01"))
    assert_matrix(cohort, "expression", values, ["MMP2", "RPS11"])
    clinical = table(formats / "cbioportal_es0_data_clinical_patients.txt", skiprows=4)
    clinical = clinical.loc[list(cohort.patient_ids)]
    assert len(cohort) == 492
    assert_allclose(cohort.time_days, clinical["OS_MONTHS"].astype(float) * MONTH)
    assert_array_equal(cohort.event, clinical["OS_STATUS"] == "1:DECEASED")


def test_cbioportal_patients(formats):
    path = formats / "cbioportal_cptac_brca_data_clinical_patient.txt"
    cohort = loaded(AGE, path, need_outcome=False)
    assert_array_equal(cohort.features["clinical"][:, 0], table(path, skiprows=4)["AGE"].dropna())


def test_gct(formats):
    path = formats / "cmap_p100_v1.3.gct"
    cohort = loaded(study(expression=["DYRK1A", "JPT1"]), path, need_outcome=False)
    values = table(path, skiprows=[0, 1, *range(3, 22)], index_col="pr_gene_symbol")
    assert len(cohort) == 96
    assert_matrix(cohort, "expression", values, ["DYRK1A", "HN1"])


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("excel_mangled_Riaz2017_TableS6.xlsx", "not-patient-data"),
        ("excel_mangled_demo.csv", "gene-dates"),
        ("salmon_ERR188021.quant.sf.gz", "transcripts"),
    ],
)
def test_files_that_cannot_be_used(formats, name, code):
    _, report = load(study(expression=tpm("MARCHF1")), formats / name, need_outcome=False)
    assert not report.ok and code in codes(report)


def test_gdc_star_counts(formats):
    path = formats / "gdc_star_counts_fixture.tsv.gz"
    cohort = loaded(study(expression=tpm("TSPAN6", "TNMD")), path, need_outcome=False)
    assert_array_equal(cohort.features["expression"], [[92548.07751878405, 1325.948918911455]])


def test_rsem_and_tpm_from_its_counts(formats, tmp_path):
    path = formats / "rsem_ERR188021.genes.results.gz"
    cohort = loaded(study(expression=tpm("A1BG", "A2M")), path, need_outcome=False)
    assert (cohort.patient_ids, cohort.features["expression"].tolist()) == (
        ("ERR188021",),
        [[2.58, 0.61]],
    )
    rsem = table(path)
    rsem["expected_count"].to_csv(tmp_path / "s.csv")
    expressed = rsem["TPM"][rsem["TPM"] > 1]
    ours = loaded(study(expression=tpm(*expressed.index)), tmp_path, need_outcome=False)
    errors = np.log2(ours.features["expression"][0] / expressed)
    assert np.nanmedian(np.abs(errors)) < 0.2


def test_redcap(formats):
    cohort, report = load(AGE, formats / "redcap_longitudinal_data.csv", need_outcome=False)
    assert cohort.patient_ids == ("100", "220", "304")
    assert_array_equal(cohort.features["clinical"][:2, 0], [31, 4])
    assert {"first_name", "email", "dob"} <= set(finding(report, "identifying-columns").examples)


def test_riaz_clinical(formats, real_data):
    path, site = formats / "riaz_clinical.csv", real_data / "icb" / "riaz2017"
    cohort, published = loaded(ICB, path, site / "expression.tsv.gz"), loaded(ICB, site)
    assert sorted(zip(cohort.patient_ids, cohort.label, strict=True)) == sorted(
        zip(published.patient_ids, published.label, strict=True)
    )
    # Its OS_SOR is 1 for the living.
    request = study(SURVIVAL, expression=tpm(*ICB_GENES))
    answers = {path.name: {"column:os_event": "OS_SOR"}}
    _, report = load(request, path, site / "expression.tsv.gz", answers=answers)
    assert codes(report, "error") == {"event-unclear"}


def test_tcga_laml(formats):
    paths = formats / "tcga_laml.maf.gz", formats / "tcga_laml_annot.tsv"
    request = study(SURVIVAL, mutations=["FLT3"])
    assert codes(load(request, *paths)[1], "error") == {"column-unclear", "event-unclear"}
    answers = {"column:os_time": "days_to_last_followup"}
    answers |= {"value:os_event:1": "yes", "value:os_event:0": "no"}
    cohort = loaded(request, *paths, answers={paths[1].name: answers})
    maf, clinical = table(paths[0]), table(paths[1])
    clinical = clinical[clinical["days_to_last_followup"] > 0]
    clinical = clinical[clinical.index.isin(maf["Tumor_Sample_Barcode"])]
    assert_array_equal(cohort.event, clinical["Overall_Survival_Status"])
    mutated = clinical.index.isin(maf.loc["FLT3", "Tumor_Sample_Barcode"])
    assert_array_equal(cohort.features["mutations"][:, 0], mutated)


def test_tcia_workbook(formats):
    path = formats / "tcia_crlm_clinical.xlsx"
    request = study(SURVIVAL, clinical=["age", "carcinoembryonic_antigen"])
    assert codes(load(request, path)[1], "error") == {"event-unclear"}
    answers = {"all files": {"value:os_event:1": "yes", "value:os_event:0": "no"}}
    cohort, report = load(request, path, answers=answers)
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    header, *rows = sheet.to_python()
    expected = pd.DataFrame(rows, columns=header)
    antigen = expected["carcinoembryonic_antigen"].replace(-999, np.nan)
    assert_array_equal(cohort.features["clinical"][:, 1], antigen)
    assert_array_equal(cohort.event, expected["vital_status"])
    assert "missing-code" in codes(report, "warning")
