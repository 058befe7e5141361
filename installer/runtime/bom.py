"""The CycloneDX bill of materials."""

import json
from collections.abc import Sequence
from pathlib import Path

from cyclonedx.contrib.license.factories import LicenseFactory
from cyclonedx.model import ExternalReference, ExternalReferenceType, XsUri
from cyclonedx.model.bom import Bom
from cyclonedx.model.component import Component, ComponentType
from cyclonedx.output.json import JsonV1Dot6
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packageurl import PackageURL

from installer.project import VERSION, Target
from installer.runtime.parts import Part
from installer.tools import BuildError, module


def write_bom(
    path: Path, target: Target, python: Path, packages: Path, parts: Sequence[Part]
) -> None:
    """Of the wheels in `packages`, and of `parts`."""
    # The tool asks a Python for its path. This one has only `packages`, which may be for Windows.
    finder = path.with_name("python")
    finder.write_text(f'#!/bin/sh\nPYTHONPATH="{packages}" exec "{python}" -S "$@"\n')
    finder.chmod(0o755)
    found = module("cyclonedx_py", "environment", "--spec-version", "1.6", finder)
    finder.unlink()
    bom: Bom = Bom.from_json(json.loads(found))  # type: ignore[attr-defined]
    bom.components.update(map(_component, parts))
    bom.metadata.component = product = Component(
        name=target.product + target.suffix,
        version=VERSION,
        type=ComponentType.APPLICATION,
        bom_ref=target.product,
    )
    bom.register_dependency(product, bom.components)
    text = JsonV1Dot6(bom).output_as_string(indent=2)
    if problem := JsonStrictValidator(SchemaVersion.V1_6).validate_str(text):
        raise BuildError(f"The bill of materials does not fit its schema: {problem}")
    path.write_text(text, "utf-8")


def _component(part: Part) -> Component:
    source = ExternalReference(type=ExternalReferenceType.WEBSITE, url=XsUri(part.source))
    return Component(
        name=part.name,
        version=part.version,
        type=ComponentType.DATA if part.is_data else ComponentType.LIBRARY,
        bom_ref=part.purl or part.name,
        purl=PackageURL.from_string(part.purl) if part.purl else None,
        licenses=[LicenseFactory().make_from_string(part.licence)],
        external_references=[source],
    )
