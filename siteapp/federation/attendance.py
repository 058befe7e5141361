"""Seeing a study through: connects, reconnects, answers rounds and reports progress."""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from threading import Event
from typing import TypeVar

from msgspec.structs import replace

from coordinator.contract.errors import (
    CancelledError,
    CohortiumError,
    ProtocolError,
    Reason,
    RefusedError,
    StorageError,
)
from coordinator.contract.layout import Model
from coordinator.contract.messages import Finished, Join, Roster, Round, Standing
from siteapp.federation.connection import Link, UnreachableError
from siteapp.federation.participant import ConfirmRoster, Participant
from siteapp.federation.records import Point, Progress
from siteapp.federation.site import Site
from siteapp.privacy.account import AccountState
from siteapp.privacy.gaussian_dp import epsilon_for

_FIRST_RETRY_SECONDS = 0.25
_LONGEST_RETRY_SECONDS = 20.0
_KEEP_CURVE_SECONDS = 2.0
_QUICK_WEIGHTS = 1000
_ENDINGS: dict[Reason, AccountState] = {
    "study-cancelled": "cancelled",
    "study-closed": "withdrawn",
    "study-changed": "withdrawn",
    "other-units": "withdrawn",
    "unknown-study": "withdrawn",
    "revoked": "withdrawn",
}
T = TypeVar("T")


def attend(
    site: Site,
    account_id: str,
    report: Callable[[Progress], None],
    confirm_roster: ConfirmRoster,
    stop: Event,
) -> None:
    """Take part until the study finishes. Setting `stop` raises CancelledError.

    After any error or stop, calling this again resumes. `confirm_roster` is called on
    another thread, and only when noise is to be shared.
    """
    account = site.ledger.account(account_id)
    if account.state == "finished":
        return
    if account.state != "active":
        raise CohortiumError(f"{account.name} is over at this site: it was {account.state}.")
    attendance = _Attendance(site, Participant(site, account_id, stop), report, confirm_roster)
    try:
        asyncio.run(attendance.run_until(stop))
    except RefusedError as error:
        with site.store.transaction():
            is_current = site.ledger.account(account_id).approval == account.approval
            if is_current and error.reason in _ENDINGS:
                site.close_study(account_id, _ENDINGS[error.reason])
        raise
    finally:
        attendance.keep_curve()


class _Attendance:
    def __init__(
        self,
        site: Site,
        participant: Participant,
        report: Callable[[Progress], None],
        confirm_roster: ConfirmRoster,
    ) -> None:
        self._site = site
        self._participant = participant
        self._report = report
        self._confirm_roster = confirm_roster
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._curve = {point.round: point for point in participant.archive.curve()}
        self._curve_kept = time.monotonic()
        full_batch = participant.layout.study.recipe.method == "full-batch"
        # The coordinator could tell which way this went, so it must not depend on the cohort.
        self._is_quick = full_batch and participant.layout.weight_count <= _QUICK_WEIGHTS
        self._progress = Progress(
            state="connecting",
            message="Connecting to the coordinator.",
            rounds=participant.study_file.study.recipe.rounds,
            epsilon_budget=participant.account.epsilon,
        )

    async def run_until(self, stop: Event) -> None:
        work = asyncio.create_task(self._run())
        try:
            while not (work.done() or stop.is_set()):
                await asyncio.wait([work], timeout=0.05)
            if not work.done():
                raise CancelledError
            work.result()
        finally:
            if not work.done():
                # Ends a round that is being computed on another thread.
                stop.set()
                work.cancel()
                await asyncio.gather(work, return_exceptions=True)

    def keep_curve(self) -> None:
        self._curve_kept = time.monotonic()
        with suppress(StorageError):
            self._participant.archive.keep_curve(list(self._curve.values()))

    async def _run(self) -> None:
        account = self._participant.account
        self._update()
        while True:
            try:
                async with self._site.memberships.connect(account.federation) as (link, _):
                    declaration = self._participant.declaration
                    await link.request(Join(account.name, account.digest, declaration))
                    return await self._converse(link)
            except (UnreachableError, StorageError) as error:
                self._update(state="offline", message=f"{error} Trying again.")
            await asyncio.sleep(self._retry_seconds * random.uniform(0.5, 1))
            self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)

    async def _converse(self, link: Link) -> None:
        participant = self._participant
        while True:
            match message := await link.receive():
                case Standing():
                    self._show_standing(message)
                case Roster(members):
                    await asyncio.to_thread(
                        participant.accept_roster, members, self._confirm_roster
                    )
                case Round():
                    await self._answer(link, message, await self._receive_model(link))
                case Finished(record):
                    model = await self._receive_model(link)
                    await self._plot_losses(self._progress.rounds, model)
                    self._update(state="training", message="Tuning and judging the model here.")
                    await asyncio.to_thread(participant.finish, model, record)
                    self._update(state="finished", message="The study has finished.")
                    return
                case _:
                    raise ProtocolError("The coordinator sent a message out of turn.")

    async def _compute(self, work: Callable[..., T], *arguments: object) -> T:
        """Long work goes to a thread, so that pings are answered; a thread would slow the rest."""
        if self._is_quick:
            return work(*arguments)
        return await asyncio.to_thread(work, *arguments)

    async def _receive_model(self, link: Link) -> Model:
        layout = self._participant.layout
        return layout.decode_model(await link.payload(layout.model_bytes))

    async def _answer(self, link: Link, round_: Round, model: Model) -> None:
        await link.send_release(await self._compute(self._participant.answer, round_, model))
        self._retry_seconds = _FIRST_RETRY_SECONDS
        rounds = self._progress.rounds
        if round_.index:
            await self._plot_losses(round_.index - 1, model)
        message = f"Round {round_.index} of {rounds}."
        if not 0 < round_.index <= rounds:
            message = "Testing on held-out patients." if round_.index else "Finding the centre."
        self._update(state="training", message=message)

    async def _plot_losses(self, rounds_done: int, model: Model) -> None:
        """Called only once a release is sent, so that nothing sent can depend on it."""
        training, validation = await self._compute(self._participant.local_losses, model)
        # A site that sat a round out has spent nothing on it.
        earlier = (self._curve[n].epsilon for n in range(rounds_done, -1, -1) if n in self._curve)
        self._curve[rounds_done] = Point(
            round=rounds_done,
            epsilon=next(earlier, 0.0),
            training_loss=training,
            validation_loss=validation,
        )
        if time.monotonic() - self._curve_kept > _KEEP_CURVE_SECONDS:
            self.keep_curve()

    def _show_standing(self, standing: Standing) -> None:
        me, rules = self._participant.declaration.site, self._participant.layout.study.participation
        others = tuple(site for site in standing.waiting_for if site != me)
        state, message = "waiting", "Waiting for the next round."
        if standing.status == "open":
            joined = f"{len(standing.sites)} of {rules.sites}"
            message = f"Waiting for the study to start: {joined} sites have joined."
        elif standing.status == "paused":
            state, message = "paused", "The study is paused until its lead resumes it."
        elif me in standing.waiting_for:
            state, message = "training", "Working on this site's patients."
        elif others:
            message = f"Waiting for {', '.join(others)}."
        elif len(standing.sites) < rules.min_sites:
            message = f"Waiting: the study needs {rules.min_sites} sites, and too few remain."
        self._update(state=state, message=message, sites=standing.sites, waiting_for=others)

    def _update(self, **changes: object) -> None:
        progress = self._progress = replace(self._progress, **changes)
        tally, members = self._participant.books.tally(), self._participant.members
        progress.device = self._participant.processor.description
        progress.epsilon_spent = plotted = tally.epsilon_spent
        if members is not None and (plan := members.plan).shared_noise:
            progress.epsilon_budget = plan.epsilon
            progress.epsilon_shared = plotted = epsilon_for(tally.pooled_spent)
        if tally.round is not None:
            progress.round = min(tally.round.index, progress.rounds)
            if members is not None and progress.round not in self._curve:
                self._curve[progress.round] = Point(round=progress.round, epsilon=plotted)
        progress.curve = sorted(self._curve.values(), key=attrgetter("round"))
        self._report(progress)
