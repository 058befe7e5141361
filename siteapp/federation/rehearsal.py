"""A whole study in one process, on public or synthetic data.

It runs the real gate, trainer and round logic. It has no sockets or masks, and keeps no ledger.
"""

import hashlib
import math
from collections.abc import Sequence

import numpy as np
import torch
from msgspec.structs import replace

from coordinator.contract.errors import CohortiumError
from coordinator.contract.layout import Layout, Model
from coordinator.contract.messages import Member
from coordinator.contract.study import Study
from coordinator.rounds.run import Run
from siteapp.cohort import Cohort
from siteapp.learning.split import split_cohort
from siteapp.learning.trainer import Trainer
from siteapp.privacy.account import Tally
from siteapp.privacy.ledger import require_epsilon
from siteapp.privacy.plan import Plan
from siteapp.privacy.randomness import Randomness
from siteapp.privacy.release import Gate


class MemoryBookkeeper:
    def __init__(self) -> None:
        self._tally = Tally()
        self._last = (0, memoryview(b""))

    def tally(self) -> Tally:
        return self._tally

    def record(self, before: Tally, after: Tally, payload: memoryview, *, seeded: bool) -> int:
        self._tally, self._last = after, (self._last[0] + 1, payload)
        return self._last[0]

    def last_release(self) -> tuple[int, memoryview]:
        return self._last


def rehearse(
    study: Study,
    cohorts: Sequence[Cohort],
    epsilon: float,
    *,
    seed: str,
    device: torch.device,
    shared_noise: bool = False,
) -> Model:
    """The model that these sites would get. The seed sets the splits, the noise and the start."""
    if epsilon != math.inf:
        require_epsilon(epsilon)
    rules = replace(
        study.participation,
        sites=len(cohorts),
        min_sites=len(cohorts),
        open_to=(),
        late_joining=False,
    )
    study = replace(study, participation=rules)
    if shared_noise and (obstacle := study.shared_noise_obstacle):
        raise CohortiumError(f"This rehearsal can't use shared noise: {obstacle}.")
    layout, plan = Layout(study), Plan(study, epsilon, shared_noise)
    key = hashlib.sha256(seed.encode()).digest()
    run = Run(layout.initial_model(np.random.default_rng(list(key))))
    sites = {}
    for number, cohort in enumerate(cohorts):
        name = f"site {number}"
        patients = split_cohort(cohort, key + name.encode(), study.validation_share)
        gate = Gate(plan, MemoryBookkeeper(), Randomness(f"{seed}/{name}"))
        sites[name] = gate, Trainer(layout, *patients, device)
        run.join(Member(name, epsilon, shared_noise, b"", b"", b""))
    # The last round only measures the model, which a rehearsal does exactly.
    while run.state.round.index <= study.recipe.rounds:
        round_, model = run.state.round, run.model
        for name, (gate, trainer) in sites.items():
            release = gate.release(round_, model, trainer)
            run.receive(name, [np.frombuffer(release.payload, np.uint32)])
    return run.model
