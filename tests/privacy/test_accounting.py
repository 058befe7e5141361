"""The ε shown, against Google's dp-accounting as an outside oracle."""

import math

import dp_accounting as dp
import numpy as np
import pytest
from dp_accounting.pld import PLDAccountant
from hypothesis import given
from hypothesis import strategies as st

from coordinator.contract.layout import Layout
from coordinator.contract.messages import DELTA, Round
from coordinator.contract.upload import upload_words
from siteapp.federation.rehearsal import MemoryBookkeeper
from siteapp.privacy import gaussian_dp, sampled
from siteapp.privacy.plan import Plan
from siteapp.privacy.randomness import Randomness
from siteapp.privacy.release import Gate
from tests.support import icb_study


class Witness:
    """Stands in for the patients, and notes the noise that the gate really hands out."""

    def __init__(self, layout, patients):
        self.layout, self.patients = layout, patients
        self.training = PLDAccountant(value_discretization_interval=2e-4)
        self.held_out = PLDAccountant(value_discretization_interval=2e-4)

    def count(self, mechanism):
        self.note(self.training, mechanism)
        return self.patients

    def contribute(self, phase, model, mechanism, patients):
        self.note(self.held_out if phase == "evaluate" else self.training, mechanism)
        index = {"census": 0, "train": 1, "evaluate": self.layout.study.recipe.rounds + 1}[phase]
        return np.zeros(upload_words(self.layout, index) - 2, np.float32)

    def note(self, accountant, mechanism):
        event = dp.GaussianDpEvent(mechanism.noise_multiplier)
        if mechanism.one_in > 1:
            event = dp.PoissonSampledDpEvent(1 / mechanism.one_in, event)
        accountant.compose(event, mechanism.uses)
        for _ in range(mechanism.uses):
            mechanism.add_noise(np.zeros(1, np.float32), sensitivity=1)

    @property
    def epsilon(self):
        return max(each.get_epsilon(DELTA) for each in (self.training, self.held_out))


@pytest.mark.parametrize(
    ("recipe", "epsilon", "patients", "censuses"),
    [
        ("default", 0.5, 40, 1),
        ("default", 1, 40, 3),
        ("default", 8, 900, 1),
        ("published", 1, 10, 1),
        ("published", 1, 37, 2),
        ("published", 8, 97, 1),
    ],
)
def test_epsilon_shown_after_every_round_matches_the_oracle(recipe, epsilon, patients, censuses):
    study = icb_study(recipe=recipe).study
    layout, books = Layout(study), MemoryBookkeeper()
    gate, witness = Gate(Plan(study, epsilon), books, Randomness()), Witness(layout, patients)
    rounds = [(0, attempt) for attempt in range(censuses)]
    rounds += [(index, censuses - 1) for index in range(1, study.recipe.rounds + 2)]
    for index, attempt in rounds:
        gate.release(Round(index, attempt, ("a",)), None, witness)
        shown, oracle = books.tally().epsilon_spent, witness.epsilon
        assert oracle - 1e-4 <= shown <= oracle + max(0.02, 0.02 * oracle)
        assert shown <= gaussian_dp.epsilon_for(books.tally().spent) <= epsilon
    assert gaussian_dp.epsilon_for(books.tally().spent) == pytest.approx(epsilon)


@pytest.mark.parametrize(("epsilon", "one_in", "steps"), [(1, 5, 375), (8, 12, 900), (3, 100, 100)])
def test_charge_for_sampled_steps_bounds_the_whole_curve_tightly(epsilon, one_in, steps):
    mu_squared = gaussian_dp.mu_squared_for(epsilon)
    sigma = sampled.noise_multiplier_for(mu_squared=mu_squared, rate=1 / one_in, steps=steps)
    oracle = PLDAccountant(value_discretization_interval=1e-4)
    oracle.compose(dp.PoissonSampledDpEvent(1 / one_in, dp.GaussianDpEvent(sigma)), steps)

    def bounded_by(mu):
        slack = gaussian_dp.SLACK_PER_SAMPLED_STUDY
        points = np.linspace(0, 3 * epsilon, 60)
        return all(oracle.get_delta(e) <= gaussian_dp.delta_at(e, mu) + slack for e in points)

    assert bounded_by(math.sqrt(mu_squared))
    assert not bounded_by(0.96 * math.sqrt(mu_squared))


@given(st.floats(0.01, 100))
def test_conversion_goes_there_and_back(epsilon):
    mu_squared = gaussian_dp.mu_squared_for(epsilon)
    assert gaussian_dp.epsilon_for(mu_squared) == pytest.approx(epsilon, abs=1e-8)
    assert dp.get_epsilon_gaussian(mu_squared**-0.5, DELTA) <= epsilon
