"""What every kind of source yields, and how it is asked to read."""

from collections import Counter
from dataclasses import dataclass, field

from gateway.message import Channel


@dataclass(frozen=True, slots=True)
class Found:
    id: str  # PATH, or PATH:N for a message of an mbox or a line of a text file
    raw: bytes
    channel: Channel
    spam: bool | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    # None means mail, except in a table, whose columns and lengths then decide.
    channel: Channel | None = None
    encoding: str | None = None
    # Filled in while reading: for each reason, how many things were left out.
    left_out: Counter[str] = field(default_factory=Counter)
