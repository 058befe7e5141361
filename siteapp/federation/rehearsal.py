"""A whole study in one process, on public or synthetic data.

It runs the real gate, trainer and round logic. It has no sockets or masks, and keeps no ledger.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import torch
from msgspec.structs import replace

from coordinator.contract.errors import CohortiumError
from coordinator.contract.layout import Layout, Model, Vector
from coordinator.contract.messages import Member
from coordinator.contract.schedule import Phase
from coordinator.contract.study import Study
from coordinator.rounds.run import Run
from siteapp.cohort import Cohort
from siteapp.learning.split import split_cohort
from siteapp.learning.trainer import Trainer
from siteapp.learning.tuning import seeded_torch
from siteapp.privacy.account import Tally
from siteapp.privacy.mechanism import Mechanism
from siteapp.privacy.plan import Plan
from siteapp.privacy.randomness import Randomness
from siteapp.privacy.release import Contributor, Gate


class MemoryBookkeeper:
    def __init__(self) -> None:
        self._tally = Tally()
        self._last = (0, memoryview(b""))

    def tally(self) -> Tally:
        return self._tally

    def record(self, after: Tally, payload: memoryview, *, seeded: bool) -> int:
        self._tally, self._last = after, (self._last[0] + 1, payload)
        return self._last[0]

    def last_release(self) -> tuple[int, memoryview]:
        return self._last


class _RhoNoise:
    """The MOSAHit paper's noise: ρ times the spread of each update. It gives no ε."""

    def __init__(self, trainer: Trainer, rho: float, generator: np.random.Generator) -> None:
        self._trainer, self._rho, self._generator = trainer, rho, generator

    def count(self, mechanism: Mechanism) -> float:
        return self._trainer.count(mechanism)

    def contribute(
        self, phase: Phase, model: Model, mechanism: Mechanism, patients: float
    ) -> Vector:
        update = self._trainer.contribute(phase, model, mechanism, patients)
        if phase == "train":
            noise = self._generator.standard_normal(len(update), np.float32)
            update += noise * (self._rho * update.std())
        return update


def rehearse(
    study: Study,
    cohorts: Sequence[Cohort],
    epsilon: float,
    *,
    seed: str,
    device: torch.device,
    shared_noise: bool = False,
    target: int | None = None,
    rho: float = 0.0,
) -> Model:
    """The model that these sites would get. The seed sets the splits, the noise and the start.

    `target` is the position of the site that the model is for. `rho` is for MOSAHit's noise.
    """
    names = [f"site {number}" for number in range(len(cohorts))]
    rules = replace(
        study.participation,
        sites=len(cohorts),
        min_sites=len(cohorts),
        open_to=(),
        late_joining=False,
    )
    recipe = replace(study.recipe, target=None if target is None else names[target])
    study = replace(study, participation=rules, recipe=recipe)
    if shared_noise and (obstacle := study.shared_noise_obstacle):
        raise CohortiumError(f"This rehearsal can't use shared noise: {obstacle}.")
    layout = Layout(study)
    key = hashlib.sha256(seed.encode()).digest()
    generator = np.random.default_rng(list(key))
    run = Run(layout.initial_model(generator))
    sites: dict[str, tuple[Gate, Contributor]] = {}
    for name, cohort in zip(names, cohorts, strict=True):
        patients = split_cohort(cohort, key + name.encode(), study.validation_share)
        plan = Plan(study, epsilon, shared_noise, name)
        gate = Gate(plan, MemoryBookkeeper(), Randomness(f"{seed}/{name}"))
        trainer = Trainer(layout, *patients, device)
        sites[name] = gate, _RhoNoise(trainer, rho, generator) if rho else trainer
        run.join(Member(name, epsilon, shared_noise, b"", b"", b""))
    # The last round only measures the model, which a rehearsal does exactly.
    with seeded_torch(int.from_bytes(key[:7])):
        while run.state.round.index <= study.recipe.rounds:
            round_, model = run.state.round, run.model
            for name, (gate, contributor) in sites.items():
                release = gate.release(round_, model, contributor)
                run.receive(name, [np.frombuffer(release.payload, np.uint32)])
    return run.model
