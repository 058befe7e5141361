"""The reader's positions, alleles, filters and genotypes against htslib's."""

from collections import Counter, defaultdict
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from coordinator.contract.features import REGION_CLASSES
from siteapp.intake.findings import UnreadableError
from siteapp.intake.streams import open_bytes
from siteapp.intake.variants import vcf_records
from siteapp.intake.variants.alleles import Changes, trim
from siteapp.intake.variants.annotator import gene_models
from siteapp.intake.variants.genome import POSITION_BITS, chromosome_number
from siteapp.intake.variants.genotypes import ABSENT, has_genotypes, passes, read_genotypes
from siteapp.intake.variants.vcf_header import ALT, CHROM, FILTER, REF, read_header
from tests.intake.variants.helpers import R702W, read, record, study, vcf

cyvcf2 = pytest.importorskip("cyvcf2", reason="htslib has no Windows build")


def as_bytes(calls):
    """Samples × ploidy as bytes, padded to one width."""
    padded = np.full((len(calls), 6), ABSENT, np.int16)
    padded[:, : calls.shape[1]] = calls
    return padded.tobytes()


def ours(path):
    found = []
    with open_bytes(path) as stream:
        header = read_header(stream, path)
        samples = np.arange(len(header.samples))
        for records in vcf_records.read_records(stream, header, path):
            rows = np.arange(len(records))
            calls = {}
            if len(samples) and len(rows):
                typed = rows[has_genotypes(records, rows)]
                by_row = read_genotypes(records, typed, samples).transpose(1, 2, 0)
                calls = dict(zip(typed.tolist(), map(as_bytes, by_row), strict=True))
            texts = [records.texts(rows, column) for column in (CHROM, REF, ALT, FILTER)]
            for row, (chrom, ref, alt, flag) in enumerate(zip(*texts, strict=True)):
                found.append(
                    [chrom.decode(), ref.decode(), alt.decode(), passes(flag), calls.get(row)]
                )
            for entry, position in zip(found[-len(rows) :], records.positions(), strict=False):
                entry.append(position)
    return header.samples, found


def theirs(path):
    reader = cyvcf2.VCF(str(path))
    found = []
    for site in reader:
        calls = as_bytes(site.genotype.array()[:, :-1]) if "GT" in site.FORMAT else None
        passed = site.FILTERS in ([], ["PASS"])
        found.append([site.CHROM, site.REF, ",".join(site.ALT) or ".", passed, calls, site.POS])
    return reader.samples, found


def bare_copy(path, folder):
    """The same calls on one contig with only GT, as htslib rejects or crashes on the originals."""
    lines = ["##fileformat=VCFv4.3", '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    for line in path.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("##"):
            cells = line.split("\t")
            if not line.startswith("#"):
                cells[0] = "1"
                cells[7:] = [".", *(cell.partition(":")[0] or "." for cell in cells[8:])]
            lines.append("\t".join(cells))
    copy = folder / "bare.vcf"
    copy.write_text("\n".join([*lines, ""]), encoding="utf-8")
    return copy


def test_every_passed_conformance_file(real_data):
    paths = sorted(real_data.glob("vcf/hts-specs/*/passed/*.vcf"))
    for path in paths:
        expected = theirs(path)
        assert ours(path) == expected, path
        assert len(read(path).samples) == len(expected[0]), path
    assert len(paths) == 76


def test_failed_conformance_files_are_refused_or_read_rightly(real_data, tmp_path):
    outcomes = Counter()
    for path in sorted(real_data.glob("vcf/hts-specs/*/failed/*.vcf")):
        try:
            result, found = read(path), ours(path)
        except UnreadableError as error:
            assert error.finding.message and error.finding.fix
            outcomes["refused"] += 1
            continue
        if not result.samples:
            assert [finding.code for finding in result.findings] == ["no-samples"]
            outcomes["no samples"] += 1
        else:
            samples, expected = theirs(bare_copy(path, tmp_path))
            assert found[0] == samples, path
            assert [entry[3:] for entry in found[1]] == [entry[3:] for entry in expected], path
            outcomes["read"] += 1
    print(outcomes)
    assert outcomes.total() == 224


@pytest.mark.parametrize(("folder", "files"), [("callers", 10), ("1000genomes", 23)])
def test_real_files(real_data, folder, files):
    paths = sorted((real_data / "vcf" / folder).glob("*vcf*"))
    assert len(paths) == files
    for path in paths:
        assert ours(path) == theirs(path), path


def test_counts_from_files_split_by_chromosome(real_data):
    paths = [real_data / f"vcf/1000genomes/1KG_phase3_subset_chr{n}.vcf.gz" for n in ("22", "X")]
    models = gene_models("GRCh37")
    expected = defaultdict(int)
    for site in (site for path in paths for site in cyvcf2.VCF(str(path))):
        locus = chromosome_number(site.CHROM) << POSITION_BITS | site.POS
        for number, alt in enumerate(site.ALT, 1):
            if change := trim(locus, site.REF.encode(), alt.encode()):
                hits = models.annotate(Changes.of([change]).first, np.array([change.last]))
                carriers = (site.genotype.array()[:, :-1] == number).any(axis=1)
                for gene, region in zip(hits.gene, hits.region, strict=True):
                    expected[f"{models.genes[gene]}:{REGION_CLASSES[region]}"] += carriers
    genes = sorted({column.partition(":")[0] for column in expected})
    assert len(genes) > 300
    columns = [expected.get(name, np.zeros(1126)) for name in study(genes).columns("variants")]
    np.testing.assert_array_equal(read(paths, genes=genes).values, np.transpose(columns))


ALTS = ["T", "G", "A", *("C" + "T" * size for size in range(1, 11))]
META = [
    "##reference=GRCh37",
    "##contig=<ID=16>",
    '##FILTER=<ID=q10,Description="">',
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
    '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">',
]


@st.composite
def cohorts(draw):
    """VCFs whose records all lie in one coding exon of NOD2."""
    samples = draw(st.integers(1, 5))
    records = []
    for offset in draw(st.lists(st.integers(0, 20), min_size=1, max_size=12)):
        alts = ALTS[: draw(st.sampled_from([1, 1, 2, 3, 13]))]
        allele = st.sampled_from([".", "0", "0", *map(str, range(1, len(alts) + 1))])
        keys = draw(st.sampled_from(["GT", "GT:DP"]))
        cells = []
        for _ in range(samples):
            ploidy = draw(st.sampled_from([2, 2, 2, 1, 3]))
            call = draw(st.sampled_from("/|")).join(draw(allele) for _ in range(ploidy))
            cells.append(call + (draw(st.sampled_from(["", ":.", ":30"])) if keys != "GT" else ""))
        flag = draw(st.sampled_from(["PASS", "PASS", ".", "q10"]))
        records.append(
            record(R702W + offset, " ".join(cells), "C", ",".join(alts), flag=flag, keys=keys)
        )
    text = vcf(*records, samples=" ".join(f"S{n}" for n in range(samples)), meta=META)
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cohorts(), st.sampled_from(["a.vcf", "a.vcf.gz"]), st.sampled_from([1, 90, 1 << 20]))
def test_random_files(save, text, name, block_bytes):
    path = save(text, name)
    carried = defaultdict(set)
    for site in cyvcf2.VCF(str(path)):
        for sample, call in enumerate(site.genotypes if site.FILTER is None else ()):
            carried[sample] |= {(site.POS, site.ALT[n - 1]) for n in call[:-1] if n > 0}
    with patch.object(vcf_records, "BLOCK_BYTES", block_bytes):
        assert ours(path) == theirs(path)
        values = np.nan_to_num(read(path).values)
    assert values[:, 0].tolist() == [len(carried[sample]) for sample in range(len(values))]
    assert not values[:, 1:].any()
