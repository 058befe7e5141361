"""The study's features from one matrix, for each of its samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from coordinator.contract.features import Features, Kind
from coordinator.contract.units import Unit
from siteapp.cohort import Floats
from siteapp.intake.omics.convert import Converter
from siteapp.intake.omics.matrix import Matrix
from siteapp.intake.review import Review, listed


@dataclass(eq=False)
class Block:
    """Values in the study's unit, a row a sample, before samples are matched to patients."""

    kind: Kind
    file: str
    samples: list[str]
    values: Floats
    # Where the study leaves the unit open.
    unit: Unit | None = None


def read_block(
    matrix: Matrix, features: Features, review: Review, tick: Callable[[], None]
) -> Block | None:
    """None after an error."""
    claims = matrix.features.find(features.names)
    missing = [name for name, found in zip(features.names, claims, strict=True) if not found]
    if not _enough_found(matrix, features, missing, review):
        return None
    positions = [at for found in claims for at in found]
    tick()
    converter = Converter(matrix, features, review, tick)
    values = converter.convert(matrix.read(positions), positions)
    if values is not None and (missing or len(positions) > len(claims)):
        values = _one_column_each(values, claims, features.names, matrix.table.key, review)
    if values is None:
        return None
    return Block(matrix.features.kind, matrix.table.key, matrix.samples, values, converter.unit)


def _enough_found(matrix: Matrix, features: Features, missing: list[str], review: Review) -> bool:
    file = matrix.table.key
    if dates := matrix.features.dates():
        review.add(
            "warning" if missing else "note",
            "gene-dates",
            file,
            "A spreadsheet has turned gene names into dates, which are not used",
            "Export the file again without opening it in Excel, or add a column of Ensembl ids.",
            dates,
        )
    if not missing:
        return True
    if ambiguous := matrix.features.ambiguous(missing):
        message = "Names that could be more than one gene are not used"
        fix = "Replace them with approved symbols or Ensembl ids."
        review.add("warning", "ambiguous-gene", file, message, fix, ambiguous)
    return review.enough_features(file, missing, len(features.names))


def _one_column_each(
    values: Floats, claims: list[list[int]], names: Sequence[str], file: str, review: Review
) -> Floats | None:
    sizes = np.array([len(found) for found in claims])
    starts = np.cumsum(sizes) - sizes
    merged = values[:, np.minimum(starts, values.shape[1] - 1)]
    merged[:, sizes == 0] = np.nan
    copies = {int(at): values[:, starts[at] :][:, : sizes[at]] for at in np.flatnonzero(sizes > 1)}
    differing = [
        at
        for at, columns in copies.items()
        if not np.allclose(columns, columns[:, :1], rtol=0, atol=0, equal_nan=True)
    ]
    # An answer holds for every repeated feature, so that no row depends on another's values.
    if not copies or not (differing or review.choices.get(file, "repeated-features")):
        return merged
    rule = review.ask(
        file,
        "repeated-features",
        f"Some features appear more than once: "
        f"{listed([names[at] for at in differing or copies])}. Which value should be used?",
        {
            "sum": "Their sum, as for parts of one gene",
            "mean": "Their mean, as for probes of one gene",
            "first": "The first",
            "unknown": "None: count them as unknown",
        },
        code="duplicate-feature",
    )
    if rule is None:
        return None
    for at in copies if rule != "first" else ():
        total = copies[at].sum(axis=1)
        merged[:, at] = {"sum": total, "mean": total / sizes[at], "unknown": np.nan}[rule]
    return merged
