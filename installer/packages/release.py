"""The files that go with each artefact."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

import click

from installer.project import Target
from installer.runtime.assemble import BOM, LICENCES


def publish(artefacts: Sequence[Path], folder: Path, target: Target) -> None:
    """Copies the notices from the assembled `folder`, and writes checksums for `sha256sum -c`."""
    notices = [
        shutil.copyfile(folder / name, target.artefact(extension))
        for name, extension in ((BOM, ".cdx.json"), (LICENCES, ".licences.txt"))
    ]
    lines = []
    for path in [*artefacts, *notices]:
        with path.open("rb") as stream:
            lines.append(f"{hashlib.file_digest(stream, 'sha256').hexdigest()}  {path.name}\n")
    target.artefact(".sha256").write_text("".join(lines))
    for path in artefacts:
        click.echo(f"Built {path} ({path.stat().st_size / 1e6:,.0f} MB).")
