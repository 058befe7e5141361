"""An empirical audit of each mechanism, through the real gate, trainer and upload.

An observer sees many releases made with and without one extreme patient, and guesses which is
which. Confidence limits on the guesses give a lower bound on μ (Nasr et al. 2023), and so on ε.
"""

from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest.mock import patch

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from scipy import stats

from coordinator.contract import upload
from coordinator.contract.layout import Layout
from coordinator.contract.messages import Round
from siteapp.cohort import Cohort
from siteapp.learning.trainer import Trainer
from siteapp.privacy import clipping
from siteapp.privacy.account import Tally
from siteapp.privacy.gaussian_dp import epsilon_for
from siteapp.privacy.mechanism import Mechanism
from siteapp.privacy.plan import Plan
from siteapp.privacy.randomness import Randomness
from siteapp.privacy.release import Gate
from tests.support import icb_study

PILOT, TRIALS = 100, 400
CONFIDENCE = 0.99
COUNTED = Tally(noisy_count=16.0)


@dataclass
class Case:
    """Each budget gives the audited release a μ of about 1."""

    index: int
    epsilon: float
    recipe: dict = field(default_factory=dict)
    before: Tally = COUNTED
    # One ordinary patient, whom the canary can outweigh within a group.
    bystander: bool = False


CASES = {
    "count": Case(0, 7, {"count_share": 0.5, "centre_share": 0.0}, Tally()),
    "census": Case(0, 10),
    "full batch": Case(1, 5.5),
    "minibatch": Case(1, 5.5, {"method": "minibatch", "batch_size": 8, "local_epochs": 6}),
    "groups": Case(1, 5.5, {"groups": 1}, bystander=True),
    "whole update": Case(1, 5.5, {"method": "whole-update", "clip": 1e-5}, bystander=True),
    "evaluation": Case(2, 4.4, before=replace(COUNTED, spent=1.0)),
}


class Books:
    """Forgets each release, so that the same round can be asked for again."""

    def __init__(self, before):
        self.before = before

    def tally(self):
        return self.before

    def record(self, after, payload, *, seeded):
        self.after = after
        return 1


def cohort(*patients):
    values = np.array([[tpm] * 16 for tpm, _ in patients], float).reshape(-1, 16)
    labels, unknown = np.array([label for _, label in patients], float), values[:, 0] * np.nan
    return Cohort(("id",) * len(labels), {"expression": values}, labels, unknown, unknown)


@contextmanager
def recorded_steps():
    steps, add_noise = [], Mechanism.add_noise

    def recording(mechanism, total, *, sensitivity):
        add_noise(mechanism, total, sensitivity=sensitivity)
        steps.append(total.copy())

    with patch.object(Mechanism, "add_noise", recording):
        yield steps


def audit(name, *, copies=1):
    """The ε that the observer can prove, and the ε that was claimed."""
    case, study = CASES[name], icb_study().study
    settings = {"rounds": 1, "learning_rate": 1e-4} | case.recipe
    study = replace(study, recipe=replace(study.recipe, **settings))
    layout, books = Layout(study), Books(case.before)
    model = layout.initial_model(np.random.default_rng(0))

    def releases(patients, epsilon, trials):
        groups = [cohort(*patients), cohort()][:: -1 if name == "evaluation" else 1]
        trainer = Trainer(layout, *groups, torch.device("cpu"))
        gate = Gate(Plan(study, epsilon), books, Randomness(f"{name} {len(patients)}"))
        with recorded_steps() as steps:
            sent = [
                gate.release(Round(case.index, 0, ("a",)), model, trainer) for _ in range(trials)
            ]
        if name == "minibatch":
            # Adam blurs the upload, so this observer sees each step, as the accountant allows.
            return np.reshape(steps, (trials, -1, 17))[:, :, :16].sum(axis=(1, 2))[:, None]
        decoded = [upload.decode(np.frombuffer(each.payload, np.uint32).copy()) for each in sent]
        totals, masses = map(np.array, zip(*decoded, strict=True))
        # Where the canary shows: in the count, in one bin, or alike in all 16 genes.
        if name == "evaluation":
            return totals
        return masses[:, None] if name == "count" else totals[:, :16].sum(axis=1, keepdims=True)

    others = [(127.0, 0)] * (40 if name == "count" else case.bystander)
    worlds = others, [*others, *[(1e9, 1)] * copies]
    absent, present = (releases(each, case.epsilon, PILOT + TRIALS) for each in worlds)
    claimed = books.after.spent - (0 if name == "evaluation" else case.before.spent)

    # The observer's rule is fitted on releases that are then set aside.
    centres = [each[:PILOT].mean(axis=0) for each in (absent, present)]
    direction = centres[1] - centres[0]
    direction[np.abs(direction) < 0.4 * np.abs(direction).max()] = 0
    threshold = direction @ (centres[0] + centres[1]) / 2
    errors = (absent[PILOT:] @ direction > threshold), (present[PILOT:] @ direction <= threshold)
    limits = [stats.beta.ppf(CONFIDENCE, e.sum() + 1, TRIALS - e.sum()) for e in errors]
    proven = max(0, stats.norm.isf(limits).sum())
    return epsilon_for(proven**2), epsilon_for(claimed)


@pytest.fixture(params=CASES)
def name(request):
    return request.param


def test_the_bound_found_is_below_the_claim(name):
    proven, claimed = audit(name)
    print(f"{name}: ε at least {proven:.2f}, claimed {claimed:.2f}")
    assert 0.3 * claimed < proven < claimed


def test_halved_noise_is_flagged(name, monkeypatch):
    add_noise = Mechanism.add_noise

    def half(mechanism, total, *, sensitivity):
        add_noise(mechanism, total, sensitivity=sensitivity / 2)

    monkeypatch.setattr(Mechanism, "add_noise", half)
    proven, claimed = audit(name)
    assert proven > claimed


def test_dropped_clipping_is_flagged(name, monkeypatch):
    monkeypatch.setattr(clipping, "_MARGIN", 1e9)
    # What bounds a count is that a patient is one row.
    proven, claimed = audit(name, copies=3 if name in ("count", "evaluation") else 1)
    assert proven > claimed
