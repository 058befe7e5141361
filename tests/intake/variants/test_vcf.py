"""What counts, for whom, in a VCF."""

import gzip
import re

import numpy as np
import pytest

from tests.intake.variants.helpers import (
    G908R,
    L1007FS,
    NOD2_INTRON,
    R702W,
    TP53_R175H,
    all_genes,
    counts,
    findings,
    read,
    record,
    vcf,
)

ONE = {"NOD2:exonic": 1}
CLEAN = vcf(
    record(NOD2_INTRON, "1/1 0/0"),
    record(R702W, "0/1 ./."),
    record(L1007FS, "0|1 1|0", "G", "GC"),
    samples="007 1E5",
)
CLEAN_COUNTS = {"007": {"NOD2:exonic": 2, "NOD2:intronic": 1}, "1E5": ONE}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\t\n"),
        CLEAN.rstrip(),
        CLEAN.replace("\n16\t", "\nchr16\t"),
        CLEAN.replace("\n16\t", "\nNC_000016.9\t"),
        CLEAN.replace("\tC\tT\t", "\tc\tt\t").replace("PASS", "pass"),
        CLEAN.replace("0|1", "|0|1").replace("v4.2", "v4.4"),
    ],
)
@pytest.mark.parametrize("name", ["calls.vcf", "calls.vcf.gz", "calls.txt"])
def test_spellings_of_one_file(save, text, name):
    assert counts(save(text, name)) == CLEAN_COUNTS


@pytest.mark.parametrize(
    ("call", "alt", "expected"),
    [
        ("1/1", "T", 1),
        ("1", "T", 1),
        ("./1", "T", 1),
        ("0", "T", 0),
        ("1/2", "T,G", 2),
        ("0/0/2", "T,G", 1),
        ("0/1", "T,<NON_REF>", 1),
        ("0/2", "T,<NON_REF>", 0),
        ("0/0", "<*>", 0),
        ("1/2", "*,T", 1),
        ("0/1", "<DEL>", 0),
    ],
)
def test_each_allele_carried_counts_once(save, call, alt, expected):
    assert read(save(vcf(record(R702W, call, alt=alt)))).values.tolist() == [[expected] + [0] * 8]


def test_failed_sites_and_failed_calls_are_left_out(save):
    path = save(
        vcf(
            record(R702W, "0/1 0/1", flag="LowQual"),
            record(G908R, "0/1:PASS 0/1:lowGQ", keys="GT:FT"),
            record(L1007FS, "0/1 0/0:.", keys="GT:FT", flag="."),
            samples="A B",
        )
    )
    assert counts(path) == {"A": {"NOD2:exonic": 2}, "B": {}}
    assert findings(path)["filtered-variants"].examples == ("LowQual",)


def test_a_file_in_which_nothing_passes_is_flagged(save):
    assert "nothing-passes-filters" in findings(save(vcf(record(R702W, flag="KEEP"))))


def test_a_variant_listed_twice_counts_once(save):
    path = save(vcf(record(R702W - 1, ref="AC", alt="AT"), record(R702W), record(R702W, alt="G")))
    assert counts(path) == {"P1": {"NOD2:exonic": 2}}
    assert findings(path)["repeated-variants"].examples == (f"16:{R702W}",)


def test_a_row_is_the_same_alone_and_in_a_joint_file(save):
    # B's deletion pads A's substitution over the exon's end, and B's site is missing for A.
    joint = vcf(
        record(NOD2_INTRON, "./. 0/1"),
        record(NOD2_INTRON + 9, "0/2 0/1", "C" + "A" * 9000, "C,T" + "A" * 9000),
        samples="A B",
    )
    alone = vcf(record(NOD2_INTRON + 9), samples="A")
    together = counts(save(joint, "joint.vcf"))
    assert together["A"] == counts(save(alone))["A"] == {"NOD2:intronic": 1}
    assert together["B"] == {"NOD2:intronic": 1, "NOD2:exonic": 1}


def test_joint_calling_is_noted_as_outside_the_promise(save):
    assert "outside the privacy promise" in findings(save(CLEAN))["joint-calling"].message
    assert findings(save(vcf(record(R702W)))) == {}
    split_out = vcf(record(R702W), meta=["##reference=b37", "##source=ApplyVQSR"])
    assert "joint-calling" in findings(save(split_out))


def test_a_sample_with_no_call_is_unknown_not_free_of_variants(save):
    path = save(vcf(record(1000, "0/0 ./."), record(R702W, "./. ./."), samples="A B"))
    result = read(path)
    assert not result.values[0].any()
    assert np.isnan(result.values[1]).all()
    assert findings(path)["no-calls"].examples == ("B",)
    assert findings(path)["many-missing-calls"].examples == ("A",)


def test_files_without_records_genotypes_or_samples(save):
    assert np.isnan(read(save(vcf())).values).all()
    assert counts(save(vcf()), "mutations") == {"P1": {}}
    depth_only = save(vcf(record(R702W, "30", keys="DP")))
    assert np.isnan(read(depth_only).values).all()
    assert "no-genotype-field" in findings(depth_only)
    sites = save("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n")
    assert read(sites).values.shape == (0, 9)
    assert "no-samples" in findings(sites)


def test_study_genes_by_old_name_or_with_no_model(save):
    found = counts(save(vcf(record(R702W))), genes=["CARD15", "NOD2", "NOSUCHGENE"])["P1"]
    assert found.pop("CARD15:exonic") == found.pop("NOD2:exonic") == 1
    assert list(found.values()) == [None] * 9


def test_files_split_by_chromosome_or_type_add_up(save):
    paths = [
        save(vcf(record(R702W, "0/1 0/0"), record(L1007FS, "0/1 0/0"), samples="A B"), "1.vcf"),
        save(vcf(record(G908R, "0/1 0/0", alt="CA"), samples="B A"), "2.vcf"),
        save(vcf(record(TP53_R175H, "0/1 0/1", chrom="17"), samples="A C"), "3.vcf"),
    ]
    assert counts(paths, genes=["NOD2", "TP53"]) == {
        "A": {"NOD2:exonic": 2, "TP53:exonic": 1},
        "B": ONE,
        "C": {"TP53:exonic": 1},
    }
    assert findings(paths, genes=["NOD2", "TP53"]).keys() == {"joint-calling", "chromosomes-empty"}


def test_two_copies_of_a_sample_are_an_error(save):
    found = findings([save(CLEAN, "raw.vcf"), save(CLEAN, "filtered.vcf.gz")])
    assert found["overlapping-variant-files"].level == "error"


def test_a_forgotten_chromosome_is_unknown(save):
    path = save(vcf(*(record(R702W + 30 * step) for step in range(1000))))
    found = counts(path, genes=["NOD2", "TP53", "SRY"])["P1"]
    assert {column for column, value in found.items() if value is None} == {
        column for column in found if column.startswith("TP53")
    }
    assert found["TP53:exonic"] is None
    assert findings(path, genes=["TP53"])["chromosomes-unknown"].examples == ("17",)


def test_contig_names_that_are_not_understood_give_no_zeros(save):
    path = save(vcf(record(R702W, chrom="CM000678.1")))
    assert np.isnan(read(path).values).all()
    assert findings(path)["other-contigs"].examples == ("CM000678.1",)


def test_a_pair_gives_the_tumour_its_own_mutations_under_the_files_name(save):
    pair = vcf(
        record(L1007FS, "0/1 0/1", "G", "GC"),
        record(TP53_R175H, "0/0 0/1", "CA", "C", chrom="17"),
        samples="NORMAL TUMOR",
    )
    paths = [save(pair, "P.1.mutect2.filtered.vcf.gz"), save(pair, "P2/results/somatic.indels.vcf")]
    found = counts(paths, "mutations", genes=["NOD2", "TP53"], build=None)
    assert found == {"P.1": {"TP53": 1}, "P2": {"TP53": 1}}
    assert "joint-calling" not in findings(paths, "mutations")


def test_one_patients_normal_never_hides_anothers_mutation(save):
    meta = ["##reference=hg19", "##tumor_sample=T1", "##normal_sample=N1"]
    merged = vcf(record(L1007FS, "0/1 0/0 0/1", "G", "GC"), samples="N1 T1 T2", meta=meta)
    assert counts(save(merged), "mutations") == {"T1": {}, "T2": {"NOD2": 1}}


@pytest.mark.parametrize(
    ("name", "passed"), [("strelka_somatic_snv", 70), ("mutect2_tumour_normal", 119)]
)
def test_somatic_callers_moved_into_a_gene(real_data, save, name, passed):
    """The real files are on a toy genome, which DMD's 2 million bases can hold."""
    text = gzip.decompress((real_data / f"vcf/callers/{name}.vcf.gz").read_bytes()).decode()
    text = re.sub(r"(?m)^##contig.*\n", "", text)
    text = re.sub(r"(?m)^1\t(\d+)", lambda match: f"X\t{32_000_000 + int(match[1])}", text)
    result = read(save(text, "P7.vcf"), genes=["DMD"])
    assert (result.samples, result.values.sum()) == (["P7"], passed)


def csq(*entries):
    return "CSQ=" + ",".join(f"{allele}|{effect}|LOW|NOD2" for allele, effect in entries)


@pytest.mark.parametrize(
    ("alt", "call", "info", "expected"),
    [
        ("T", "0/1", csq(("T", "synonymous_variant"), ("T", "intron_variant")), 0),
        ("T", "0/1", csq(("T", "synonymous_variant"), ("T", "missense_variant")), 1),
        ("T", "0/1", "ANN=T|splice_region_variant&synonymous_variant|LOW|NOD2", 0),
        ("T,G", "0/1", csq(("T", "synonymous_variant"), ("G", "stop_gained")), 0),
        ("T,G", "0/2", csq(("T", "synonymous_variant"), ("G", "stop_gained")), 1),
        ("T", "0/1", "Func.refGene=exonic;ExonicFunc.refGene=synonymous_SNV;ALLELE_END", 0),
        (
            "T,G",
            "0/2",
            "ExonicFunc.refGene=synonymous_SNV;ALLELE_END;ExonicFunc.refGene=stopgain;ALLELE_END",
            1,
        ),
        ("T", "0/1", "ExonicFunc.refGene=unknown;ALLELE_END", 1),
        ("T,CA", "0/1", csq(("T", "synonymous_variant"), ("A", "frameshift_variant")), 0),
        ("CA", "0/1", ".", 1),
    ],
)
def test_synonymous_variants_go_only_where_the_study_says(save, alt, call, info, expected):
    path = save(vcf(record(R702W, call, alt=alt, info=info)))
    assert read(path).values.sum() == 1
    for result in read(path, drop_synonymous=True), read(path, "mutations"):
        assert result.values.sum() == expected
        assert not [finding for finding in result.findings if finding.level == "error"]


def test_dropping_synonymous_variants_needs_an_annotation(save):
    path = save(vcf(record(NOD2_INTRON), record(R702W), record(G908R, "0/0")))
    for found in findings(path, drop_synonymous=True), findings(path, "mutations"):
        error = found["effects-not-annotated"]
        assert (error.level, error.examples) == ("error", (f"16:{R702W}",))


def test_an_annotation_changes_no_count(real_data, save):
    path = real_data / "vcf/callers/vep_HCC1395_tumour_normal.vcf.gz"
    bare = re.sub(rb";CSQ=[^\t]*", b"", gzip.decompress(path.read_bytes()))
    study = {"genes": all_genes("GRCh38"), "build": "GRCh38"}
    annotated = read(path, **study).values
    assert annotated.sum() > 150
    np.testing.assert_array_equal(read(save(bare), **study).values, annotated)
    assert 0 < read(path, drop_synonymous=True, **study).values.sum() < annotated.sum()
