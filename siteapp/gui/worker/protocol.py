"""What passes between the window and its own worker, over a private pipe."""

import traceback
from dataclasses import dataclass
from typing import Any, Literal

FailureKind = Literal["error", "stopped", "passphrase", "new-passphrase", "crash"]


@dataclass(frozen=True)
class Call:
    job: int
    task: str
    arguments: tuple[object, ...]
    keywords: dict[str, object]
    # Long work gets a thread to itself; the rest is done in the order asked.
    apart: bool


@dataclass(frozen=True)
class Prepare:
    """Import what these tasks need, in this order, ahead of their calls."""

    tasks: tuple[str, ...]


@dataclass(frozen=True)
class Stop:
    job: int


@dataclass(frozen=True)
class Answer:
    job: int
    yes: bool


@dataclass(frozen=True)
class Failure:
    message: str
    kind: FailureKind = "error"
    trace: str = ""


@dataclass(frozen=True)
class Reply:
    job: int
    kind: Literal["news", "question", "done", "failed"]
    value: Any


def trace_of(error: BaseException) -> str:
    """Where an error arose, without its text, which could quote a patient's id or values."""
    return "".join([f"{type(error).__name__}\n", *traceback.format_tb(error.__traceback__)])
