"""Bounded field types for everything that is read from a file or from the other side."""

from typing import Annotated

from msgspec import Meta, Struct

NAME_RULE = "1 to 64 letters, digits, spaces, dots, dashes or underscores"
NAME_PATTERN = r"\A\w([\w. -]{0,62}\w)?\Z"
MAX_SITES = 1000

Name = Annotated[str, Meta(pattern=NAME_PATTERN)]
Line = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\x7f-\x9f]{1,200}\Z")]
Paragraph = Annotated[str, Meta(pattern=r"\A[^\x00-\x08\x0b-\x1f\x7f-\x9f]{0,4000}\Z")]
Digest = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Count = Annotated[int, Meta(ge=0, le=2**53)]
SiteCount = Annotated[int, Meta(ge=1, le=MAX_SITES)]
# The bounds also keep out NaN and infinity.
Number = Annotated[float, Meta(ge=-1e12, le=1e12)]
Positive = Annotated[float, Meta(ge=1e-9, le=1e9)]
NonNegative = Annotated[float, Meta(ge=0, le=1e9)]
Fraction = Annotated[float, Meta(ge=0, lt=1)]


class Strict(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An immutable record in which an unknown field is an error."""
