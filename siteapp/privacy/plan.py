"""A site's own sums: what each round costs, and how much noise it gets."""

import math
from dataclasses import dataclass

from coordinator.contract.messages import Round
from coordinator.contract.schedule import phase_of
from coordinator.contract.study import Study
from coordinator.contract.upload import MAX_MASS
from siteapp.privacy.gaussian_dp import epsilon_for, mu_squared_for

# A noisy count below this says nothing, and would make a poor divisor.
MIN_PATIENTS = 10.0
# Roughly the patients whose own variation equals the noise at μ = 1.
_NOISE_IN_PATIENTS = 16
# The patients that every site stands for when sites count equally.
_EQUAL_MASS = 100


@dataclass(frozen=True)
class Price:
    """`charge` is what the ledger adds; it can be less than the noise alone would cost."""

    noise_multiplier: float
    charge: float
    uses: int = 1
    one_in: int = 1
    # What the round costs against the pooled noise, when noise is shared.
    pooled_charge: float = 0.0


def noise_multiplier(mu_squared: float) -> float:
    return 1 / math.sqrt(mu_squared)


@dataclass(frozen=True)
class Plan:
    study: Study
    epsilon: float
    shared_noise: bool = False
    site: str = ""

    @property
    def budget(self) -> float:
        return mu_squared_for(self.epsilon)

    @property
    def count_cost(self) -> float:
        """The count is reused in every round, so its noise is never shared."""
        return self.budget * self.study.recipe.count_share

    @property
    def reservation(self) -> float:
        """The most that the study can cost a patient at this site."""
        count_share = self.study.recipe.count_share
        sharers = self._sharers(self.study.participation.sites)
        return self.budget * (count_share + (1 - count_share) * sharers)

    def weight(self, patients: float, sites: int) -> float:
        """Never so much that the sum over these sites could overflow."""
        if self.shared_noise:
            return 1.0
        return min(self._merit(patients), MAX_MASS / sites / patients)

    def _merit(self, patients: float) -> float:
        """About the inverse variance of the site's mean, so that its noise can't drown others."""
        recipe = self.study.recipe
        share = 1 / recipe.target_weight if recipe.target not in (None, self.site) else 1.0
        if recipe.equal_weights:
            return share * _EQUAL_MASS / patients
        return share * patients / (patients + _NOISE_IN_PATIENTS / self.budget)

    def price(self, round_: Round, patients: float, rounds_trained: int) -> Price:
        """For a census or a training round. `patients` is the noisy count."""
        recipe = self.study.recipe
        if phase_of(self.study, round_.index) == "census":
            if not recipe.centre_share:
                return Price(0.0, 0.0, uses=0)
            return self._gaussian(self._left(round_.attempt) * recipe.centre_share, round_)
        training = self._left(round_.attempt + 1)
        if recipe.method != "minibatch":
            return self._gaussian(training / recipe.rounds, round_)
        one_in = max(1, round(patients / recipe.batch_size))
        uses = recipe.local_steps or recipe.local_epochs * one_in
        if training == math.inf:
            return Price(0.0, training, uses, one_in)
        if one_in == 1:
            each_round = training / recipe.rounds
            return Price(noise_multiplier(each_round / uses), each_round, uses)
        from siteapp.privacy import sampled  # Opacus loads torch, which Gaussian plans don't need.

        sigma = sampled.noise_multiplier_for(
            mu_squared=training, rate=1 / one_in, steps=uses * recipe.rounds
        )
        # Sampled steps have no μ² of their own, so the first round pays for all.
        return Price(sigma, 0.0 if rounds_trained else training, uses, one_in)

    def epsilon_after(
        self, round_: Round, price: Price, spent: float, rounds_trained: int
    ) -> float:
        """The ε to show for this study alone, once `spent` has been charged."""
        if price.one_in == 1 or spent == math.inf:
            return epsilon_for(spent)
        from siteapp.privacy import sampled

        so_far = sampled.epsilon_so_far(
            gaussian=spent - self._left(round_.attempt + 1),
            rate=1 / price.one_in,
            sigma=price.noise_multiplier,
            steps=price.uses * rounds_trained,
            planned=price.uses * self.study.recipe.rounds,
        )
        return min(so_far, epsilon_for(spent))

    def _left(self, censuses: int) -> float:
        recipe = self.study.recipe
        return self.budget * (1 - recipe.count_share) * (1 - recipe.centre_share) ** censuses

    def _sharers(self, sites: int) -> int:
        """How many sites' shares must make up the full noise."""
        return max(1, sites - self.study.participation.colluders) if self.shared_noise else 1

    def _gaussian(self, cost: float, round_: Round) -> Price:
        own_cost = cost * self._sharers(len(round_.roster))
        return Price(noise_multiplier(own_cost), own_cost, pooled_charge=cost)
