"""Samples and rows become one contribution for each patient."""

import numpy as np
from numpy.testing import assert_array_equal

from tests.intake.support import codes, finding, load, loaded, open_questions, study, write

STUDY = study(expression=["TP53"])
CLINICAL = "patient_id,recist\nA,PD\nB,CR\n"


def matrix(**samples):
    return f"gene,{','.join(samples)}\nTP53,{','.join(map(str, samples.values()))}\n"


def values(cohort):
    return dict(zip(cohort.patient_ids, cohort.features["expression"][:, 0], strict=True))


def test_tcga_barcodes_give_the_primary_tumour(tmp_path):
    samples = {"TCGA-AA-0001-11A": 1, "TCGA-AA-0001-06A": 2, "TCGA.AA.0001.01A.11R": 3}
    samples["TCGA-AA-0002-11"] = 4
    clinical = "bcr_patient_barcode,recist\nTCGA-AA-0001,PD\nTCGA-AA-0002,PD\n"
    cohort, report = load(STUDY, write(tmp_path, {"x.csv": matrix(**samples), "c.csv": clinical}))
    assert values(cohort) == {"TCGA-AA-0001": 3}
    assert finding(report, "normal-sample").count == 2
    assert finding(report, "repeated-sample").examples == ("TCGA-AA-0001-06A",)


def test_a_sample_table_gives_the_sample_from_before_treatment(tmp_path):
    samples = "sample_id,patient_id,sample_type\ns1,A,On-treatment\ns2,A,Pre\ns3,B,Normal\ns4,B,\n"
    samples += "s0,A,\ns0,B,\n"
    files = {"x.csv": matrix(s0=9, s1=1, s2=2, s3=3, s4=4), "s.csv": samples, "c.csv": CLINICAL}
    cohort, report = load(STUDY, write(tmp_path, files))
    assert values(cohort) == {"A": 2, "B": 4}
    assert finding(report, "disputed-sample").examples == ("s0",)


def test_an_id_that_repeats_with_other_values_is_not_used(tmp_path):
    write(tmp_path, {"x.csv": "gene,A,a,B,B\nTP53,1,3,5,5\n", "c.csv": CLINICAL})
    cohort, report = load(STUDY, tmp_path)
    assert values(cohort) == {"B": 5}
    assert "duplicate-sample" in codes(report, "warning")
    answers = {"x.csv": {"repeated-samples": "mean"}}
    assert values(loaded(STUDY, tmp_path, answers=answers)) == {"A": 2, "B": 5}


def test_rows_of_one_patient_merge_unless_they_disagree(tmp_path):
    clinical = CLINICAL + "A,\nA,Progressive disease\nB,PD\n"
    cohort, report = load(STUDY, write(tmp_path, {"x.csv": matrix(A=1, B=2), "c.csv": clinical}))
    assert cohort.patient_ids == ("A",)
    assert finding(report, "conflicting-rows").examples == ("B",)


def test_lost_leading_zeros_are_named_and_not_guessed(tmp_path):
    write(tmp_path, {"x.csv": "gene,007\nTP53,1\n", "c.csv": "patient_id,recist\n7,PD\n"})
    _, report = load(STUDY, tmp_path)
    assert codes(report, "error") == {"no-patients"}
    assert "leading zeros" in finding(report, "unmatched-sample").fix


def test_batches_join_but_two_versions_need_a_choice(tmp_path):
    write(tmp_path, {"1.csv": matrix(A=1), "2.csv": matrix(B=2), "c.csv": CLINICAL})
    assert values(loaded(STUDY, tmp_path)) == {"A": 1, "B": 2}
    write(tmp_path, {"3.csv": matrix(A=7, B=8)})
    assert codes(load(STUDY, tmp_path)[1], "error") == {"overlapping-files"}


def test_copy_numbers_are_not_taken_for_expression(tmp_path):
    write(tmp_path, {"data_cna.txt": matrix(A=1, B=2), "c.csv": CLINICAL})
    assert codes(load(STUDY, tmp_path)[1], "error") == {"missing-file"}


def test_a_site_can_go_on_without_one_of_several_kinds(tmp_path):
    request = study(expression=["TP53"], mirna=["hsa-mir-21"])
    write(tmp_path, {"x.csv": matrix(A=1, B=2), "c.csv": CLINICAL})
    assert open_questions(load(request, tmp_path)[1]) == {"without:mirna": ""}
    cohort = loaded(request, tmp_path, answers={"all files": {"without:mirna": "yes"}})
    assert np.isnan(cohort.features["mirna"]).all()


def test_not_sequenced_is_not_wild_type(tmp_path):
    maf = "Hugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\nTP53\tNonsense_Mutation\tA\n"
    clinical = "patient_id,recist,has_maf\nA,PD,1\nB,PD,1\nC,PD,0\nD,PD,\n"
    write(tmp_path, {"m.maf": maf, "c.csv": clinical})
    request = study(mutations=["TP53"])
    cohort = loaded(request, tmp_path)
    assert cohort.patient_ids == ("A", "B")
    assert_array_equal(cohort.features["mutations"], [[1], [0]])
    cohort = loaded(request, tmp_path, answers={"m.maf": {"unlisted-patients": "wild-type"}})
    assert cohort.patient_ids == ("A", "B", "D")


def test_patients_and_clinical_columns_may_be_named_like_genes(tmp_path):
    clinical = "patient_id,KRAS,BRAF,NRAS,recist\nC2,wt,wt,wt,PD\nC3,G12D,wt,wt,CR\n"
    write(tmp_path, {"x.csv": matrix(C2=1, C3=2), "c.csv": clinical})
    assert values(loaded(STUDY, tmp_path)) == {"C2": 1, "C3": 2}
    write(tmp_path, {"x.csv": ",C2,C3\nTP53,1,2\n"})
    assert open_questions(load(STUDY, tmp_path)[1]) == {"orientation": "features"}
