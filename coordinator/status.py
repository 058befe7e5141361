"""The federation at a glance, read from the store whether or not the daemon runs."""

from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Struct

from coordinator.contract.messages import Status
from coordinator.rounds.state import RunState
from coordinator.store import Store

_EXPIRY_WARNING = timedelta(days=60)


class SiteStatus(Struct):
    name: str
    connected: bool
    revoked: bool
    certificate_expires: datetime


class StudyStatus(Struct):
    name: str
    status: Status
    round: int
    rounds: int
    rounds_trained: int
    sites: tuple[str, ...]
    sites_wanted: int
    waiting_for: tuple[str, ...]
    away: tuple[str, ...]
    spoiled: int


class Overview(Struct):
    name: str
    address: str
    serving: bool
    sites: list[SiteStatus]
    invited: list[str]
    studies: list[StudyStatus]


def overview(store: Store) -> Overview:
    serving = store.daemon_lock.is_locked or store.is_serving()
    sites = [
        SiteStatus(name, serving and bool(on), bool(revoked), datetime.fromtimestamp(until, UTC))
        for name, on, revoked, until in store.query(
            "SELECT name, connected, revoked, certificate_expires FROM sites ORDER BY name"
        )
    ]
    invited = store.query(
        "SELECT site FROM invitations WHERE used_by IS NULL AND expires > ? ORDER BY site",
        datetime.now(UTC).timestamp(),
    )
    rows = store.query(
        "SELECT name, rounds, sites_wanted, state, waiting_for FROM runs ORDER BY rowid"
    )
    settings = store.settings
    return Overview(
        name=settings.name,
        address=f"{settings.host}:{settings.port}",
        serving=serving,
        sites=sites,
        invited=[site for (site,) in invited],
        studies=[_study(*row) for row in rows],
    )


def _study(name: str, rounds: int, wanted: int, stored: bytes, waiting: bytes) -> StudyStatus:
    state = msgspec.json.decode(stored, type=RunState)
    return StudyStatus(
        name=name,
        status=state.status,
        round=min(state.round.index, rounds),
        rounds=rounds,
        rounds_trained=state.rounds_trained,
        sites=state.active,
        sites_wanted=wanted,
        waiting_for=() if state.ended else msgspec.json.decode(waiting, type=tuple[str, ...]),
        away=tuple(sorted(state.away)),
        spoiled=state.spoiled,
    )


def describe(now: Overview) -> str:
    lines = [f"{now.name} ({now.address}) is {'serving' if now.serving else 'not serving'}."]
    lines += ["", "Sites"]
    lines += [f"  {site.name}: {_describe_site(site)}" for site in now.sites]
    lines += [f"  {name}: invited" for name in now.invited]
    if not (now.sites or now.invited):
        lines.append("  None yet. Run `cohortium-coordinator invite`.")
    lines += ["", "Studies"]
    lines += [f"  {study.name}: {describe_study(study)}" for study in now.studies]
    if not now.studies:
        lines.append("  None yet. Run `cohortium-coordinator study new`.")
    return "\n".join(lines)


def _describe_site(site: SiteStatus) -> str:
    if site.revoked:
        return "revoked"
    left = site.certificate_expires - datetime.now(UTC)
    if left < timedelta(0):
        return "its certificate has expired; invite it again"
    state = "connected" if site.connected else "enrolled"
    if left < _EXPIRY_WARNING:
        return f"{state}; its certificate expires in {left.days} days unless it connects"
    return state


def describe_study(study: StudyStatus) -> str:
    if study.status == "open":
        joined = f" ({', '.join(study.sites)})" if study.sites else ""
        return f"open; {len(study.sites)} of {study.sites_wanted} sites have joined{joined}"
    if study.status in ("finished", "cancelled"):
        return f"{study.status}, with {study.rounds_trained} of {study.rounds} rounds trained"
    parts = [f"{study.status} at round {study.round} of {study.rounds}"]
    if study.waiting_for:
        parts.append(f"waiting for {', '.join(study.waiting_for)}")
    if study.spoiled:
        parts.append(f"a site's junk has spoiled {study.spoiled} of the last rounds")
    if study.away:
        parts.append(f"going on without {', '.join(study.away)}")
    return "; ".join(parts)
