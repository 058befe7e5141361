"""New study files, put together from the commented parts in the shipped templates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from string import Template

import tomli_w

from coordinator.contract.errors import CohortiumError
from coordinator.contract.features import KINDS, Kind
from coordinator.contract.study import STUDY_FORMAT, StudyFile, parse_study
from coordinator.feature_list import FeatureList, parse_feature_list

_TEMPLATES = files("cohortium_resources") / "templates"


@dataclass(frozen=True, kw_only=True)
class StudyRequest:
    template: str
    name: str
    sites: int = 3
    recipe: str = "default"
    features: Mapping[Kind, FeatureList] | None = None
    build: str = "GRCh38"
    lead: str = "The consortium lead"
    purpose: str | None = None


def template_names() -> list[str]:
    return sorted(each.name for each in _TEMPLATES.iterdir() if (each / "study.toml").is_file())


def new_study(request: StudyRequest) -> StudyFile:
    features = request.features or _default_features(request.template)
    settings = {
        "format": STUDY_FORMAT,
        "name": request.name,
        "template": request.template,
        "lead": request.lead,
        "purpose": request.purpose or " ".join(_part(request, "purpose.txt").split()),
        "sites": request.sites,
        "min_sites": min(request.sites, max(2, math.ceil(request.sites / 2))),
        "build": request.build,
    }
    names = ["head.toml", "study.toml", "participation.toml", f"{request.recipe}.toml"]
    parts = [_filled(_part(request, name), settings) for name in names]
    for kind in (kind for kind in KINDS if kind in features):
        listed = features[kind]
        parts.append(_filled(_part(request, f"{kind}.toml"), {**settings, "names": listed.names}))
        described = {"ranges": listed.ranges, "categories": listed.categories}
        if tables := {key: table for key, table in described.items() if table}:
            parts.append(tomli_w.dumps({"features": {kind: tables}}))
    return parse_study("\n".join(parts), "The new study")


def _default_features(template: str) -> dict[Kind, FeatureList]:
    lists = {kind: _TEMPLATES / template / f"{kind}.txt" for kind in KINDS}
    features = {
        kind: parse_feature_list(path.read_text("utf-8"), path.name)
        for kind, path in lists.items()
        if path.is_file()
    }
    if not features:
        raise CohortiumError(f"{template} has no features of its own. Give --features KIND=FILE.")
    return features


def _part(request: StudyRequest, name: str) -> str:
    """The template's own version of a part, or else the common one."""
    own = _TEMPLATES / request.template / name
    return (own if own.is_file() else _TEMPLATES / "common" / name).read_text("utf-8")


def _filled(part: str, settings: Mapping[str, object]) -> str:
    # Values go in as TOML literals, so that nobody's text can add a setting.
    literals = {key: tomli_w.dumps({"x": value})[4:].strip() for key, value in settings.items()}
    return Template(part).substitute(literals)
