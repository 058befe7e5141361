"""Everything that reading variant files can tell the officer."""

from collections.abc import Sequence
from pathlib import Path

from siteapp.intake.findings import Finding, Level, UnreadableError
from siteapp.intake.review import MAX_EXAMPLES, unreadable
from siteapp.intake.sample_names import is_placeholder, sample_name

COPY_AGAIN = "Copy or export the file again from its source."
NOTHING_TO_DO = "Nothing needs doing."

_CATALOGUE: dict[str, tuple[Level, str, str]] = {
    "overlapping-variant-files": (
        "error",
        "Several files hold calls for the same sample and the same stretch of the genome.",
        "Keep one set of calls for each sample. If these are different patients, give their "
        "samples different names.",
    ),
    "effects-not-annotated": (
        "error",
        "The study leaves out synonymous variants, and nothing says whether these coding "
        "variants are synonymous.",
        "Load the calls as a MAF, or after annotation with VEP, SnpEff or ANNOVAR.",
    ),
    "no-samples": (
        "warning",
        "The file names no samples, so it was not used.",
        "Export the calls with their samples and genotypes.",
    ),
    "no-calls": (
        "warning",
        "These samples have no genotype calls at all, so their variants are unknown.",
        "Check that calling finished and that the file has a GT field.",
    ),
    "no-variants": (
        "warning",
        "The file holds a header and no variants.",
        "Check that calling finished and that the file was copied whole.",
    ),
    "nothing-passes-filters": (
        "warning",
        "Every record that the study could use failed a filter, so no variant was counted.",
        "Check the FILTER column: only PASS or a dot lets a variant count.",
    ),
    "no-genotype-field": (
        "warning",
        "These records have no GT field, so nobody counts as carrying them.",
        "Export the calls with a GT field.",
    ),
    "many-missing-calls": (
        "warning",
        "Over a fifth of these samples' calls in the study's genes are missing. A missing call "
        "counts as not carrying the variant.",
        "That is right for merged single-sample files. Otherwise check these samples' coverage.",
    ),
    "no-final-line-break": (
        "warning",
        "The last line looks whole but has no line break, so the file may have been cut there.",
        "Compare the file's size with its source.",
    ),
    "chromosomes-unknown": (
        "warning",
        "Some samples' files leave out these chromosomes, so the study's genes there are unknown "
        "for them.",
        "Add the files for these chromosomes, or check that the files were copied whole.",
    ),
    "chromosomes-empty": (
        "warning",
        "Some samples have no records on these chromosomes, so they count as having no variants "
        "in the study's genes there.",
        "If these chromosomes are in other files, add those files.",
    ),
    "genome-build-unconfirmed": (
        "warning",
        "The file doesn't state its genome build, and its variants don't show it. It was read as "
        "the study's build.",
        "Ask whoever called the variants which build they used.",
    ),
    "genes-not-in-refseq": (
        "warning",
        "These study genes have no RefSeq model on this build, so their values are unknown.",
        "Tell the consortium lead.",
    ),
    "somatic-calls-as-variants": (
        "warning",
        "This study counts the variants that a patient carries, and these are a tumour's calls.",
        "If the study is about inherited variants, load germline calls instead.",
    ),
    "unknown-variant-class": (
        "warning",
        "These classes don't say whether a variant is silent. Unless the sample has another "
        "mutation in the gene, the gene is unknown for it.",
        "Use the standard classes, such as Missense_Mutation or Silent.",
    ),
    "unknown-mutated-genes": (
        "warning",
        "These names match no one approved gene, so their mutations were not counted.",
        "If any is a study gene, replace it with its approved symbol.",
    ),
    "genes-never-mutated": (
        "warning",
        "No sample has a mutation in these study genes. They count as not mutated.",
        "Check that the assay covers these genes.",
    ),
    "alleles-not-counted": (
        "warning",
        "These alleles are not spelled out in bases, as with structural "
        "variants, so they were not counted.",
        "Nothing needs doing for structural variants. Otherwise export the calls again.",
    ),
    "filtered-variants": (
        "note",
        "These records failed a filter, or are marked as not carried, and were left out.",
        NOTHING_TO_DO,
    ),
    "other-contigs": (
        "note",
        "Records outside chromosomes 1 to 22, X and Y were left out.",
        NOTHING_TO_DO,
    ),
    "repeated-variants": (
        "note",
        "These variants are listed more than once. Each counts once for a sample.",
        NOTHING_TO_DO,
    ),
    "normal-samples": (
        "note",
        "These are the normal samples of tumour/normal calls. Only the tumours were used.",
        NOTHING_TO_DO,
    ),
    "sample-named-after-file": (
        "note",
        "These samples have no name of their own, so each is named after its file or folder.",
        "If that is not the sample's id, rename the file.",
    ),
    "joint-calling": (
        "note",
        "These samples may have been called or filtered together, which lets one patient's reads "
        "affect another's genotypes. That step is outside the privacy promise.",
        "For the full promise, load files that were called one patient at a time.",
    ),
}


class Remarks:
    """Findings gathered by code, so that a thousand files don't give a thousand findings."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._examples: dict[str, list[str]] = {}
        self._paths: dict[str, dict[Path, None]] = {}

    def add(self, code: str, path: Path, examples: Sequence[str], count: int | None = None) -> None:
        """Note `count` cases, by default one an example. No cases give no finding."""
        if cases := len(examples) if count is None else count:
            self._counts[code] = self._counts.get(code, 0) + cases
            self._paths.setdefault(code, {})[path] = None
            known = self._examples.get(code, [])
            self._examples[code] = list(dict.fromkeys([*known, *examples]))[:MAX_EXAMPLES]

    def sample_name(self, given: str, path: Path) -> str:
        """`given`, or else the file's name with a remark, if every patient's file would say it."""
        if not is_placeholder(given):
            return given
        name = sample_name(str(path.absolute()))
        self.add("sample-named-after-file", path, [name])
        return name

    def __contains__(self, code: str) -> bool:
        return code in self._counts

    def absorb(self, other: "Remarks") -> None:
        for code, paths in other._paths.items():
            self.add(code, next(iter(paths)), other._examples[code], other._counts[code])
            self._paths[code] |= paths

    def findings(self) -> list[Finding]:
        found = []
        for code, (level, message, fix) in _CATALOGUE.items():
            if paths := list(self._paths.get(code, ())):
                finding = Finding(
                    level=level,
                    code=code,
                    file=paths[0].name,
                    message=message,
                    fix=fix,
                    place=f"this file and {len(paths) - 1} more" if len(paths) > 1 else "",
                    count=self._counts[code],
                    examples=tuple(self._examples[code]),
                )
                found.append(finding)
        return found


def refusal(path: Path, code: str, message: str, fix: str, place: str = "") -> UnreadableError:
    return unreadable(code, path.name, message, fix, place)


def quoted(value: bytes) -> str:
    """A cell of a file, short enough for a message."""
    return repr(value[:40].decode(errors="replace"))
