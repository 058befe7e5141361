"""A name for a sample whose file doesn't give it one."""

import re
import unicodedata
from pathlib import PureWindowsPath

_PLACEHOLDERS = {"", "tumor", "tumour", "sample", "unknown", "default"}
# Words that pipelines put in the names of files and folders.
_TOOL_WORDS = (
    r"rsem|salmon|kallisto|htseq|star|featurecounts|quant|abundance|genes?|results|counts?|"
    r"rna_seq|augmented|readspergene|aligned|sortedbycoord|sorted|out|mirnas?|mirbase21|"
    r"quantification|methylation_array|sesame|level3betas|image|tpm|fpkm|"
    r"hg(?:18|19|38)|grch3[78]|multianno|annovar|somatic|snvs?|indels?|variants|calls|output|"
    r"(?:hard-)?filtered|pass|annotated|ann|vep|snpeff|mutect2?|strelka2?|"
    r"bam|sam|cram|sf|tab|tsv|csv|txt|xlsx|b?gz|g?vcf|nii|nrrd|mha"
)
_TOOL_ENDING = re.compile(
    rf"(?:(?:^|[._-])(?:{_TOOL_WORDS})|\.g|\.chr(?:\d\d?|X|Y))$", re.IGNORECASE
)
_TOOL_START = re.compile(r"^(?:rsem|salmon|kallisto|htseq|star)[._-]", re.IGNORECASE)


def is_placeholder(name: str) -> bool:
    return name.lower() in _PLACEHOLDERS


def sample_name(path: str) -> str:
    """The name of a file without its tools' words, or of its folder if nothing else is left."""
    for part in reversed(PureWindowsPath(unicodedata.normalize("NFC", path)).parts):
        while (shorter := _TOOL_ENDING.sub("", part)) != part:
            part = shorter
        if not is_placeholder(part := _TOOL_START.sub("", part)):
            return part
    return path
