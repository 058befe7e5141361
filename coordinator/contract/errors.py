"""Errors whose message is a plain sentence, fit to show to a user."""

from typing import Literal

from coordinator.contract.units import Units, describe_units

Reason = Literal[
    "no-certificate",
    "unknown-site",
    "revoked",
    "invitation-unknown",
    "invitation-used",
    "invitation-expired",
    "unknown-study",
    "study-changed",
    "study-closed",
    "study-cancelled",
    "other-units",
    "replaced",
    "bad-message",
]
_NEW_INVITATION = "Ask the consortium lead for a new invitation."
# Only the reason travels, so that a coordinator can't put its own words before an officer.
_REFUSALS: dict[Reason, str] = {
    "no-certificate": "The coordinator refused a connection with no certificate. Enrol first.",
    "unknown-site": f"The coordinator does not know this site's certificate. {_NEW_INVITATION}",
    "revoked": f"This site's certificate has been revoked. {_NEW_INVITATION}",
    "invitation-unknown": f"The coordinator does not know this invitation. {_NEW_INVITATION}",
    "invitation-used": f"This invitation has already been used. {_NEW_INVITATION}",
    "invitation-expired": f"This invitation has expired. {_NEW_INVITATION}",
    "unknown-study": "The coordinator has no study of that name.",
    "study-changed": "The coordinator's study differs from the one that this site approved.",
    "study-closed": "The study is not open to this site: it has started or is for other sites.",
    "study-cancelled": "The consortium lead has cancelled the study.",
    "other-units": "This site's values can't be compared with those of the sites that have joined, "
    "which give {units}. Join with values in that unit, or tell the consortium lead.",
    "replaced": "Another window or command at this site has taken over the study.",
    "bad-message": "The coordinator could not accept what this site sent.",
}


class CohortiumError(Exception):
    """The input or the federation has a problem that the message names."""


class ProtocolError(CohortiumError):
    """The other side sent something that the protocol or the approved study does not allow."""


class CancelledError(CohortiumError):
    """The user stopped the work."""

    def __init__(self, message: str = "Stopped.") -> None:
        super().__init__(message)


class StorageError(CohortiumError):
    """The disk is full or busy. Nothing was changed, and the work can be tried again."""


class RefusedError(CohortiumError):
    """The coordinator said no."""

    def __init__(self, reason: Reason, units: Units | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.units = units or {}

    def __str__(self) -> str:
        return _REFUSALS[self.reason].format(units=describe_units(self.units))
