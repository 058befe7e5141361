"""The messages between a site and the coordinator. docs/architecture.md gives their order."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from coordinator.contract.errors import ProtocolError, Reason
from coordinator.contract.fields import MAX_SITES, Count, Digest, Name, Number, Strict
from coordinator.contract.units import Units

PROTOCOL = 1
MIN_EPSILON = 0.01
MAX_EPSILON = 100.0
DELTA = 1e-5

Status = Literal["open", "running", "paused", "finished", "cancelled"]
Names = Annotated[tuple[Name, ...], Meta(max_length=MAX_SITES)]
Der = Annotated[bytes, Meta(max_length=2048)]
Epsilon = Annotated[float, Meta(ge=MIN_EPSILON, le=MAX_EPSILON)]


class Member(Strict, frozen=True):
    """A site's declaration for one study, signed with its identity key."""

    site: Name
    epsilon: Epsilon
    shared_noise: bool
    mask_key: Annotated[bytes, Meta(min_length=32, max_length=32)]
    certificate: Der
    signature: Annotated[bytes, Meta(max_length=128)]
    units: Units = msgspec.field(default_factory=dict)

    def statement(self, study_digest: str) -> bytes:
        """What the signature covers."""
        terms = (study_digest, self.site, self.epsilon, self.shared_noise, self.mask_key)
        return msgspec.msgpack.encode(("cohortium member 1", *terms, sorted(self.units.items())))


class SiteBudget(Strict, frozen=True):
    site: Name
    epsilon: Epsilon


class StudyRecord(Strict, frozen=True):
    """How a model came about. Each ε is the budget that the site declared."""

    finished: bool
    rounds: Count
    sites: Annotated[tuple[SiteBudget, ...], Meta(max_length=MAX_SITES)]
    shared_noise: bool
    delta: Annotated[float, Meta(gt=0, lt=1)] = DELTA
    # The pooled, noisy histograms of held-out patients.
    histogram: Annotated[tuple[Number, ...], Meta(max_length=100_000)] = ()
    units: Units = msgspec.field(default_factory=dict)


class Message(Strict, frozen=True, tag_field="type", tag=str.lower):
    pass


class Enrol(Message, frozen=True):
    token: Annotated[str, Meta(max_length=128)]
    request: Der


class Enrolled(Message, frozen=True):
    certificate: Der


class Welcome(Message, frozen=True):
    time: Number
    # The site's highest release number that this coordinator has received.
    releases_seen: Count
    renewed_certificate: Der | None = None


class ListStudies(Message, frozen=True):
    pass


class Offer(Message, frozen=True):
    text: str
    status: Status
    sites: Names


class Join(Message, frozen=True):
    name: Name
    digest: Digest
    member: Member


class Withdraw(Message, frozen=True):
    name: Name


class Done(Message, frozen=True):
    pass


class Standing(Message, frozen=True):
    status: Status
    sites: Names
    waiting_for: Names


class Roster(Message, frozen=True):
    members: Annotated[tuple[Member, ...], Meta(max_length=MAX_SITES)]


class Round(Message, frozen=True):
    """Followed by the model. `attempt` counts the censuses that had to be taken again."""

    index: Count
    attempt: Count
    roster: Names


class Upload(Message, frozen=True):
    """Followed by the site's words for that round."""

    index: Count
    attempt: Count
    release_number: Count


class Finished(Message, frozen=True):
    """Followed by the model."""

    record: StudyRecord


class Refusal(Message, frozen=True):
    reason: Reason
    # The other sites', where this site's differ.
    units: Units = msgspec.field(default_factory=dict)


AnyMessage = (
    Enrol
    | Enrolled
    | Welcome
    | ListStudies
    | Offer
    | Join
    | Withdraw
    | Done
    | Standing
    | Roster
    | Round
    | Upload
    | Finished
    | Refusal
)
_decoder: msgspec.json.Decoder[AnyMessage] = msgspec.json.Decoder(AnyMessage)


def decode_message(text: str | bytes) -> AnyMessage:
    try:
        return _decoder.decode(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        # The library's text can quote what the other side sent, so it is not shown.
        raise ProtocolError("The other side sent a malformed message.") from error
