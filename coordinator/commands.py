"""The lead's orders reach the daemon through the store, so administration is local only."""

import time
from contextlib import suppress

from filelock import Timeout

from coordinator.contract.errors import CohortiumError
from coordinator.store import Store

_PATIENCE_SECONDS = 60


def order(store: Store, action: str, subject: str) -> None:
    """Have the daemon act or, if none is running, act in its place."""
    [(command,)] = store.query(
        "INSERT INTO commands (action, subject) VALUES (?, ?) RETURNING id", action, subject
    )
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < give_up:
        with suppress(Timeout), store.daemon_lock.acquire(timeout=0.02):
            from coordinator.hub import Hub  # Loads numpy, which the usual case doesn't need.

            Hub(store).tick()
        if done := store.query(
            "DELETE FROM commands WHERE id = ? AND result IS NOT NULL RETURNING result", command
        ):
            if problem := done[0][0]:
                raise CohortiumError(problem)
            return
    raise CohortiumError("The coordinator is not responding. It will act on this when it does.")
