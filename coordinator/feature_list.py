"""The lead's list of features: a name a line, or a table that also describes each one."""

import csv
import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from coordinator.contract.errors import CohortiumError
from coordinator.contract.files import read_text
from coordinator.contract.study import MAX_STUDY_BYTES

_HEADINGS = {
    "name": ("name", "feature", "features", "gene", "genes", "symbol", "gene_symbol", "mirna"),
    "type": ("type", "kind"),
    "low": ("min", "low", "minimum", "lower"),
    "high": ("max", "high", "maximum", "upper"),
    "range": ("range",),
    "categories": ("categories", "levels", "values"),
}
_ROLES = {spelling: role for role, spellings in _HEADINGS.items() for spelling in spellings}
_NUMBER = r"-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"\[?({_NUMBER}?)\s*(?:\.\.|to|[-–:;|,\s])\s*({_NUMBER})\]?")


@dataclass
class FeatureList:
    names: list[str] = field(default_factory=list)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    categories: dict[str, list[str]] = field(default_factory=dict)


def read_feature_list(path: Path) -> FeatureList:
    return parse_feature_list(read_text(path, MAX_STUDY_BYTES), path.name)


def parse_feature_list(text: str, source: str) -> FeatureList:
    lines = {
        number: line
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip(" \t,;") and not line.lstrip().startswith("#")
    }
    first = next(iter(lines.values()), "")
    delimiter = next((mark for mark in "\t;," if mark in first), "\t")
    rows = {number: _cells(line, delimiter) for number, line in lines.items()}
    roles = ["name"]
    if first:
        headings = [_ROLES.get(cell.lower().replace(" ", "_"), cell) for cell in rows[min(rows)]]
        if "name" in headings:
            roles = headings
            del rows[min(rows)]
    features = FeatureList()
    for number, cells in rows.items():
        try:
            if any(cells[len(roles) :]):
                raise ValueError(
                    "it has several values. Give one name a line, or start the table with a "
                    "heading row such as: name, type, min, max, categories"
                )
            _add(features, dict(zip(roles, cells, strict=False)))
        except ValueError as error:
            raise CohortiumError(f"{source}, line {number}: {error}.") from error
    if not features.names:
        raise CohortiumError(f"{source} lists no features.")
    return features


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:100_000].replace("\0", "")], delimiter=delimiter))
    return [cell.strip() for cell in cells]


def _add(features: FeatureList, row: dict[str, str]) -> None:
    name = row.get("name")
    if not name:
        raise ValueError("the name is missing")
    features.names.append(name)
    if levels := row.get("categories"):
        separator = next((mark for mark in "|;," if mark in levels), "/")
        features.categories[name] = [level.strip() for level in levels.split(separator)]
    elif row.get("type", "").lower().startswith("categor"):
        raise ValueError(f"{name} needs its categories, such as F|M")
    elif span := row.get("range"):
        if not (ends := _RANGE.fullmatch(span)):
            raise ValueError(f"write the range {span!r} like 0..100")
        features.ranges[name] = (_number(ends[1]), _number(ends[2]))
    elif row.get("low") or row.get("high"):
        features.ranges[name] = (_number(row.get("low", "")), _number(row.get("high", "")))


def _number(text: str) -> float:
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"the comma in {text!r} could mean decimals or thousands; leave it out")
    if not re.fullmatch(_NUMBER, text) or not math.isfinite(value := float(text.replace(",", "."))):
        raise ValueError(f"{text!r} is not a number")
    return value
