"""The one door out. Everything that a site sends about patients passes through `Gate.release`."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from msgspec.structs import replace

from coordinator.contract import upload
from coordinator.contract.errors import ProtocolError
from coordinator.contract.layout import Model, Vector
from coordinator.contract.messages import Round
from coordinator.contract.schedule import MAX_CENSUS_ATTEMPTS, Phase, last_round, phase_of
from siteapp.privacy.account import Bookkeeper, Tally
from siteapp.privacy.gaussian_dp import mu_squared_for
from siteapp.privacy.masks import Masker
from siteapp.privacy.mechanism import Mechanism
from siteapp.privacy.plan import MIN_PATIENTS, Plan, Price, noise_multiplier
from siteapp.privacy.randomness import Randomness


class Contributor(Protocol):
    """Holds the patients. What it returns must derive from the mechanism's outputs alone."""

    def count(self, mechanism: Mechanism) -> float: ...

    def contribute(
        self, phase: Phase, model: Model, mechanism: Mechanism, patients: float
    ) -> Vector: ...


@dataclass(frozen=True)
class Release:
    """Bytes that have been charged for and may leave the site."""

    round: Round
    number: int
    payload: memoryview


class Gate:
    def __init__(
        self, plan: Plan, books: Bookkeeper, randomness: Randomness, masker: Masker | None = None
    ) -> None:
        self._plan = plan
        self._study = plan.study
        self._books = books
        self._randomness = randomness
        self._masker = masker

    def release(self, round_: Round, model: Model, contributor: Contributor) -> Release:
        before = self._books.tally()
        if round_ == before.round:
            return Release(round_, *self._books.last_release())
        self._require_next(round_, before.round)
        phase = phase_of(self._study, round_.index)

        tally = before if before.noisy_count is not None else self._count(before, contributor)
        patients = tally.noisy_count or MIN_PATIENTS
        if phase == "evaluate":
            price = self._evaluation_price(tally)
        else:
            price = self._plan.price(round_, patients, tally.rounds_trained)
        mechanism = Mechanism(
            self._randomness,
            noise_multiplier=price.noise_multiplier,
            uses=price.uses,
            one_in=price.one_in,
        )
        total = contributor.contribute(phase, model, mechanism, patients)
        if mechanism.uses_left:
            raise RuntimeError("A release was computed without all of its noise")

        words = upload.encode(total, patients, self._plan.weight(patients, len(round_.roster)))
        if self._masker is not None:
            self._masker.apply(words, round_)
        payload = words.view(np.uint8).data
        after = self._charged(tally, round_, phase, price)
        number = self._books.record(after, payload, seeded=self._randomness.seeded)
        return Release(round_, number, payload)

    def _require_next(self, round_: Round, last: Round | None) -> None:
        if round_.index > last_round(self._study) or round_.attempt >= MAX_CENSUS_ATTEMPTS:
            raise ProtocolError("The coordinator asked for more rounds than the study approves.")
        if last is None:
            return
        rewinds = (round_.index, round_.attempt) <= (last.index, last.attempt)
        # Training's budget depends on the number of censuses, so that can't change afterwards.
        recounts = round_.attempt < last.attempt or (last.index and round_.attempt > last.attempt)
        if rewinds or recounts:
            raise ProtocolError("The coordinator asked again for a round that is already past.")

    def _count(self, tally: Tally, contributor: Contributor) -> Tally:
        cost = self._plan.count_cost
        count = contributor.count(
            Mechanism(self._randomness, noise_multiplier=noise_multiplier(cost))
        )
        return replace(tally, noisy_count=max(count, MIN_PATIENTS), spent=cost, pooled_spent=cost)

    def _evaluation_price(self, tally: Tally) -> Price:
        """Held-out patients are in no other release, so they can spend what the rest have."""
        shown = tally.pooled_spent if self._plan.shared_noise else tally.spent
        if tally.rounds_trained:
            shown = min(shown, mu_squared_for(tally.epsilon_spent))
        return Price(noise_multiplier(shown), charge=0.0)

    def _charged(self, tally: Tally, round_: Round, phase: Phase, price: Price) -> Tally:
        spent = tally.spent + price.charge
        trained = tally.rounds_trained + (phase == "train")
        if phase == "evaluate" and trained:
            epsilon = tally.epsilon_spent
        else:
            epsilon = self._plan.epsilon_after(round_, price, spent, trained)
        return replace(
            tally,
            spent=spent,
            epsilon_spent=epsilon,
            pooled_spent=tally.pooled_spent + price.pooled_charge,
            round=round_,
            rounds_trained=trained,
        )
