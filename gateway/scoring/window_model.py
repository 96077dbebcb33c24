"""The default model: a message is as bad as its worst view.

A view has two linear scores, one for its best window and one for the whole of it, and the
greater counts. Padding can drown the second but not the first, so a message that a window
catches is provably caught whatever is added to it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gateway.message import CHANNELS, Channel, Message
from gateway.scoring.canonical import without_open_edges
from gateway.scoring.features import Encoded, Encoder, heading_text
from gateway.scoring.heads import (
    HEADS,
    Context,
    Head,
    Texts,
    Weights,
    context_terms,
    heading_by_row,
    total,
    trait_terms,
)
from gateway.scoring.model import Arrays, Evidence, Floats
from gateway.scoring.repair import Repair
from gateway.scoring.slots import ROUTING, SIGNALS, SLOTS, TRAITS, fact_slot

# Weights are whole multiples of this, so sums are exact and a proof has no rounding error.
UNIT = 2.0**-11
# A quotation may tip a doubtful reply or bounce by this much, but cannot condemn a good one.
QUOTE_REACH = 0.25
_EVIDENCE_SHOWN = 20


@dataclass(frozen=True, eq=False)
class Table:
    """One head's weights for one channel, stored sparse and spread out on first use."""

    slots: NDArray[np.int32]
    values: NDArray[np.int16]
    handicap: float = 0.0  # taken off every score, to put the heads on one scale

    @cached_property
    def weights(self) -> Weights:
        weights = np.zeros(SLOTS, np.int16)
        weights[self.slots] = self.values
        return weights


class _Score(NamedTuple):
    margin: float
    head: str
    view: int


class _Weighed(NamedTuple):
    message: Message
    encoded: Encoded
    scores: list[_Score]

    @property
    def deciding(self) -> _Score:
        views, worst = self.message.views, max(self.scores)
        if views[worst.view].kind != "quote":
            return worst
        own = max(score for score in self.scores if views[score.view].kind != "quote")
        reach = own.margin + QUOTE_REACH
        return worst if worst.margin <= reach else own._replace(margin=reach)


class WindowModel:
    def __init__(
        self,
        tables: Mapping[Channel, Mapping[str, Table]],
        encoder: Encoder,
        familiar: Mapping[Channel, Table] | None = None,
    ) -> None:
        self.tables = tables  # an unhardened model has no "window" head
        self.encoder = encoder
        # The share of its first good mail that had each feature. Only a later fit reads it.
        self.familiar = familiar or {}
        self._last: _Weighed | None = None

    def margins(self, messages: Sequence[Message]) -> Floats:
        return np.array([self._weighed(message).deciding.margin for message in messages])

    def margins_of_bodies(self, frame: Message, bodies: Sequence[str]) -> Floats:
        """The margin of `frame`, which has one view, with each short text as its body."""
        texts = Texts.of(*self.encoder.texts(bodies))
        encoded = self.encoder.message(frame)
        context, traits = context_terms(encoded), [trait_terms(encoded.views[0])]
        margins = np.full(len(bodies), -np.inf)
        for name, table in self.tables[frame.channel].items():
            weights = table.weights
            own = HEADS[name].totals(weights, texts) + total(weights, traits)
            margins = np.maximum(margins, UNIT * (total(weights, context) + own) - table.handicap)
        return margins

    def only(self, channel: Channel, head: str) -> "WindowModel":
        """One head by itself, to set its handicap by."""
        return WindowModel({channel: {head: self.tables[channel][head]}}, self.encoder)

    def padding_floor(self, message: Message) -> float:
        # In a reply, added words such as "Original Message" can turn the body into a quotation.
        if message.may_quote or "window" not in self.tables[message.channel]:
            return -np.inf
        views = tuple(replace(view, text=without_open_edges(view.text)) for view in message.views)
        closed = message if views == message.views else replace(message, views=views)
        return max(each.margin for each in self._weighed(closed).scores if each.head == "window")

    def evidence(self, message: Message) -> list[Evidence]:
        encoded, head, weights, index = self._deciding(message)
        view, context = encoded.views[index], context_terms(encoded)
        heading = context.heading.worth * heading_by_row(weights, encoded.heading)

        words: dict[str, float] = defaultdict(float)
        for text, rows in (
            (message.views[index].text, head.by_row(weights, view.text)),
            (heading_text(message), heading),
        ):
            shown = self.encoder.chunk_of_each_row(text)
            for word, weight in zip(shown, (UNIT * rows).tolist(), strict=True):
                words[word] += weight
        found = [("word", word, weight) for word, weight in words.items() if weight]
        for kind, names, slots, terms in (
            ("signal", message.signals, SIGNALS, context.facts),
            ("trait", message.traits, TRAITS, context.facts),
            ("trait", message.views[index].traits, TRAITS, trait_terms(view)),
            ("header", message.routing, ROUTING, context.routing),
        ):
            found += [
                (kind, name, UNIT * terms.worth * weights.item(fact_slot(name, slots)))
                for name in names
            ]
        found.sort(key=lambda item: -abs(item[2]))
        return [Evidence(*item) for item in found[:_EVIDENCE_SHOWN] if item[2]]

    def jacobian(self, message: Message, words: Sequence[str]) -> Floats:
        """Each word is priced as if new to the body, though a repeat adds nothing."""
        encoded, head, weights, index = self._deciding(message)
        worth = head.terms(weights, encoded.views[index].text)[0].worth
        rows, ends = self.encoder.texts(words)
        running = np.concatenate(([0], weights.take(rows).sum(axis=1).cumsum()))
        return UNIT * worth * np.diff(running[ends], prepend=0)

    def to_arrays(self) -> Arrays:
        targets = " ".join(self.encoder.repair.targets).encode()
        arrays: dict[str, Weights] = {"targets": np.frombuffer(targets, np.uint8)}
        named = {f"{channel}.familiar": table for channel, table in self.familiar.items()}
        for channel, tables in self.tables.items():
            named |= {f"{channel}.{head}": table for head, table in tables.items()}
        for name, table in named.items():
            arrays[f"{name}.slots"] = table.slots
            arrays[f"{name}.values"] = table.values
            arrays[f"{name}.handicap"] = np.array([table.handicap])
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        def table(name: str) -> Table:
            handicap = float(arrays[f"{name}.handicap"][0])
            return Table(arrays[f"{name}.slots"], arrays[f"{name}.values"], handicap)

        tables = {
            channel: {
                head: table(f"{channel}.{head}")
                for head in HEADS
                if f"{channel}.{head}.slots" in arrays
            }
            for channel in CHANNELS
        }
        familiar = {
            channel: table(f"{channel}.familiar")
            for channel in CHANNELS
            if f"{channel}.familiar.slots" in arrays
        }
        return cls(tables, Encoder(Repair(arrays["targets"].tobytes().decode().split())), familiar)

    def _deciding(self, message: Message) -> tuple[Encoded, Head, Weights, int]:
        weighed = self._weighed(message)
        _, head, view = weighed.deciding
        return weighed.encoded, HEADS[head], self.tables[message.channel][head].weights, view

    def _weighed(self, message: Message) -> _Weighed:
        """The last is kept, since a verdict asks for a margin, evidence and a floor in turn."""
        if (last := self._last) is None or last.message is not message:
            encoded = self.encoder.message(message)
            scores = list(self._scores(message.channel, encoded))
            last = self._last = _Weighed(message, encoded, scores)
        return last

    def _scores(self, channel: Channel, message: Encoded) -> Iterator[_Score]:
        context: Context = context_terms(message)
        for name, table in self.tables[channel].items():
            weights = table.weights
            shared = total(weights, context)
            for index, view in enumerate(message.views):
                own = total(weights, (*HEADS[name].terms(weights, view.text), trait_terms(view)))
                yield _Score(UNIT * (shared + own) - table.handicap, name, index)
