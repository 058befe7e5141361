"""Each patient's label, time and event, however the tables record them."""

from typing import NamedTuple

import numpy as np

from coordinator.contract.features import BinaryOutcome, DataRequest
from siteapp.cohort import Floats
from siteapp.intake.clinical import roles
from siteapp.intake.clinical.column import Column
from siteapp.intake.clinical.dates import read_dates
from siteapp.intake.clinical.records import Records
from siteapp.intake.clinical.words import (
    RECIST_OPTIONS,
    event_meaning,
    label_meaning,
    recist_meaning,
)

YES_NO = {"no": "No", "yes": "Yes"}
_SURVIVAL_ROLES = {
    "os": (roles.OS_TIME, roles.OS_EVENT, roles.DEATH_DATE),
    "pfs": (roles.PFS_TIME, roles.PFS_EVENT, roles.PROGRESSION_DATE),
}
_EVENT_OPTIONS = {
    "os_event": {"no": "Alive at the last contact", "yes": "Died"},
    "pfs_event": {"no": "No progression at the last contact", "yes": "Progressed or died"},
}


class Outcomes(NamedTuple):
    label: Floats
    time_days: Floats
    event: Floats


def read_outcomes(records: Records, request: DataRequest, *, required: bool) -> Outcomes:
    """NaN where unknown. A study with two outcomes can do without one of them."""
    binary, survival = request.outcome.binary, request.outcome.survival
    label = time_days = event = np.full(len(records.people.ids), np.nan)
    if survival:
        alone = binary is None or not records.has(_main_role(binary))
        # Half of a survival outcome means that the other half has a name that isn't known.
        begun = any(map(records.is_sure_of, _SURVIVAL_ROLES[survival.endpoint][:2]))
        insist = required and (alone or begun)
        time_days, event = _survival(records, survival.endpoint, request, insist)
    if binary and (np.isnan(event).all() or records.is_sure_of(_main_role(binary))):
        label = _label(records, binary, request, required and bool(np.isnan(event).all()))
    return Outcomes(label, time_days, event)


def _main_role(binary: BinaryOutcome) -> roles.Role:
    if binary.source == "column":
        return roles.named_role("label", binary.column)
    return roles.RECIST if binary.source == "recist" else roles.PFS_EVENT


def _label(records: Records, binary: BinaryOutcome, request: DataRequest, required: bool) -> Floats:
    if binary.source == "progression":
        days, event = _survival(records, "pfs", request, required)
        early = (event == 1) & (days <= binary.horizon_days)
        return np.where(early, 1.0, np.where(days >= binary.horizon_days, 0.0, np.nan))
    if binary.source == "column":
        return records.read(
            _main_role(binary),
            lambda column: column.coded(YES_NO, label_meaning(column, binary.positive)),
            required=required,
        )
    responses = records.read(
        roles.RECIST, lambda column: column.coded(RECIST_OPTIONS, recist_meaning), required=required
    )
    benefits = [at for at, name in enumerate(RECIST_OPTIONS) if name in binary.positive]
    return np.where(np.isnan(responses), np.nan, np.isin(responses, benefits))


def _survival(
    records: Records, endpoint: str, request: DataRequest, required: bool
) -> tuple[Floats, Floats]:
    """Days from the landmark, and whether they end in the event."""
    overall = endpoint == "os"
    time_role, event_role, event_date = _SURVIVAL_ROLES[endpoint]
    direct = records.is_sure_of(time_role)
    in_two_columns = records.has(roles.DEATH_TIME) and records.has(roles.FOLLOW_UP_TIME)
    if not direct and overall and in_two_columns:
        to_death = records.read(roles.DEATH_TIME, Column.days)
        to_contact = records.read(roles.FOLLOW_UP_TIME, Column.days)
        days, event = _from_two_ends(records, event_role, roles.DEATH_TIME, to_death, to_contact)
    elif not direct and records.has(event_date):
        days, event = _from_dates(records, event_role, event_date, required)
    elif not direct and overall and records.has(roles.END_DATE) and records.has(roles.START_DATE):
        days = records.read(roles.END_DATE, read_dates) - records.read(roles.START_DATE, read_dates)
        event = records.read(event_role, _events, required=required)
    else:
        days = records.read(time_role, Column.days, required=required)
        event = records.read(event_role, _events, required=required)
    days = days - request.landmark_days
    if early := _names(records, days <= 0):
        start = (
            f"month {request.features['timeline'].landmark_month}" if request.landmark_days else ""
        )
        records.review.add(
            "warning",
            "no-follow-up",
            records.file,
            f"Patients with no follow-up after {start or 'the start'} have no usable time",
            "Nothing to do, if their times are right.",
            early,
        )
    usable = (days > 0) & ~np.isnan(event)
    return np.where(usable, days, np.nan), np.where(usable, event, np.nan)


def _events(column: Column) -> Floats | None:
    return column.coded(_EVENT_OPTIONS[column.role.key], event_meaning(column), "event-unclear")


def _filled_in(column: Column) -> Floats:
    filled = {*column.words, "unknown", "Unknown", "UNKNOWN"}
    return np.array([1.0 if text in filled else np.nan for text in column.texts])


def _from_dates(
    records: Records, event_role: roles.Role, event_date: roles.Role, required: bool
) -> tuple[Floats, Floats]:
    start = records.read(roles.START_DATE, read_dates, required=required)
    to_contact = records.read(roles.LAST_DATE, read_dates, required=required) - start
    to_event = records.read(event_date, read_dates) - start
    if event_date is roles.PROGRESSION_DATE:
        to_event = np.fmin(to_event, records.read(roles.DEATH_DATE, read_dates) - start)
    return _from_two_ends(records, event_role, event_date, to_event, to_contact)


def _from_two_ends(
    records: Records, event_role: roles.Role, when: roles.Role, to_event: Floats, to_contact: Floats
) -> tuple[Floats, Floats]:
    """For tables that give a time only to those who had the event, in the column for `when`."""
    dated = ~np.isnan(to_event)
    stated = records.read(event_role, _events)
    # An event whose time is there but unusable must not pass for no event.
    happened = (stated == 1) | (records.read(when, _filled_in) == 1)
    contradicted = (happened & ~dated) | (dated & (stated == 0) & (event_role is roles.OS_EVENT))
    if names := _names(records, contradicted):
        message = "An event has no usable time, or its time contradicts the status, for"
        fix = "Give a time or date for every event, and none without one."
        records.review.add("warning", "conflicting-outcome", records.file, message, fix, names)
    return np.where(dated, to_event, to_contact), np.where(contradicted, np.nan, dated)


def _names(records: Records, where: np.ndarray) -> list[str]:
    return [name for name, is_so in zip(records.people.ids.values(), where, strict=True) if is_so]
