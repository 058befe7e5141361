"""The officer's answers about their files, in a form that can be saved and used again."""

import tomllib
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from coordinator.contract.errors import CohortiumError

# A question's key is one of these, or one of them, a colon and what it is about.
TOPICS = frozenset(
    {
        "kind",
        "orientation",
        "unit",
        "entrez-ids",
        "missing-features",
        "repeated-features",
        "repeated-samples",
        "decimal-mark",
        "date-order",
        "short-rows",
        "row-names",
        "unreadable-values",
        "column",
        "value",
        "code",
        "time-unit",
        "unlisted-patients",
        "without",
    }
)
ALL_FILES = "all files"
MAX_MAPPING_BYTES = 16 << 20


class Choices(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Answers by file, then by question, as in `files["clinical.csv"]["column:recist"]`.

    A file is named by its path inside the folder that was given, so that the folder can move.
    Answers under ALL_FILES hold for every file that has none of its own.
    """

    format: Literal[1] = 1
    files: dict[str, dict[str, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for answers in self.files.values():
            for key in answers:
                if key.partition(":")[0] not in TOPICS:
                    raise ValueError(f"{key!r} is not one of {', '.join(sorted(TOPICS))}")

    def get(self, file: str, key: str) -> str | None:
        return self.files.get(file, {}).get(key, self.files.get(ALL_FILES, {}).get(key))

    def with_answer(self, file: str, key: str, answer: str) -> "Choices":
        return Choices(files=self.files | {file: self.files.get(file, {}) | {key: answer}})


def read_choices(path: Path) -> Choices:
    try:
        if path.stat().st_size > MAX_MAPPING_BYTES:
            raise ValueError(f"it is larger than {MAX_MAPPING_BYTES >> 20} MiB")
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Choices)
    except OSError as error:
        raise CohortiumError(f"The mapping {path} can't be read: {error.strerror}.") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise CohortiumError(f"{path} is not a valid mapping file: {error}.") from error
