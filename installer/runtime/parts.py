"""Other people's work in an installer, and the parts that no package manager lists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import distribution, distributions
from pathlib import Path

from piplicenses_lib import get_package_info

from installer.project import Target
from installer.tools import run

# Qt's wheels come without their licence. These are in Debian's and Ubuntu's base-files.
_LGPL = [Path("/usr/share/common-licenses", name) for name in ("LGPL-3", "GPL-3")]
_NSIS_LICENCE = Path("/usr/share/doc/nsis-common/copyright")


@dataclass(frozen=True)
class Part:
    name: str
    version: str
    licence: str
    source: str
    texts: Sequence[str]
    purl: str | None = None
    is_data: bool = False


def other_parts(packages: Path, target: Target) -> Iterator[Part]:
    if not target.is_site:
        return
    [pyside] = distributions(name="PySide6_Essentials", path=[str(packages)])
    yield Part(
        "Qt",
        pyside.version,
        "LGPL-3.0-only",
        "https://download.qt.io/official_releases/qt/",
        [path.read_text("utf-8") for path in _LGPL],
    )
    yield Part(
        "HGNC gene names",
        "2024-07",
        "CC0-1.0",
        "https://www.genenames.org/",
        ["Gene symbols and their other names are from the HUGO Gene Nomenclature Committee."],
        is_data=True,
    )
    yield Part(
        "NCBI RefSeq curated transcripts",
        "2024-02",
        "Free for any use",
        "https://genome.ucsc.edu/",
        ["Gene models and lengths derive from RefSeq, as the UCSC Genome Browser gives it."],
        is_data=True,
    )
    if target.system == "windows":
        launcher = get_package_info(distribution("distlib"))
        texts = list(launcher.license_texts)
        yield Part("distlib launcher", launcher.version, launcher.license, launcher.homepage, texts)
        version = run("makensis", "-VERSION").strip().removeprefix("v")
        texts = [_NSIS_LICENCE.read_text("utf-8")]
        yield Part("NSIS", version, "Zlib", "https://nsis.sourceforge.io/", texts)
