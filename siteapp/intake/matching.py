"""From samples to patients: one row each, chosen from that patient's own samples alone."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from siteapp.cohort import Floats
from siteapp.intake.clinical.people import People, id_key
from siteapp.intake.omics.block import Block
from siteapp.intake.review import Review, listed
from siteapp.intake.vocabulary import squashed

# A block and a row in it.
_Sample = tuple[Block, int]


def rows_by_patient(blocks: Sequence[Block], people: People, review: Review) -> Floats:
    """A row for each of `people.ids` from the blocks of one kind; NaN for those with no sample."""
    _check_overlap(blocks, review)
    candidates: dict[str, list[_Sample]] = defaultdict(list)
    skipped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for block in blocks:
        review.is_legible(block.file, block.samples)
        for row, sample in enumerate(block.samples):
            patient = people.patient_of(sample)
            if people.is_disputed(sample):
                skipped["disputed-sample", block.file].append(sample)
            elif patient is None:
                skipped["unmatched-sample", block.file].append(sample or "(no id)")
            elif people.is_normal(sample) and block.kind not in ("variants", "timeline"):
                skipped["normal-sample", block.file].append(sample)
            else:
                candidates[patient].append((block, row))

    def precedence(candidate: _Sample) -> tuple[object, ...]:
        name = candidate[0].samples[candidate[1]]
        # Inherited variants are best read from normal tissue.
        return not people.is_normal(name), *people.precedence(name)

    chosen: dict[int, list[_Sample]] = {}
    for at, patient in enumerate(people.ids):
        if samples := sorted(candidates.get(patient, ()), key=precedence):
            chosen[at] = [one for one in samples if precedence(one) == precedence(samples[0])]
            for block, row in samples[len(chosen[at]) :]:
                skipped["repeated-sample", block.file].append(block.samples[row])
    for (code, file), names in skipped.items():
        _report_skipped(code, file, names, people, review)
    return _gather(blocks, chosen, len(people.ids), review)


def _gather(
    blocks: Sequence[Block], chosen: dict[int, list[_Sample]], patients: int, review: Review
) -> Floats:
    first = blocks[0].values
    in_order = all(samples == [(blocks[0], at)] for at, samples in chosen.items())
    if in_order and len(first) == patients == len(chosen):
        return first
    values = np.full((patients, first.shape[1]), np.nan)
    differing: dict[str, dict[int, Floats]] = defaultdict(dict)
    for block in blocks:
        rows = {at: samples[0][1] for at, samples in chosen.items() if samples[0][0] is block}
        values[list(rows)] = block.values[list(rows.values())]
    for at, samples in chosen.items():
        copies = np.array([block.values[row] for block, row in samples[1:]])
        if len(copies) and not np.allclose(copies, values[at], rtol=0, atol=0, equal_nan=True):
            differing[samples[0][0].file][at] = np.vstack([values[at], copies])
    for file, repeats in differing.items():
        names = [chosen[at][0][0].samples[chosen[at][0][1]] for at in repeats]
        rule = _rule_for_repeats(file, names, review)
        for at, copies in repeats.items():
            values[at] = {"first": copies[0], "mean": copies.mean(axis=0)}.get(rule, np.nan)
    return values


def _rule_for_repeats(file: str, names: list[str], review: Review) -> str:
    options = {
        "unknown": "None: they may be different people",
        "first": "The first",
        "mean": "Their mean",
    }
    question = f"Ids appear more than once, with different values: {listed(names)}. Which to use?"
    rule = review.ask(
        file, "repeated-samples", question, options, "unknown", sure=True, prominent=True
    )
    if rule == "unknown":
        message = "Samples whose id appears more than once, with different values, are not used"
        fix = "Give each sample its own id, or say in the app which to use."
        review.add("warning", "duplicate-sample", file, message, fix, names)
    return rule or "unknown"


def _check_overlap(blocks: Sequence[Block], review: Review) -> None:
    """Batches of different samples are joined, but two versions of one matrix need a choice."""
    files: dict[str, str] = {}
    shared: dict[tuple[str, str], list[str]] = defaultdict(list)
    for block in blocks:
        for sample in block.samples:
            if (other := files.setdefault(id_key(sample), block.file)) != block.file:
                shared[other, block.file].append(sample)
    for (other, file), samples in shared.items():
        message = f"Both it and {other} hold {blocks[0].kind} values for the same samples"
        fix = "Remove one of the two files, or say in the app that it is to be ignored."
        review.add("error", "overlapping-files", file, message, fix, samples)


def _report_skipped(code: str, file: str, names: list[str], people: People, review: Review) -> None:
    if code == "normal-sample":
        message = "Samples of normal tissue are not used"
        review.add("note", code, file, message, "Nothing to do.", names)
    elif code == "repeated-sample":
        message = (
            "Of a patient's samples one is used: before treatment and primary first, then the "
            "first by id. Not used"
        )
        review.add("warning", code, file, message, "To use another, remove the rest.", names)
    elif code == "disputed-sample":
        message = "Samples that the tables give to more than one patient are not used"
        review.add("warning", code, file, message, "Correct the sample table.", names)
    else:
        fix = _advice_on_ids(names, list(people.ids.values()))
        review.add("warning", code, file, "Samples that match no patient are not used", fix, names)


def _advice_on_ids(samples: list[str], patients: list[str]) -> str:
    unpadded = {id_key(name).lstrip("0") for name in patients}
    if any(id_key(name).lstrip("0") in unpadded for name in samples):
        return "The ids differ in their leading zeros, which spreadsheets drop. Restore them."
    plain = {squashed(name): name for name in patients}
    if near := next((name for name in samples if squashed(name) in plain), None):
        return f"Ids such as {near} and {plain[squashed(near)]} must be written alike."
    return (
        "Use the same ids in all files, or add a table with sample_id and patient_id. "
        f"The clinical data has {listed(patients, 3)}."
    )
