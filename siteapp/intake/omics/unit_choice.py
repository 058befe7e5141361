"""Settling a matrix's unit with the officer."""

import numpy as np

from siteapp.cohort import Floats
from siteapp.intake.omics.matrix import Matrix
from siteapp.intake.omics.unit_guess import Proposal, propose_abundance, propose_methylation
from siteapp.intake.omics.units import Unit, units_for
from siteapp.intake.review import Review

_PROFILED_SAMPLES = 6


def choose_unit(
    matrix: Matrix, values: Floats, positions: list[int], target: str, review: Review
) -> Unit | None:
    """None while it is an open question. `values` are those of the features at `positions`."""
    units, proposal = units_for(target), _propose(matrix, values, positions, target)
    file = matrix.table.key
    chosen = review.ask(
        file,
        "unit",
        f"What are its values? They look like {units[proposal.unit].label}.",
        {name: unit.label for name, unit in units.items()},
        proposal.unit,
        sure=proposal.sure,
        code="unit-unclear",
        prominent=True,
    )
    if chosen is None:
        return None
    unit = units[chosen]
    fix = "If that is wrong, choose the unit in the app or in a mapping file."
    if review.choices.get(file, "unit") is None:
        if proposal.doubt:
            message = f"Its values were taken as {unit.label}, but could be {proposal.doubt}."
            review.add("warning", "unit-assumed", file, message, fix)
        elif unit.convertible:
            review.add("note", "unit", file, f"Its values were read as {unit.label}.", fix)
    elif chosen != proposal.unit and proposal.sure and not proposal.doubt:
        looks = units[proposal.unit].label
        message = f"Its values were read as {unit.label}, as chosen, but look like {looks}."
        review.add("warning", "unit-doubtful", file, message, fix)
    return unit


def _propose(matrix: Matrix, values: Floats, positions: list[int], target: str) -> Proposal:
    if matrix.unit in units_for(target):
        return Proposal(matrix.unit, True)
    if target == "beta":
        return propose_methylation(values)
    read = set(positions)
    rest = [at for at in matrix.measured if at not in read]
    profiles = np.empty((len(values[:_PROFILED_SAMPLES]), len(matrix.features.names)))
    profiles[:, positions] = values[:_PROFILED_SAMPLES]
    profiles[:, rest] = matrix.read(rest, slice(_PROFILED_SAMPLES))
    return propose_abundance(
        values,
        profiles[:, matrix.measured],
        matrix.lengths[matrix.measured],
        whole=matrix.whole,
        title=f"{matrix.table.name.rpartition('/')[2]} {matrix.table.preamble}",
        target=target,
    )
