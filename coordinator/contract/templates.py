"""New study files, put together from the commented parts in the shipped templates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from string import Template

import msgspec
import tomli_w

from coordinator.contract.errors import CohortiumError
from coordinator.contract.feature_list import FeatureList, parse_feature_list
from coordinator.contract.features import KINDS, Kind
from coordinator.contract.study import STUDY_FORMAT, StudyFile, parse_study

_TEMPLATES = files("cohortium_resources") / "templates"
# Among fewer features, ranks would lose what the features have in common.
_FEWEST_TO_RANK = 100


@dataclass(frozen=True, kw_only=True)
class StudyRequest:
    template: str
    name: str
    sites: int = 3
    recipe: str = "default"
    features: Mapping[Kind, FeatureList] | None = None
    # One of the template's own lists, for when no features are given.
    feature_set: str | None = None
    build: str = "GRCh38"
    lead: str = "The consortium lead"
    purpose: str | None = None


class _Entry(msgspec.Struct):
    title: str
    purpose: str
    outcomes: list[str]
    kind: Kind
    feature_sets: dict[str, list[str]]


@cache
def _catalogue() -> dict[str, _Entry]:
    return msgspec.toml.decode((_TEMPLATES / "catalogue.toml").read_bytes(), type=dict[str, _Entry])


def template_names() -> list[str]:
    return sorted(_catalogue())


def new_study(request: StudyRequest) -> StudyFile:
    entry = _catalogue()[request.template]
    if request.features and request.feature_set:
        raise CohortiumError("Give a feature set or lists of features, not both.")
    features = request.features or {entry.kind: _own_features(entry, request.feature_set)}
    settings = {
        "format": STUDY_FORMAT,
        "name": request.name,
        "template": request.template,
        "title": entry.title,
        "lead": request.lead,
        "purpose": request.purpose or entry.purpose,
        "sites": request.sites,
        "min_sites": min(request.sites, max(2, math.ceil(request.sites / 2))),
        "build": request.build,
    }
    names = ["head", *entry.outcomes, "participation", request.recipe]
    parts = [_filled(_part(request, name), settings) for name in names]
    for kind in (kind for kind in KINDS if kind in features):
        listed = features[kind]
        unit = "cpm" if kind == "mirna" else "tpm"
        part = _features_part(request, kind, listed).replace("$kind", kind)
        parts.append(_filled(part, {**settings, "names": listed.names, "unit": unit}))
        described = {
            "ranges": listed.ranges,
            "categories": listed.categories,
            "scores": listed.scores if kind == "variants" else {},
        }
        if tables := {key: table for key, table in described.items() if table}:
            parts.append(tomli_w.dumps({"features": {kind: tables}}))
    return parse_study("\n".join(parts), "The new study")


def _own_features(entry: _Entry, chosen: str | None) -> FeatureList:
    name = chosen or next(iter(entry.feature_sets))
    if name not in entry.feature_sets:
        raise CohortiumError(f"This template's feature sets are: {', '.join(entry.feature_sets)}.")
    paths = [_TEMPLATES / "lists" / f"{each}.txt" for each in entry.feature_sets[name]]
    return parse_feature_list("".join(path.read_text("utf-8") for path in paths), name)


def _features_part(request: StudyRequest, kind: Kind, listed: FeatureList) -> str:
    if kind == "timeline":
        return _part(request, "measurements") + _part(request, "timeline")
    if kind in ("clinical", "radiomics"):
        return _part(request, kind, "measurements")
    rank = len(listed.names) >= _FEWEST_TO_RANK and not listed.ranges
    part = _part(request, kind, "ranked" if rank else "abundances")
    return part.replace("$units\n", _part(request, "units"))


def _part(request: StudyRequest, *names: str) -> str:
    """The first of these parts that there is: for this recipe, this template or all of them."""
    own, common = _TEMPLATES / request.template, _TEMPLATES / "common"
    places = [(own, f"{request.recipe}-"), (own, ""), (common, "")]
    paths = [folder / f"{prefix}{name}.toml" for name in names for folder, prefix in places]
    return next(path for path in paths if path.is_file()).read_text("utf-8")


def _filled(part: str, settings: Mapping[str, object]) -> str:
    # Values go in as TOML literals, so that nobody's text can add a setting.
    literals = {key: tomli_w.dumps({"x": value})[4:].strip() for key, value in settings.items()}
    return Template(part).substitute(literals)
