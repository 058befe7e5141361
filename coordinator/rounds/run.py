"""The coordinator's part in one study. It has no socket, clock or disk."""

from collections.abc import Iterable

import numpy as np

from coordinator.contract import upload
from coordinator.contract.errors import CohortiumError, RefusedError
from coordinator.contract.layout import Model, Vector
from coordinator.contract.messages import Member, Round, Standing
from coordinator.contract.schedule import MAX_CENSUS_ATTEMPTS, last_round, phase_of
from coordinator.contract.units import differing_units, pooled_units
from coordinator.rounds.preprocessing import apply_census
from coordinator.rounds.state import RunState
from coordinator.rounds.strategies import apply_update

# Far beyond any trained weight. Junk can spoil a model, but never make it non-finite.
_WEIGHT_LIMIT = 1e6
# Sites pay for spoiled rounds too, so after this many in a row the study pauses.
MAX_SPOILED = 2


class Run:
    def __init__(
        self, model: Model, state: RunState | None = None, memory: dict[str, Vector] | None = None
    ) -> None:
        self.model = model
        self.study = model.layout.study
        self.state = state or RunState()
        self.memory = memory or {}
        # Uploads are not kept over a restart: sites send the same bytes again.
        self._received: set[str] = set()
        self._sum: upload.Words | None = None

    def join(self, member: Member) -> None:
        """Admit a site, or take back one that has reconnected."""
        state, rules = self.state, self.study.participation
        known = state.members.get(member.site)
        if state.status == "cancelled":
            raise RefusedError("study-cancelled")
        if known is None or state.status == "open":
            if not self.admits(member.site):
                raise RefusedError("study-closed")
            others = (each.units for site, each in state.members.items() if site != member.site)
            if theirs := differing_units(member.units, pooled_units(others)):
                raise RefusedError("other-units", theirs)
            state.members[member.site] = member
        elif member.site in state.withdrawn or known.statement("") != member.statement(""):
            raise RefusedError("study-closed")
        state.away.discard(member.site)
        if state.status == "open" and len(state.members) >= rules.sites:
            self.start()
        elif state.status in ("running", "paused") and not state.round.roster:
            self._open(state.round.index, state.round.attempt)

    def admits(self, site: str) -> bool:
        """Whether a site that is not yet a member may join now."""
        state, rules = self.state, self.study.participation
        has_room = not state.ended and len(state.members) < rules.max_sites
        in_time = state.status == "open" or (rules.late_joining and has_room)
        invited = not rules.open_to or site in rules.open_to
        return in_time and invited and site not in state.withdrawn

    def withdraw(self, site: str) -> None:
        state = self.state
        if site not in state.members or state.ended:
            return
        if state.status == "open":
            del state.members[site]
            return
        state.withdrawn.add(site)
        if site in state.round.roster:
            self._abandon_round()

    def start(self) -> None:
        self._require("open", "started")
        joined, needed = len(self.state.members), self.study.participation.min_sites
        if joined < needed:
            raise CohortiumError(
                f"{self.study.name} needs at least {needed} sites, and {joined} have joined."
            )
        self.state.status = "running"
        self._open(0, 0)

    def pause(self) -> None:
        self._require("running", "paused")
        self.state.status = "paused"

    def resume(self) -> None:
        self._require("paused", "resumed")
        self.state.status = "running"

    def cancel(self) -> None:
        if self.state.ended:
            raise CohortiumError(f"{self.study.name} is already {self.state.status}.")
        self.state.status = "cancelled"

    def awaits(self, site: str) -> bool:
        under_way = self.state.status in ("running", "paused")
        return under_way and site in self.state.round.roster and site not in self._received

    def standing(self) -> Standing:
        waiting_for = tuple(site for site in self.state.round.roster if self.awaits(site))
        return Standing(self.state.status, self.state.active, waiting_for)

    def receive(self, site: str, blocks: Iterable[upload.Words]) -> bool:
        """Add the whole upload of an awaited site. False if the round's sum proves to be junk."""
        if self._sum is None:
            words = upload.upload_words(self.model.layout, self.state.round.index)
            self._sum = np.zeros(words, np.uint32)
        start = 0
        for block in blocks:
            self._sum[start : start + len(block)] += block
            start += len(block)
        self._received.add(site)
        if len(self._received) < len(self.state.round.roster):
            return True
        if not upload.is_whole(self._sum):
            self._abandon_round()
            self.state.spoiled += 1
            if self.state.spoiled >= MAX_SPOILED and not self.state.ended:
                self.state.status = "paused"
            return False
        self.state.spoiled = 0
        self._apply(*upload.decode(self._sum))
        self._open(self.state.round.index + 1, self.state.round.attempt)
        return True

    def miss_deadline(self) -> None:
        """Go on without the silent sites, if enough have answered; otherwise keep waiting."""
        state = self.state
        if state.status != "running" or len(self._received) < self.study.participation.min_sites:
            return
        # Before a census with shared noise, officers need time to compare the roster.
        if state.round.index == 0 and (state.shares_noise(self.study) or self._last_attempt):
            return
        state.away |= set(state.round.roster) - self._received
        self._abandon_round()

    @property
    def _last_attempt(self) -> bool:
        return self.state.round.attempt + 1 >= MAX_CENSUS_ATTEMPTS

    def _abandon_round(self) -> None:
        """Masks cancel only in a full sum, so a round that lost a site is of no use."""
        current = self.state.round
        if current.index == 0 and not self._last_attempt:
            self._open(0, current.attempt + 1)
        else:
            self._open(current.index + 1, current.attempt)

    def _open(self, index: int, attempt: int) -> None:
        state, needed = self.state, self.study.participation.min_sites
        self._received, self._sum = set(), None
        present = tuple(site for site in state.active if site not in state.away)
        roster = next((each for each in (present, state.active) if len(each) >= needed), ())
        only_evaluation_left = index > self.study.recipe.rounds
        if index > last_round(self.study) or (only_evaluation_left and not roster):
            state.status, roster = "finished", ()
        state.round = Round(index, attempt, roster)

    def _apply(self, total: Vector, mass: float) -> None:
        layout, recipe = self.model.layout, self.study.recipe
        phase = phase_of(self.study, self.state.round.index)
        if phase == "evaluate":
            self.state.histogram = tuple(total.tolist())
            return
        # A new array, since the old one may still be on its way to a site.
        model = Model(layout, self.model.values.copy())
        if phase == "census":
            apply_census(model, total / mass, mass, self.memory)
        else:
            total *= upload.update_unit(recipe) / mass
            apply_update(model, self.state.round.index, total, self.memory)
            np.clip(model.weights, -_WEIGHT_LIMIT, _WEIGHT_LIMIT, out=model.weights)
            self.state.rounds_trained += 1
        self.model = model

    def _require(self, status: str, action: str) -> None:
        if self.state.status != status:
            raise CohortiumError(f"{self.study.name} can't be {action}: it is {self.state.status}.")
