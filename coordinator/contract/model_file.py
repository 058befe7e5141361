"""A trained model as one safetensors file, with its study, preprocessing and privacy record."""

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
_CENTRE = "preprocessing.centre"
_MALFORMED = (KeyError, ValueError, TypeError, AttributeError)


@dataclass(frozen=True)
class ModelFile:
    study_file: StudyFile
    model: Model
    record: StudyRecord

    def to_bytes(self) -> bytes:
        metadata = {
            "cohortium_format": str(MODEL_FORMAT),
            "study": self.study_file.text,
            "privacy": msgspec.json.encode(self.record).decode(),
        }
        arrays = {_CENTRE: self.model.centre, **self.model.named_weights()}
        return safetensors.numpy.save(arrays, metadata)


def read_model(path: Path) -> ModelFile:
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            metadata = stored.metadata() or {}
            version = int(metadata.get("cohortium_format", 0))
            require_format(version, MODEL_FORMAT, path.name, "model")
            study_file = parse_study(metadata["study"], f"The study in {path.name}")
            record = msgspec.json.decode(metadata["privacy"], type=StudyRecord)
            layout = Layout(study_file.study)
            shapes = {_CENTRE: (layout.width,)} | {p.name: p.shape for p in layout.parameters}
            arrays = [stored.get_tensor(name) for name in shapes]
        values = np.concatenate([array.ravel() for array in arrays], dtype="<f4", casting="no")
        if [each.shape for each in arrays] != [*shapes.values()] or not np.isfinite(values).all():
            raise ValueError
    except OSError as error:
        raise CohortiumError(f"Can't read {path}: {error.strerror or 'no such file'}.") from error
    except (safetensors.SafetensorError, msgspec.DecodeError, *_MALFORMED) as error:
        raise CohortiumError(f"{path.name} is not a Cohortium model, or it is damaged.") from error
    return ModelFile(study_file, Model(layout, values), record)
