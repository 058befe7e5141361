"""What the site keeps for one study, all of it encrypted in the ledger's file."""

import numpy as np
from msgspec import Struct

from coordinator.contract.errors import CohortiumError
from coordinator.contract.features import Kind
from coordinator.contract.messages import Member
from coordinator.contract.study import StudyFile, parse_study
from coordinator.contract.units import Units
from siteapp.cohort import Cohort, Floats
from siteapp.federation.records import Point
from siteapp.learning.results import Results
from siteapp.privacy.store import SealedStore


class _Snapshot(Struct):
    patient_ids: tuple[str, ...]
    features: dict[Kind, bytes]
    outcomes: tuple[bytes, bytes, bytes]
    units: Units


class StudyArchive:
    def __init__(self, store: SealedStore, account_id: str) -> None:
        self._store = store
        self._id = account_id

    def freeze(self, study_file: StudyFile, cohort: Cohort) -> None:
        """Later changes to the officer's files can't reach the study."""
        snapshot = _Snapshot(
            cohort.patient_ids,
            {kind: _packed(values) for kind, values in cohort.features.items()},
            (_packed(cohort.label), _packed(cohort.time_days), _packed(cohort.event)),
            cohort.units,
        )
        self._store.put(f"study/{self._id}", study_file.text)
        self._store.put(f"cohort/{self._id}", snapshot)
        self._store.delete(f"roster/{self._id}")

    def study_file(self) -> StudyFile:
        return parse_study(self._store.get(f"study/{self._id}", str))

    def cohort(self) -> Cohort:
        snapshot = self._store.get(f"cohort/{self._id}", _Snapshot)
        rows = len(snapshot.patient_ids)
        features = {k: _unpacked(data).reshape(rows, -1) for k, data in snapshot.features.items()}
        label, time_days, event = map(_unpacked, snapshot.outcomes)
        return Cohort(snapshot.patient_ids, features, label, time_days, event, snapshot.units)

    def discard_cohort(self) -> None:
        self._store.delete(f"cohort/{self._id}")

    def roster(self) -> tuple[Member, ...]:
        return self._store.find(f"roster/{self._id}", tuple[Member, ...]) or ()

    def pin_roster(self, members: tuple[Member, ...]) -> None:
        self._store.put(f"roster/{self._id}", members)

    def curve(self) -> list[Point]:
        return self._store.find(f"curve/{self._id}", list[Point]) or []

    def keep_curve(self, curve: list[Point]) -> None:
        self._store.put(f"curve/{self._id}", curve)

    def keep_model(self, model: bytes) -> None:
        self._store.put(f"model/{self._id}", model)

    def keep_results(self, results: Results) -> None:
        self._store.put(f"results/{self._id}", results)

    def results(self) -> Results | None:
        return self._store.find(f"results/{self._id}", Results)

    def model(self) -> bytes:
        model = self._store.find(f"model/{self._id}", bytes)
        if model is None:
            raise CohortiumError("The study has not finished at this site, so there is no model.")
        return model


def _packed(values: Floats) -> bytes:
    return values.astype("<f8", copy=False).tobytes()


def _unpacked(data: bytes) -> Floats:
    return np.frombuffer(data, "<f8")
