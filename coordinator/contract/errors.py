"""Errors whose message is a plain sentence, fit to show to a user."""


class CohortiumError(Exception):
    """The input or the federation has a problem that the message names."""


class ProtocolError(CohortiumError):
    """The other side sent something that the protocol or the approved study does not allow."""


class CancelledError(CohortiumError):
    """The user stopped the work."""

    def __init__(self, message: str = "Stopped.") -> None:
        super().__init__(message)
