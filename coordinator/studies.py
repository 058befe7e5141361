"""Studies and their runs, to and from the store."""

import msgspec
import numpy as np

from coordinator.contract.errors import CohortiumError, RefusedError
from coordinator.contract.layout import Layout, Model
from coordinator.contract.model_file import ModelFile
from coordinator.contract.study import StudyFile, parse_study
from coordinator.rounds.run import Run
from coordinator.rounds.state import RunState
from coordinator.store import Store


def open_study(store: Store, study_file: StudyFile) -> None:
    study = study_file.study
    run = Run(Layout(study).initial_model(np.random.default_rng()))
    with store.transaction():
        if store.query("SELECT 1 FROM studies WHERE name = ?", study.name):
            raise CohortiumError(
                f"There is already a study called {study.name}. Change the name in the file."
            )
        store.query("INSERT INTO studies VALUES (?, ?)", study.name, study_file.text)
        store.query(
            "INSERT INTO runs (name, rounds, sites_wanted, state) VALUES (?, ?, ?, '')",
            study.name,
            study.recipe.rounds,
            study.participation.sites,
        )
        save_run(store, run, with_arrays=True)
        store.log("study opened", {"study": study.name, "hash": study_file.digest})


def load_study(store: Store, name: str) -> StudyFile:
    rows = store.query("SELECT text FROM studies WHERE name = ?", name)
    if not rows:
        raise RefusedError("unknown-study")
    return parse_study(rows[0][0])


def load_states(store: Store) -> dict[str, RunState]:
    rows = store.query("SELECT name, state FROM runs ORDER BY rowid")
    return {name: msgspec.json.decode(state, type=RunState) for name, state in rows}


def load_run(store: Store, name: str) -> tuple[StudyFile, Run]:
    with store.transaction():
        study_file = load_study(store, name)
        state = store.query("SELECT state FROM runs WHERE name = ?", name)[0][0]
        blobs = store.query("SELECT name FROM blobs WHERE name GLOB ?", f"{name}/*")
        arrays = {
            blob.rpartition("/")[2]: np.frombuffer(store.get_blob(blob), "<f4").copy()
            for (blob,) in blobs
        }
    model = Model(Layout(study_file.study), arrays.pop("model"))
    return study_file, Run(model, msgspec.json.decode(state, type=RunState), arrays)


def save_run(store: Store, run: Run, *, with_arrays: bool) -> None:
    name, state = run.study.name, msgspec.json.encode(run.state)
    with store.transaction():
        store.query("UPDATE runs SET state = ? WHERE name = ?", state, name)
        if with_arrays:
            for array, values in {"model": run.model.values, **run.memory}.items():
                store.put_blob(f"{name}/{array}", values.nbytes, [values.data])


def trained_model(store: Store, name: str, *, allow_unfinished: bool) -> ModelFile:
    study_file, run = load_run(store, name)
    state = run.state
    if not state.rounds_trained:
        raise CohortiumError(f"{name} is {state.status} and has completed no training round.")
    if state.status != "finished" and not allow_unfinished:
        raise CohortiumError(
            f"{name} is {state.status}, after {state.rounds_trained} of "
            f"{run.study.recipe.rounds} rounds. Add --unfinished to export it as it is."
        )
    return ModelFile(study_file, run.model, state.record(run.study))
