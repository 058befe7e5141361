"""One text file with the licence of everything that an installer carries."""

from collections.abc import Iterator, Sequence
from importlib.metadata import distributions
from pathlib import Path

from piplicenses_lib import get_package_info

from installer.project import Target
from installer.runtime.parts import Part
from installer.templating import render


def write_licences(path: Path, target: Target, packages: Path, parts: Sequence[Part]) -> None:
    everything = sorted([*_wheel_parts(packages), *parts], key=lambda part: part.name.lower())
    render("licences.txt", path, parts=everything, target=target)


def _wheel_parts(packages: Path) -> Iterator[Part]:
    for wheel in map(get_package_info, distributions(path=[str(packages)])):
        texts = [*wheel.license_texts, *wheel.notice_texts, *wheel.other_texts]
        licence = wheel.license
        # Some give the whole text in place of a name, and some give nothing.
        if "\n" in licence or licence == "UNKNOWN":
            texts = texts or [licence]
            licence = ", ".join(wheel.license_classifiers) or "See below"
        source = f"https://pypi.org/project/{wheel.name}/"
        yield Part(wheel.name, wheel.version, licence, source, list(dict.fromkeys(texts)))
