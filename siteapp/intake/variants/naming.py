"""A name for a sample whose file doesn't give it one."""

import re
from pathlib import Path

from siteapp.intake.variants.problems import Remarks

_PLACEHOLDERS = {"", "tumor", "tumour", "sample", "unknown", "default"}
# Words that pipelines put in the names of files and folders.
_WORDS = (
    r"gz|bgz|g?vcf|txt|csv|tsv|xlsx|hg\d\d|multianno|annovar|somatic|snvs?|indels?|variants|"
    r"results|calls|output|(?:hard-)?filtered|pass|annotated|ann|vep|snpeff|mutect2?|strelka2?"
)
_ENDING = re.compile(rf"(?:(?:^|[._])(?:{_WORDS})|\.g|\.chr(?:\d\d?|X|Y))$", re.IGNORECASE)


def sample_name(given: str, path: Path, remarks: Remarks) -> str:
    """`given`, unless it is a placeholder such as TUMOR, which every patient's file would share."""
    if given.lower() not in _PLACEHOLDERS:
        return given
    for name in reversed(path.absolute().parts):
        while (shorter := _ENDING.sub("", name)) != name:
            name = shorter
        if name.lower() not in _PLACEHOLDERS:
            break
    remarks.add("sample-named-after-file", path, [name])
    return name
