"""A VCF's header: its samples, which of them are normals, and what it says of the build."""

import codecs
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from siteapp.intake.streams import MAX_LINE_BYTES, MIB
from siteapp.intake.variants.genome import ELSEWHERE, chromosome_number
from siteapp.intake.variants.problems import COPY_AGAIN, refusal

FIXED_COLUMNS = ("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT")
CHROM, POS, _, REF, ALT, _, FILTER, INFO, FORMAT, FIRST_SAMPLE = range(10)
MAX_HEADER_LINES = 1_000_000

_USE_THE_ORIGINAL = "Use the file as the variant caller wrote it, not a copy saved by an editor."
_JOINT_STEPS = re.compile(
    r"CombineGVCFs|GenomicsDBImport|gendb://|GLnexus|ApplyVQSR|ApplyRecalibration"
)


@dataclass(frozen=True)
class VcfHeader:
    """`meta` is the text of the `##` lines, and `lines` counts all lines before the records."""

    meta: str
    samples: list[str]
    columns: int
    lines: int

    def values(self, key: str) -> list[str]:
        found = re.findall(rf"^##{key}=(.*)$", self.meta, re.MULTILINE | re.IGNORECASE)
        return [value.strip() for value in found]

    def attribute(self, key: str, name: str) -> list[str]:
        """One attribute from each line such as `##key=<name=value,...>`; "" where it's absent."""
        pattern = re.compile(rf'[<,]\s*{name}="*([^,>"]*)', re.IGNORECASE)
        return [match[1] if (match := pattern.search(line)) else "" for line in self.values(key)]

    def chromosome_lengths(self) -> dict[int, int]:
        pairs = zip(self.attribute("contig", "ID"), self.attribute("contig", "length"), strict=True)
        lengths = {
            chromosome_number(name): int(length)
            for name, length in pairs
            # Some converters write 0 or the largest integer when they don't know a length.
            if length.isdecimal() and len(length) < 10 and int(length)
        }
        lengths.pop(ELSEWHERE, None)
        return lengths

    def reference_names(self) -> list[str]:
        assemblies = dict.fromkeys(self.attribute("contig", "assembly"))
        return [*self.values("reference"), *self.values("assembly"), *assemblies]

    def tumours_and_normals(self) -> tuple[list[int], list[int]]:
        """The samples that the header marks as such. Normals count only beside a tumour."""
        tumours = self._marked("tumou?r_sample", "Derived", {"TUMOR", "TUMOUR"})
        normals = self._marked("normal_sample", "Original", {"NORMAL"})
        return tumours, [n for n in normals if tumours and n not in tumours]

    def _marked(self, key: str, role: str, generic: set[str]) -> list[int]:
        named = {*self.values(key), *self.attribute("PEDIGREE", role)}
        return [
            n for n, name in enumerate(self.samples) if {name} & named or name.upper() in generic
        ]

    def own_name(self, sample: str) -> str:
        """The name that a `##SAMPLE` line gives to a column such as TUMOR."""
        ids, names = self.attribute("SAMPLE", "ID"), self.attribute("SAMPLE", "SampleName")
        return dict(zip(ids, names, strict=True)).get(sample) or sample

    def shows_joint_calling(self) -> bool:
        return _JOINT_STEPS.search(self.meta) is not None


def read_header(stream: BinaryIO, path: Path) -> VcfHeader:
    """Read up to and including the line that names the columns."""
    meta = []
    room = MAX_LINE_BYTES
    for number in range(1, MAX_HEADER_LINES):
        raw = stream.readline(room)
        room -= len(raw)
        if not room:
            break
        line = raw.removeprefix(codecs.BOM_UTF8).strip()
        if b"\r#" in line:
            message = "The lines end in a bare carriage return, which VCF doesn't allow."
            raise refusal(path, "bad-vcf-header", message, _USE_THE_ORIGINAL)
        if raw and line[:6].upper() != b"#CHROM" and line[:1] in b"#":
            meta.append(line.decode(errors="replace"))
            continue
        columns = _column_names(line, path, f"line {number}")
        if not raw.endswith(b"\n"):
            raise refusal(path, "truncated", "The file ends inside its header.", COPY_AGAIN)
        return VcfHeader("\n".join(meta), columns[FIRST_SAMPLE:], len(columns), number)
    message = f"The header is longer than {MAX_LINE_BYTES // MIB} MiB or a million lines."
    raise refusal(path, "too-large", message, "Check that this is a VCF.")


def _column_names(line: bytes, path: Path, place: str) -> list[str]:
    try:
        columns = [name.strip(" \0") for name in line.decode().split("\t")]
    except UnicodeDecodeError:
        message = "The file is not VCF text in UTF-8."
        fix = "Export it as VCF, plain or gzip. For BCF, `bcftools view` does that."
        raise refusal(path, "bad-vcf-header", message, fix, place) from None
    fixed = tuple(name.upper() for name in columns[:FIRST_SAMPLE])
    if fixed not in (FIXED_COLUMNS, FIXED_COLUMNS[:FORMAT]):
        message = (
            f"At {place} a VCF needs the columns {', '.join(FIXED_COLUMNS)}, in that order and "
            "separated by tabs."
        )
        raise refusal(path, "bad-vcf-header", message, _USE_THE_ORIGINAL, place)
    for name, times in Counter(columns[FIRST_SAMPLE:]).items():
        if times > 1 or not name:
            message = f"{times} sample columns are named {name!r}."
            raise refusal(path, "duplicate-samples", message, "Give each its own name.", place)
    return columns
