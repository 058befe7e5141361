"""The lead's list of features: a name a line, or a table that also describes each one."""

import csv
import math
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from coordinator.contract.errors import CohortiumError
from coordinator.contract.files import read_text
from coordinator.contract.study import MAX_STUDY_BYTES

# By heading, in lower case and without punctuation.
_ROLES = {
    "name": r"(hgnc|hugo)?(feature|gene|symbol|mirna|variable|column|probe|name)s?(symbol|name)?"
    r"|(feature|gene|mirna|probe)id",
    "type": r"(data)?type|kind",
    "low": r"min(imum)?|low(er)?",
    "high": r"max(imum)?|high|upper",
    "range": r"range",
    "categories": r"categor(y|ies)|levels|values",
    "publications": r"n?(um)?(pubs|publications).*|phenopedia",
    "score": r"rvis|pli|loeuf|weight|.*score\d*",
}
_DELIMITERS = "\t;,"
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_RANGE = re.compile(rf"\[?({_NUMBER})\s*(?:\.\.|to|[-–:;|,\s])\s*({_NUMBER})\]?")
_BLANKS = {"", "-", ".", "na", "n/a", "#n/a", "nan", "null", "none"}
_YES_OR_NO = ("binary", "bool", "boolean", "logical")


@dataclass
class FeatureList:
    names: list[str] = field(default_factory=list)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    categories: dict[str, list[str]] = field(default_factory=dict)
    scores: dict[str, list[float]] = field(default_factory=dict)


def read_feature_list(path: Path) -> FeatureList:
    return parse_feature_list(read_text(path, MAX_STUDY_BYTES), path.name)


def parse_feature_list(text: str, source: str) -> FeatureList:
    lines = {
        number: line.replace("\0", "").replace("−", "-")[:100_000]
        for number, line in enumerate(unicodedata.normalize("NFC", text).splitlines(), 1)
        if line.strip(' \t,;"\xa0')
    }
    heading, delimiter, roles = _find_heading(lines)
    decimal_commas = delimiter in (";", "\t") and re.search(
        r"[;\t]-?\d+,\d+(?:[;\t]|$)", text, re.M
    )
    features = FeatureList()
    seen: dict[str, int] = {}
    for number, line in lines.items():
        if number <= heading or line.lstrip(' "').startswith(("#", "```")):
            continue
        cells = _cells(line, delimiter or next((m for m in _DELIMITERS if m in line), "\t"))
        try:
            if any(cells[len(roles) :]):
                raise ValueError(
                    "it has more values than there are headings. Give one name a line, or start "
                    "the table with a heading row such as: name, type, min, max, categories"
                )
            if line.count('"') % 2:
                raise ValueError("a quotation mark is not closed on this line")
            if heading and number == max(lines) and "total" in map(str.lower, cells):
                raise ValueError(
                    "it looks like a total. Remove it, or move it up if it is a feature"
                )
            if decimal_commas and (odd := next(filter(_THOUSANDS.fullmatch, cells), None)):
                raise ValueError(f"the mark in {odd!r} could mean decimals or thousands")
            if [*map(_role, cells)] == roles and heading:
                continue
            _add(features, list(zip(roles, cells + [""] * len(roles), strict=False)))
            if (first := seen.setdefault(features.names[-1].casefold(), number)) != number:
                raise ValueError(f"{features.names[-1]} is already on line {first}")
        except ValueError as error:
            raise CohortiumError(f"{source}, line {number}: {error}.") from error
    if not features.names:
        raise CohortiumError(f"{source} lists no features.")
    _share_publications(features, [role for role in roles if role in ("publications", "score")])
    return features


def _find_heading(lines: dict[int, str]) -> tuple[int, str | None, list[str]]:
    """Its line, its delimiter and each column's role. A title or comments may come before it."""
    first_entry = next((n for n, line in lines.items() if not line.lstrip().startswith("#")), 0)
    for number, line in list(lines.items())[:20]:
        for delimiter in (mark for mark in _DELIMITERS if mark in line):
            cells = _cells(line, delimiter)
            roles = [_role(cell) for cell in cells]
            described = {*roles} - {"name", ""} or (number == first_entry and all(cells))
            if "name" in roles and described:
                return number, delimiter, roles
    if first_entry and _role(lines[first_entry]) == "name":
        return first_entry, None, ["name"]
    return 0, None, ["name"]


def _role(heading: str) -> str:
    plain = re.sub(r"[^a-z0-9]", "", heading.lower())
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, plain)), "")


def _cells(line: str, delimiter: str) -> list[str]:
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    ]


def _add(features: FeatureList, cells: list[tuple[str, str]]) -> None:
    # Of two columns with one role, the first counts.
    row = {
        role: cell
        for role, cell in reversed(cells)
        if role == "name" or cell.lower() not in _BLANKS
    }
    if not (name := row["name"]):
        raise ValueError("the name is missing")
    features.names.append(name)
    kind = row.get("type", "").lower()
    if levels := row.get("categories"):
        separator = next((mark for mark in "|;," if mark in levels), "/")
        features.categories[name] = [
            each.strip() for each in levels.split(separator) if each.strip()
        ]
    elif kind.startswith(("categor", "factor", "nominal")):
        raise ValueError(f"{name} needs its categories, such as F|M")
    elif span := row.get("range"):
        if not (ends := _RANGE.fullmatch(span)):
            raise ValueError(f"write the range {span!r} like 0..100")
        features.ranges[name] = (_number(ends[1]), _number(ends[2]))
    elif "low" in row or "high" in row:
        if "low" not in row or "high" not in row:
            raise ValueError(f"{name} needs both ends of its range, or neither")
        features.ranges[name] = (_number(row["low"]), _number(row["high"]))
    elif kind in _YES_OR_NO:
        features.ranges[name] = (0.0, 1.0)
    if scores := [cell for role, cell in cells if role in ("publications", "score")]:
        features.scores[name] = [0.0 if s.lower() in _BLANKS else _number(s) for s in scores]


def _share_publications(features: FeatureList, roles: list[str]) -> None:
    """Counts of publications become each gene's share of them."""
    for at, role in enumerate(roles):
        total = sum(scores[at] for scores in features.scores.values())
        if role == "publications" and total:
            for scores in features.scores.values():
                scores[at] /= total


def _number(text: str) -> float:
    if "," in text and _THOUSANDS.fullmatch(text):
        raise ValueError(f"the comma in {text!r} could mean decimals or thousands; leave it out")
    if not re.fullmatch(_NUMBER, text) or not math.isfinite(value := float(text.replace(",", "."))):
        raise ValueError(f"{text!r} is not a plain number")
    return value
