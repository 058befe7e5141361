"""MAF and ANNOVAR tables."""

import numpy as np
import pandas as pd
import pytest

from tests.intake.variants.helpers import (
    G908R,
    L1007FS,
    NOD2_INTRON,
    R702W,
    counts,
    findings,
    read,
    record,
    refusal,
    vcf,
)

MAF_HEADER = (
    "Hugo_Symbol,NCBI_Build,Chromosome,Start_Position,Variant_Classification,Reference_Allele,"
    "Tumor_Seq_Allele1,Tumor_Seq_Allele2,Tumor_Sample_Barcode,Mutation_Status,FILTER"
)
ANNOVAR_HEADER = "Chr,Start,End,Ref,Alt,Func.refGene,Gene.refGene,ExonicFunc.refGene"
NON_SILENT = {
    *("Missense_Mutation", "Nonsense_Mutation", "Nonstop_Mutation", "Splice_Site"),
    *("Frame_Shift_Del", "Frame_Shift_Ins", "In_Frame_Del", "In_Frame_Ins"),
    "Translation_Start_Site",
}


def table(header, *rows):
    return "\n".join([header, *rows, ""]).replace(",", "\t")


def row(sample, kind="Missense_Mutation", gene="NOD2", at=R702W, alleles="C,C,T", end=",PASS"):
    return f"{gene},GRCh37,16,{at},{kind},{alleles},{sample},{end}"


MAF = table(
    MAF_HEADER,
    row("007"),
    row("007"),
    row("007", "Frame_Shift_Ins", at=L1007FS, alleles="-,-,C"),
    row("1E5", "Silent", at=G908R, alleles="G,C,G"),
    row("1E5", "Intron", at=NOD2_INTRON, alleles="AT,AT,-"),
)


@pytest.mark.parametrize(
    "text",
    [
        MAF,
        "#version 2.4\n" + MAF,
        "\ufeffMutations\r\n\r\n" + MAF.replace("\t", ";").replace("\n", "\r\n"),
        MAF.replace("Missense_Mutation", " missense mutation ").replace("NOD2", "Card15"),
        MAF.replace(str(R702W), f"{R702W:,}").replace(str(G908R), f"{G908R}.0"),
    ],
)
def test_a_maf_in_several_spellings(save, text):
    path = save(text, "calls.maf.gz")
    assert counts(path, "mutations", build=None) == {"007": {"NOD2": 1}, "1E5": {}}
    assert counts(path) == {
        "007": {"NOD2:exonic": 2},
        "1E5": {"NOD2:exonic": 1, "NOD2:intronic": 1},
    }
    assert counts(path, drop_synonymous=True)["1E5"] == {"NOD2:intronic": 1}


def test_rows_that_are_no_somatic_mutation(save):
    rows = row("A", end="Germline,PASS"), row("B", end="Somatic,weak"), row("C", "Unheard_Of")
    path = save("#sequenced_samples: A B C D E F G\n" + table(MAF_HEADER, *rows), "a.maf")
    expected = {sample: {} for sample in "ABDEFG"} | {"C": {"NOD2": None}}
    assert counts(path, "mutations") == expected
    assert findings(path, "mutations")["unknown-variant-class"].examples == ("Unheard_Of",)


def test_a_gene_name_lost_to_a_spreadsheet_is_found_by_position(save):
    path = save(table(MAF_HEADER, row("A", gene="1-Mar"), row("B", gene="2-Mar", at="?")), "a.maf")
    assert counts(path, "mutations", build=None) == {"A": {"NOD2": 1}, "B": {}}
    assert findings(path, "mutations")["unknown-mutated-genes"].examples == ("2-Mar",)


def test_mafs_that_cannot_be_used(save):
    mixed = save(MAF.replace("GRCh37", "GRCh38", 1), "mixed.maf")
    assert refusal(mixed).code == "wrong-genome-build"
    assert counts(mixed, "mutations")["007"] == {"NOD2": 1}
    assert "cut short" in refusal(save(MAF[:-20], "a.maf")).message
    assert "Line 2" in refusal(save(MAF.replace(str(R702W), "5.07E+07"), "a.maf")).message
    assert "names no sample" in refusal(save(MAF.replace("1E5", ""), "a.maf")).message
    assert "human chromosome" in refusal(save(MAF.replace("\t16\t", "\tq\t"), "a.maf")).message
    unclassed = save(MAF.replace("Variant_Classification", "Type"), "a.maf")
    assert "Variant_Classification" in refusal(unclassed, "mutations").message


def test_an_annovar_table_gives_what_its_vcf_gives(save):
    rows = [
        f"16,{NOD2_INTRON + 1},{NOD2_INTRON + 2},AT,-,intronic,NOD2,.",
        f"16,{R702W},{R702W},C,T,exonic,OTHER;NOD2,nonsynonymous SNV",
        f"chr16,{L1007FS},{L1007FS},-,C,exonic,NOD2,frameshift insertion",
    ]
    path = save(table(ANNOVAR_HEADER, *rows), "P1.hg19_multianno.txt")
    calls = (
        record(NOD2_INTRON, ref="CAT", alt="C"),
        record(R702W),
        record(L1007FS, ref="G", alt="GC"),
    )
    assert (
        counts(path) == counts(save(vcf(*calls))) == {"P1": {"NOD2:exonic": 2, "NOD2:intronic": 1}}
    )
    assert counts(path, "mutations", build=None) == {"P1": {"NOD2": 1}}
    assert refusal(path, build="GRCh38").code == "wrong-genome-build"


def with_vcf_columns(*rows):
    lines = [
        f"16 {at} {at} C {alt} exonic NOD2 stopgain 0.5 50 30 "
        + record(at, calls, alt=alts, flag=flag)
        for at, alt, alts, flag, calls in rows
    ]
    return table(ANNOVAR_HEADER + ",Otherinfo") + "\n".join([*lines, ""]).replace(" ", "\t")


def test_annovar_rows_follow_the_genotype_and_filter_that_they_carry(save):
    text = with_vcf_columns(
        (R702W, "T", "T,G", "PASS", "0/2"),
        (R702W, "G", "T,G", "PASS", "0/2"),
        (G908R, "T", "T", "PASS", "0/0"),
        (L1007FS, "T", "T", "LowQual", "0/1"),
    )
    assert counts(save(text, "P1.hg19_multianno.txt")) == {"P1": {"NOD2:exonic": 1}}


def test_an_annovar_table_of_a_cohort_is_not_taken_for_one_patient(save):
    for calls in ("0/1 0/0", "1 .", ". 0/1"):
        path = save(with_vcf_columns((R702W, "T", "T", "PASS", calls)), "all.hg19_multianno.txt")
        assert refusal(path).code == "several-unnamed-samples"


@pytest.mark.parametrize(
    ("name", "samples", "genes"),
    [
        ("formats/tcga_laml.maf.gz", 193, {"FLT3": "FLT3", "NPM1": "NPM1", "DNMT3A": "DNMT3A"}),
        (
            "multimodal/msk_mcrc/mutations.maf.gz",
            966,
            {"APC": "APC", "KMT2C": "MLL3", "KMT2D": "MLL2"},
        ),
    ],
)
def test_real_mafs_against_pandas(real_data, name, samples, genes):
    maf = pd.read_csv(real_data / name, sep="\t", dtype=str)
    result = read(real_data / name, "mutations", genes=genes, build=None)
    assert len(result.samples) == samples
    changing = maf[maf.Variant_Classification.isin(NON_SILENT)]
    for column, (gene, old_name) in zip(result.values.T, genes.items(), strict=True):
        mutated = set(changing.Tumor_Sample_Barcode[changing.Hugo_Symbol.isin([gene, old_name])])
        assert len(mutated) > 20
        assert column.tolist() == [sample in mutated for sample in result.samples]


def test_the_real_leukaemia_maf_by_region(real_data):
    path = real_data / "formats/tcga_laml.maf.gz"
    maf = pd.read_csv(path, sep="\t", dtype=str)
    result = read(path, genes=["DNMT3A"])
    rows = maf[maf.Hugo_Symbol == "DNMT3A"].Tumor_Sample_Barcode.value_counts()
    np.testing.assert_array_equal(result.values.sum(axis=1), rows.reindex(result.samples).fillna(0))
    assert refusal(path, build="GRCh38").code == "wrong-genome-build"


def test_the_real_annovar_table_shows_its_build_under_any_name(real_data, save):
    path = save((real_data / "vcf/annovar/example.hg19_multianno.csv.gz").read_bytes(), "P1.csv")
    assert counts(path, genes=["DLGAP3"])["P1"]["DLGAP3:exonic"] >= 1
    assert refusal(path, build="GRCh38").code == "wrong-genome-build"


def test_an_annovar_table_saved_as_a_workbook(tmp_path):
    cells = [16, R702W, R702W, "C", "T", "exonic", "NOD2", "unknown"]
    path = tmp_path / "P1.hg19_multianno.xlsx"
    pd.DataFrame([cells], columns=ANNOVAR_HEADER.split(",")).to_excel(path, index=False)
    assert counts(path, drop_synonymous=True) == {"P1": {"NOD2:exonic": 1}}
    assert "effects-not-annotated" not in findings(path, drop_synonymous=True)
