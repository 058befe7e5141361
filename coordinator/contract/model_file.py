"""A trained model as one safetensors file, with its study, preprocessing and privacy record."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from coordinator.contract.errors import CohortiumError
from coordinator.contract.files import require_format
from coordinator.contract.layout import Layout, Model
from coordinator.contract.messages import StudyRecord
from coordinator.contract.study import StudyFile, parse_study

MODEL_FORMAT = 1
NO_EPSILON = (
    "This model was tuned on one site's patients without noise. It has no ε, and can reveal "
    "those patients: keep it at that site."
)
_MALFORMED = (KeyError, ValueError, TypeError, AttributeError)


@dataclass(frozen=True)
class ModelFile:
    study_file: StudyFile
    model: Model
    record: StudyRecord
    # Tuned on a site's patients without noise. The record's ε then does not hold.
    tuned: bool = False

    def to_bytes(self) -> bytes:
        metadata = {
            "cohortium_format": str(MODEL_FORMAT),
            "study": self.study_file.text,
        }
        record = msgspec.json.encode(self.record).decode()
        if self.tuned:
            metadata |= {"privacy": NO_EPSILON, "before_tuning": record}
        else:
            metadata["privacy"] = record
        return safetensors.numpy.save(self.model.named_arrays(), metadata)


def read_model(path: Path) -> ModelFile:
    try:
        with _well_formed(path.name), safetensors.safe_open(path, "numpy") as stored:
            return _assemble(stored.metadata() or {}, stored.get_tensor, path.name)
    except OSError as error:
        raise CohortiumError(f"Can't read {path}: {error.strerror or 'no such file'}.") from error


def parse_model(content: bytes, source: str) -> ModelFile:
    """From memory, since a tuned model must not touch the disk unencrypted."""
    with _well_formed(source):
        arrays = safetensors.numpy.load(content)
        # The library gives metadata only from a file. A JSON header follows its 8-byte length.
        header = msgspec.json.decode(content[8 : 8 + int.from_bytes(content[:8], "little")])
        return _assemble(header.get("__metadata__", {}), arrays.__getitem__, source)


def _assemble(
    metadata: Mapping[str, str], array_named: Callable[[str], np.ndarray], source: str
) -> ModelFile:
    require_format(int(metadata.get("cohortium_format", 0)), MODEL_FORMAT, source, "model")
    study_file = parse_study(metadata["study"], f"The study in {source}")
    tuned = "before_tuning" in metadata
    encoded = metadata["before_tuning" if tuned else "privacy"]
    record = msgspec.json.decode(encoded, type=StudyRecord)
    layout = Layout(study_file.study)
    shapes = layout.shapes
    arrays = [array_named(name) for name in shapes]
    values = np.concatenate([array.ravel() for array in arrays], dtype="<f4", casting="no")
    if [each.shape for each in arrays] != [*shapes.values()] or not np.isfinite(values).all():
        raise ValueError
    return ModelFile(study_file, Model(layout, values), record, tuned)


@contextmanager
def _well_formed(source: str) -> Iterator[None]:
    try:
        yield
    except (safetensors.SafetensorError, msgspec.DecodeError, *_MALFORMED) as error:
        raise CohortiumError(f"{source} is not a Cohortium model, or it is damaged.") from error
