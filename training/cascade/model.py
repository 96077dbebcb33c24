"""The two models as one.

The second is asked only between its head's floor and CEILING, and its answer stays there. So it
can turn a close call, but it cannot take a message near to quarantine or rejection.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from math import isfinite
from typing import Any, Self

import numpy as np

from gateway.message import CHANNELS, Channel, Message
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.model import Arrays, Evidence, Floats
from gateway.scoring.window_model import WindowModel
from training.cascade.encoder import Encoder, shared_encoder
from training.families.texts import readings

FAMILY = "cascade"
CEILING = 8.0  # points
# Reading only some of more parts would let harmless ones speak for the rest.
_MOST_READINGS = 4


@dataclass(frozen=True, slots=True)
class Head:
    """A logistic regression on the encoder's vectors, for one channel."""

    centre: Floats
    spread: Floats
    weights: Floats  # the last is the intercept
    pivot: Floats  # one number: the log-odds that leave a score where it is
    floor: Floats  # one number, in points

    def rows(self, vectors: Floats) -> Floats:
        scaled = (vectors - self.centre) / self.spread
        scaled /= np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-6)
        return np.hstack([scaled, np.ones((len(scaled), 1), np.float32)])

    def log_odds(self, vectors: Floats) -> float:
        """Of a message's worst reading."""
        return float((self.rows(vectors) @ self.weights).max())

    def is_close_call(self, message: Message, points: float) -> bool:
        return bool(self.floor[0] < points < CEILING) and len(readings(message)) <= _MOST_READINGS

    def combined(self, points: float, log_odds: float) -> float:
        """The sum, bent to stay in bounds. Cutting it off would leave ties at both ends."""
        lead = points - SPAM_THRESHOLD + log_odds - float(self.pivot[0])
        reach = (CEILING if lead > 0 else self.floor[0]) - SPAM_THRESHOLD
        return float(SPAM_THRESHOLD + lead / np.hypot(1, lead / reach))


Heads = Mapping[Channel, Head]


@dataclass(frozen=True, slots=True)
class Second:
    encoder: Encoder
    heads: Heads  # a channel without one gets no second opinion

    def is_wanted(self, message: Message, points: float) -> bool:
        head = self.heads.get(message.channel)
        return head is not None and head.is_close_call(message, points)

    def revised(self, message: Message, points: float) -> float:
        if (head := self.heads.get(message.channel)) is None:
            return points
        log_odds = head.log_odds(np.stack([self.encoder.vector(t) for t in readings(message)]))
        if not isfinite(log_odds):
            raise ArithmeticError(f"the second opinion is {log_odds}")
        return head.combined(points, log_odds)


class CascadeModel:
    def __init__(self, fast: WindowModel, second: Second) -> None:
        self.fast, self.second = fast, second

    def margins(self, messages: Sequence[Message]) -> Floats:
        return self.fast.margins(messages)

    def evidence(self, message: Message) -> list[Evidence]:
        return self.fast.evidence(message)

    def padding_floor(self, message: Message) -> float:
        return self.fast.padding_floor(message)

    def jacobian(self, message: Message, words: Sequence[str]) -> Floats:
        return self.fast.jacobian(message, words)

    def to_arrays(self) -> Arrays:
        return {
            **_named("fast", self.fast.to_arrays()),
            **_named("encoder", self.second.encoder.arrays),
            **heads_to_arrays(self.second.heads),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        second = Second(shared_encoder(_part("encoder", arrays)), heads_from_arrays(arrays))
        return cls(WindowModel.from_arrays(_part("fast", arrays)), second)


def heads_to_arrays(heads: Heads) -> dict[str, Any]:
    return {
        f"{channel}/{each.name}": getattr(head, each.name)
        for channel, head in heads.items()
        for each in fields(head)
    }


def heads_from_arrays(arrays: Arrays) -> Heads:
    return {channel: Head(**own) for channel in CHANNELS if (own := _part(channel, arrays))}


def _named(part: str, arrays: Arrays) -> Arrays:
    return {f"{part}/{name}": array for name, array in arrays.items()}


def _part(part: str, arrays: Arrays) -> Arrays:
    start = f"{part}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
