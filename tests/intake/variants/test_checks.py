"""Files that must be refused, the limits, and stopping."""

import gzip
import re
import struct
import threading
import tracemalloc
import zlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from coordinator.contract.errors import CancelledError
from siteapp.intake.findings import UnreadableError
from siteapp.intake.variants import is_variant_file, read_variants, repeats, vcf_records
from tests.intake.variants.helpers import (
    G908R,
    R702W,
    counts,
    findings,
    read,
    record,
    refusal,
    study,
    vcf,
)

TWO = vcf(
    record(R702W, "0/1:30 0/0:31", keys="GT:DP"),
    record(G908R, "0/0:32 0/1:33", keys="GT:DP"),
    samples="A B",
)


def bgzip(*blocks):
    packed = b""
    for block in blocks:
        body = zlib.compress(block, wbits=-15)
        packed += b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack(
            "<H", len(body) + 25
        )
        packed += body + struct.pack("<II", zlib.crc32(block), len(block))
    return packed


def long_vcf(sites, order=1):
    """Sites in an intron of DMD, a long gene."""
    return vcf(*(record(32_900_000 + n, chrom="X") for n in range(sites)[::order]))


@pytest.mark.parametrize(
    "meta",
    [
        ["##contig=<ID=chr16,length=90338345>", "##reference=hg19.fa"],
        ["##contig=<ID=16,length=88827254>"],
        ["##reference=file:///hg19/Homo_sapiens_assembly38.fasta"],
        ["##contig=<ID=16,assembly=b36>"],
        ["##reference=GRCm39.fa"],
    ],
)
def test_a_header_of_another_build(save, meta):
    assert refusal(save(vcf(record(R702W), meta=meta))).code == "wrong-genome-build"


def test_contig_lengths_beat_a_reference_line_left_from_before_a_liftover(save):
    meta = ["##reference=hg38.fa", "##contig=<length=90354753,ID=chr16>"]
    assert counts(save(vcf(record(R702W), meta=meta))) == {"P1": {"NOD2:exonic": 1}}


def test_files_that_state_no_build(save):
    path = save(vcf(record(R702W), meta=["##reference=/jobs/1b38f/genome.fa"]))
    assert findings(path)["genome-build-unconfirmed"].level == "warning"
    assert refusal(path, "mutations", build=None).code == "genome-build-unknown"
    assert "16:95000000" in refusal(save(vcf(record(95_000_000), meta=[]))).message


def test_the_real_hg18_cohort_is_caught(real_data):
    for build in ("GRCh37", "GRCh38"):
        assert "hg18" in refusal(real_data / "vcf/callers/CEU_Exon.b36.vcf.gz", build=build).message


def test_hg18_with_no_header_is_caught_by_its_name_or_its_positions(save):
    assert "hg18" in refusal(save(vcf(record(R702W), meta=[]), "cohort_hg18.vcf")).message
    assert read(save(vcf(record(R702W), meta=[]), "plate_B36.vcf")).samples == ["P1"]
    places = [start + step for start in range(10**6, 10**8, 10**6) for step in (0, 40, 90)]
    path = save(vcf(*(record(place, chrom="4") for place in places), meta=[]))
    assert "another build" in refusal(path).message


def test_an_exome_with_no_header_shows_its_build(real_data, save):
    text = gzip.decompress((real_data / "vcf/callers/exome_Pfeiffer.vcf.gz").read_bytes())
    # Only chromosome 2's first part, where no position is past the end on either build.
    path = save(b"\n".join(re.findall(rb"(?m)^(?:#CHROM|2\t\d{8}\t).*", text)) + b"\n")
    assert "genome-build-unconfirmed" not in findings(path)
    assert "the file is on GRCh37" in refusal(path, build="GRCh38").message


@pytest.mark.parametrize("lost", [3, 4, 5, 6, 7, 8, 20, 40])
def test_text_cut_inside_its_last_line(save, lost):
    assert refusal(save(TWO[:-lost])).code == "truncated"


def test_cut_and_damaged_archives(save):
    packed = gzip.compress(TWO.encode())
    assert refusal(save(packed[:-9])).code == "truncated"
    assert refusal(save(packed[:-8] + b"\0" * 8)).code == "truncated"
    assert refusal(save(b"")).code == "truncated"
    *first, last = TWO.encode().splitlines(keepends=True)
    assert counts(save(bgzip(*first, last, b""))) == counts(save(TWO))
    assert refusal(save(bgzip(*first))).code == "truncated"


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("0/1:33", "0/2:33", "Line 5 has a genotype with an allele number"),
        ("0/1:33", "01-Jan:33", "Line 5 has '01-Jan'"),
        ("\t0/0:31", "", "Line 4 has 10 columns"),
        ("0/0:31", "0/0:31\t0/1:3", "Line 4 has 12 columns"),
        (str(G908R), "5.08E+07", "Line 5 has '5.08E+07'"),
        ("GT:DP", "DP:GT", "must start with GT"),
        ("\tC\tT\t", "\tC\tT,,G\t", "in place of REF and ALT"),
        ("\n", "\r", "carriage return"),
        ("A\tB", "A\tA", "2 sample columns are named 'A'"),
        ("\t", ",", "separated by tabs"),
    ],
)
def test_a_broken_line_is_named(save, old, new, named):
    assert named in refusal(save(TWO.replace(old, new))).message


def test_a_missing_file(tmp_path):
    assert refusal(tmp_path / "gone.vcf").code == "cannot-open"


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(0, len(TWO)), st.integers(0, 12), st.text("\t\n\r\0 ./|:,#<>-019CTé", max_size=4)
)
def test_damage_never_crashes_the_reader(save, start, length, insert):
    try:
        result = read(save(TWO[:start] + insert + TWO[start + length :]))
    except UnreadableError as error:
        assert error.finding.fix
    else:
        assert result.values.shape == (len(result.samples), 9)


def test_limits(save, monkeypatch):
    endless_line = gzip.compress(vcf().encode()) + gzip.compress(b"A" * (1 << 20)) * 70
    assert refusal(save(endless_line)).code == "too-large"
    assert refusal(save(gzip.compress(b"#" * (1 << 20)) * 70)).code == "too-large"
    padded = record(1000, info="A" * (1 << 20)).replace(" ", "\t") + "\n"
    bomb = gzip.compress(vcf().encode()) + gzip.compress(padded.encode()) * 4000
    assert "inflates" in refusal(save(bomb)).message
    wide = vcf(samples=" ".join(f"S{n}" for n in range(60_000)))
    assert refusal(save(wide), genes=[f"G{n}" for n in range(1000)]).code == "too-large"


@pytest.fixture
def small_memory(monkeypatch):
    monkeypatch.setattr(vcf_records, "BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr(repeats, "MEMORY_BYTES", 1 << 17)


def test_memory_does_not_grow_with_the_file(save, small_memory):
    peaks = []
    for sites in (10, 25_000, 100_000):
        path = save(long_vcf(sites))
        tracemalloc.start()
        assert read(path, genes=["DMD"]).values.sum() == sites
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 200_000


def test_a_repeat_too_far_back_to_remember_is_refused(save, small_memory):
    assert read(save(long_vcf(20_000, order=-1)), genes=["DMD"]).values.sum() == 20_000
    again = record(32_900_000, chrom="X").replace(" ", "\t") + "\n"
    assert refusal(save(long_vcf(20_000) + again), genes=["DMD"]).code == "unsorted-vcf"


def test_progress_rises_and_cancelling_leaves_no_thread(save):
    paths = [save(vcf(record(R702W), samples=f"P{n}"), f"{n}.vcf") for n in range(20)]
    shares = []
    result = read_variants(paths, "variants", study(), lambda share, _: shares.append(share))
    assert result.samples == [f"P{n}" for n in range(20)]
    assert shares == sorted(shares) and 0.9 < shares[-1] <= 1

    def cancel(share, _):
        if share > 0.2:
            raise CancelledError

    before = threading.active_count()
    with pytest.raises(CancelledError):
        read_variants(paths, "variants", study(), cancel)
    assert threading.active_count() == before


def test_which_files_are_variant_files(save):
    maf = "#version 2.4\nHugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\n"
    assert is_variant_file(save(TWO, "calls.txt.gz"))
    assert is_variant_file(save("damaged", "calls.g.vcf"))
    assert is_variant_file(save(maf, "data_mutations.txt"))
    assert is_variant_file(save('"Chr";"Start";"End";"Ref";"Alt";"Func.refGene"\n', "P1.csv"))
    assert not is_variant_file(save("Hugo_Symbol\tEntrez_Gene_Id\tS1\nTP53\t7157\t1\n", "a.txt"))
    assert not is_variant_file(save("Tumor_Sample_Barcode\tFAB_classification\n", "annot.tsv"))
    assert not is_variant_file(save(b"TBI\1", "calls.vcf.gz.tbi"))
