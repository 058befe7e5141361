"""What is built, and where. Uses the standard library only."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
VERSION: str = PROJECT["version"]
CONSTRAINTS = ROOT / "constraints.txt"
DIST = ROOT / "dist"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cohortium-installer")
PYTHON_VERSION = "3.11"

System = Literal["windows", "linux"]
Flavour = Literal["cpu", "cuda"]


@dataclass(frozen=True)
class Target:
    system: System
    # The flavour of torch. The coordinator has none.
    flavour: Flavour | None

    @property
    def is_site(self) -> bool:
        return self.flavour is not None

    @property
    def product(self) -> str:
        return "cohortium" if self.is_site else "cohortium-coordinator"

    @property
    def suffix(self) -> str:
        return "-cuda" if self.flavour == "cuda" else ""

    @property
    def library(self) -> str:
        """The standard library's folder in a runtime."""
        return "Lib" if self.system == "windows" else f"lib/python{PYTHON_VERSION}"

    @property
    def packages(self) -> str:
        return f"{self.library}/site-packages"

    def artefact(self, extension: str) -> Path:
        kind = "windows-setup" if self.system == "windows" else "linux-amd64"
        return DIST / f"{self.product}-{VERSION}-{kind}{self.suffix}{extension}"


COORDINATOR = Target("linux", None)
