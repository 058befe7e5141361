"""A study is data, never code: one strictly validated TOML file, approved by its hash."""

import hashlib
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from coordinator.contract.errors import CohortiumError
from coordinator.contract.features import DataRequest
from coordinator.contract.fields import (
    MAX_SITES,
    NAME_PATTERN,
    NAME_RULE,
    Line,
    Name,
    Paragraph,
    SiteCount,
    Strict,
)
from coordinator.contract.files import read_text, require_format
from coordinator.contract.recipe import Network, Recipe, require_match

STUDY_FORMAT = 1
MAX_STUDY_BYTES = 4 << 20


class Participation(Strict, frozen=True):
    sites: SiteCount
    min_sites: SiteCount
    open_to: tuple[Name, ...] = ()
    late_joining: bool = False
    deadline_seconds: Annotated[float, Meta(ge=0.1, le=1e8)] = 600.0
    secure_aggregation: bool = True
    colluders: Annotated[int, Meta(ge=0, le=MAX_SITES)] = 1

    def __post_init__(self) -> None:
        if self.min_sites > self.sites:
            raise ValueError("min_sites can't be more than sites")
        if self.masked and self.min_sites < 2:
            raise ValueError("secure_aggregation needs min_sites of 2 or more")
        if 0 < len(self.open_to) < self.sites:
            raise ValueError("open_to names fewer sites than the study needs")

    @property
    def masked(self) -> bool:
        return self.secure_aggregation and self.sites >= 3

    @property
    def max_sites(self) -> int:
        return MAX_SITES if self.late_joining else self.sites


class Study(DataRequest, frozen=True, kw_only=True):
    format: int
    name: Name
    template: Name
    title: Line
    purpose: Paragraph
    lead: Line
    validation_share: Annotated[float, Meta(ge=0, le=0.5)] = 0.2
    participation: Participation
    network: Network
    recipe: Recipe

    def __post_init__(self) -> None:
        super().__post_init__()
        require_match(self, self.network, self.recipe)

    @property
    def shared_noise_obstacle(self) -> str | None:
        """Why this study can't use shared noise, if it can't."""
        if not self.participation.masked:
            return "it needs secure aggregation and at least three sites"
        if self.participation.late_joining:
            return "its roster must be fixed, and this study lets sites join late"
        if self.recipe.method != "full-batch":
            return "it needs a full-batch recipe"
        return None

    def shares_noise(self, opted_in: Sequence[bool]) -> bool:
        """Whether a roster shares its noise, given each member's choice."""
        return self.shared_noise_obstacle is None and len(opted_in) >= 3 and all(opted_in)


@dataclass(frozen=True)
class StudyFile:
    """A study with the exact text that is approved. The digest is that text's SHA-256."""

    text: str
    digest: str
    study: Study


def read_study(path: Path) -> StudyFile:
    return parse_study(read_text(path, MAX_STUDY_BYTES), path.name)


def parse_study(text: str, source: str = "The study") -> StudyFile:
    encoded = text.encode()
    if len(encoded) > MAX_STUDY_BYTES:
        raise CohortiumError(f"{source} is larger than {MAX_STUDY_BYTES >> 20} MiB.")
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise CohortiumError(f"{source} is not a valid study file: {error}.") from error
    require_format(table.get("format"), STUDY_FORMAT, source, "study")
    try:
        study = msgspec.convert(table, Study)
    except msgspec.ValidationError as error:
        raise CohortiumError(_explain(str(error), text, source)) from error
    return StudyFile(text, hashlib.sha256(encoded).hexdigest(), study)


def _explain(error: str, text: str, source: str) -> str:
    """Turn msgspec's "problem - at `$.a.b`" into a sentence that names the line."""
    problem, _, path = error.partition(" - at ")
    keys = re.findall(r"\.(\w+)", path) + re.findall(r"unknown field `(\w+)`", problem)
    problem = problem.replace("Object contains unknown field", "unknown setting")
    problem = problem.replace("Object missing required field", "missing setting")
    if "regex" in problem:
        is_name = repr(NAME_PATTERN) in problem
        problem = f"use {NAME_RULE}" if is_name else "the text is empty, too long or unprintable"
    line = _line_of(keys, text)
    place = f", line {line}" if line else ""
    setting = f" ({'.'.join(keys)})" if keys else ""
    return f"{source}{place}{setting}: {problem}."


def _line_of(keys: list[str], text: str) -> int | None:
    """The line on which the last of these nested keys is set."""
    lines = text.split("\n")
    found = None
    for key in keys:
        sets_key = re.compile(rf"\s*(\[[\w.]*\b{key}\b[\w.]*\]|{key}\s*=)")
        later = range(found or 0, len(lines))
        found = next((number for number in later if sets_key.match(lines[number])), found)
    return None if found is None else found + 1
