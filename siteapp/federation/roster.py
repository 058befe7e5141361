"""Who else is in a study. The site checks all that the coordinator says about that."""

from collections.abc import Sequence
from dataclasses import dataclass

from coordinator.contract.errors import ProtocolError
from coordinator.contract.identity import roster_fingerprint, verify_member
from coordinator.contract.messages import Member, Round, SiteBudget
from coordinator.contract.study import StudyFile
from siteapp.federation.records import RosterQuestion
from siteapp.privacy.plan import Plan


@dataclass(frozen=True)
class Members:
    study_file: StudyFile
    me: Member
    by_site: dict[str, Member]

    @classmethod
    def verify(
        cls,
        study_file: StudyFile,
        authority: bytes,
        me: Member,
        claimed: Sequence[Member],
        pinned: Sequence[Member],
    ) -> "Members":
        """`pinned` is the last roster accepted for this study, if any."""
        rules, digest = study_file.study.participation, study_file.digest
        by_site = {member.site: member for member in claimed}
        if len(by_site) != len(claimed) or not rules.min_sites <= len(by_site) <= rules.max_sites:
            raise ProtocolError("The roster does not have the number of sites that was approved.")
        if rules.open_to and not by_site.keys() <= set(rules.open_to):
            raise ProtocolError("The roster has a site that the study is not open to.")
        for known in (me, *pinned):
            found = by_site.get(known.site)
            if found is None or found.statement(digest) != known.statement(digest):
                raise ProtocolError(f"The roster has changed the key or terms of {known.site}.")
        if pinned and len(claimed) > len(pinned) and not rules.late_joining:
            raise ProtocolError("The roster has gained a site since the study started.")
        for site in by_site.keys() - {member.site for member in pinned}:
            verify_member(by_site[site], authority, digest)
        return cls(study_file, me, by_site)

    @property
    def plan(self) -> Plan:
        """Shared noise needs every site's signed consent, and uses the strictest ε among them."""
        study, members = self.study_file.study, self.by_site.values()
        if study.shares_noise([member.shared_noise for member in members]):
            return Plan(study, min(member.epsilon for member in members), shared_noise=True)
        return Plan(study, self.me.epsilon, site=self.me.site)

    @property
    def question(self) -> RosterQuestion:
        return RosterQuestion(
            fingerprint=roster_fingerprint(self.by_site.values(), self.study_file.digest),
            sites=tuple(SiteBudget(site, m.epsilon) for site, m in sorted(self.by_site.items())),
        )

    def check_round(self, round_: Round) -> None:
        sites = set(round_.roster)
        if len(sites) < self.study_file.study.participation.min_sites:
            raise ProtocolError("The round has fewer sites than the minimum that was approved.")
        known = self.me.site in sites and sites <= self.by_site.keys()
        if not known or list(round_.roster) != sorted(sites):
            raise ProtocolError("The round's sites are not those of the study's roster.")
