"""All of a running study that must survive a restart, apart from its arrays."""

from msgspec import Struct, field

from coordinator.contract.messages import Member, Round, SiteBudget, Status, StudyRecord
from coordinator.contract.study import Study
from coordinator.contract.units import pooled_units


class RunState(Struct, kw_only=True):
    status: Status = "open"
    members: dict[str, Member] = field(default_factory=dict)
    withdrawn: set[str] = field(default_factory=set)
    # Sites that missed a deadline, and are left out until they are heard from.
    away: set[str] = field(default_factory=set)
    # An empty roster means that too few sites remain for this round to open.
    round: Round = Round(0, 0, ())
    rounds_trained: int = 0
    # The latest rounds in a row whose sums were junk.
    spoiled: int = 0
    histogram: tuple[float, ...] = ()

    @property
    def active(self) -> tuple[str, ...]:
        return tuple(sorted(self.members.keys() - self.withdrawn))

    @property
    def ended(self) -> bool:
        return self.status in ("finished", "cancelled")

    def shares_noise(self, study: Study) -> bool:
        return study.shares_noise([member.shared_noise for member in self.members.values()])

    def record(self, study: Study) -> StudyRecord:
        return StudyRecord(
            finished=self.status == "finished",
            rounds=self.rounds_trained,
            sites=tuple(SiteBudget(site, each.epsilon) for site, each in self.members.items()),
            shared_noise=self.shares_noise(study),
            histogram=self.histogram,
            units=pooled_units(each.units for each in self.members.values()),
        )
