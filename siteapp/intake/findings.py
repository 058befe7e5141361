"""What the checks tell the officer. Findings name patients, so they stay on the workstation."""

from typing import Literal

from msgspec import Struct

from coordinator.contract.errors import CohortiumError

Level = Literal["error", "warning", "note"]


class Finding(Struct, frozen=True, kw_only=True):
    level: Level
    code: str
    file: str
    message: str
    fix: str
    place: str = ""
    count: int = 1
    examples: tuple[str, ...] = ()


class UnreadableError(CohortiumError):
    """A file can't be used, for the reason in the finding."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(f"{finding.file}: {finding.message} {finding.fix}")
        self.finding = finding
