"""Small studies and files for the tests of reading tables."""

from coordinator.contract.features import (
    BinaryOutcome,
    DataRequest,
    Features,
    Outcome,
    SurvivalOutcome,
)
from siteapp.intake.choices import Choices
from siteapp.intake.load import load_cohort

ICB_GENES = (
    *("IFNG", "STAT1", "CXCL9", "CXCL10", "IDO1", "HLA-DRA", "CD274", "CMTM6", "CMTM4", "DRG2"),
    *("RAB11A", "RAB8A", "SNX1", "SNX2", "SNX27", "VPS35"),
)
BENEFIT = Outcome(binary=BinaryOutcome(source="recist", positive=("CR", "PR", "SD")))
LABEL = Outcome(binary=BinaryOutcome(source="column"))
SURVIVAL = Outcome(survival=SurvivalOutcome(bin_edges_days=(365.0,)))


def study(outcome=BENEFIT, **kinds):
    """A request in which each kind is given by its Features, or just by their names."""
    features = {
        kind: block if isinstance(block, Features) else Features(names=tuple(block))
        for kind, block in kinds.items()
    }
    return DataRequest(features=features, outcome=outcome)


def tpm(*genes):
    return Features(names=genes, unit="tpm", transform="log2")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def load(request, *paths, answers=None, **options):
    cohort, report = load_cohort(request, paths, Choices(files=answers or {}), **options)
    assert (cohort is None) == (not report.ok) == bool(codes(report, "error"))
    assert all(finding.message and finding.fix for finding in report.findings)
    return cohort, report


def loaded(request, *paths, **options):
    cohort, report = load(request, *paths, **options)
    assert cohort is not None, report.findings
    return cohort


def codes(report, level=None):
    return {finding.code for finding in report.findings if level in (None, finding.level)}


def finding(report, code):
    matches = [one for one in report.findings if one.code == code]
    assert matches, report.findings
    return matches[0]


def open_questions(report):
    return {one.key: one.value for one in report.decisions if one.must_confirm}
