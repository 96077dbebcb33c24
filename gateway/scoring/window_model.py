"""The default model: a message is as bad as its worst view, and a view as its worst window.

A second score over the whole view may move the window's score by a bounded amount. Padding can
therefore take away that amount at most, which is what makes a verdict provable.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gateway.message import CHANNELS, Channel, Message
from gateway.scoring.canonical import without_open_edges
from gateway.scoring.features import (
    NOTHING,
    SLOTS,
    Encoded,
    EncodedView,
    Encoder,
    fact_slot,
    heading_text,
    in_heading,
)
from gateway.scoring.heads import (
    Terms,
    Weights,
    context_terms,
    total,
    view_terms,
    whole_head,
    window_head,
)
from gateway.scoring.model import Arrays, Evidence, Floats
from gateway.scoring.repair import Repair
from gateway.scoring.windows import best_window

# Weights are whole multiples of this, so sums are exact and a proof has no rounding error.
UNIT = 2.0**-10
_EVIDENCE_SHOWN = 20


class Table:
    """One head's weights for one channel, stored sparse and spread out on first use."""

    def __init__(self, slots: NDArray[np.int32], values: NDArray[np.int16]) -> None:
        self.slots, self.values = slots, values

    @cached_property
    def weights(self) -> Weights:
        weights = np.zeros(SLOTS, np.int16)
        weights[self.slots] = self.values
        return weights


class Tables(NamedTuple):
    window: Table  # empty in an unhardened model
    whole: Table


class WindowModel:
    def __init__(self, tables: Mapping[Channel, Tables], targets: Sequence[str], sway: float):
        self.tables = tables
        self.encoder = Encoder(Repair(targets))
        self.sway = sway  # the most that the whole-view score can add or take away

    def margins(self, messages: Sequence[Message]) -> Floats:
        return np.array(
            [max(self._view_margins(m.channel, self.encoder.message(m))) for m in messages]
        )

    def padding_floor(self, message: Message) -> float:
        views = tuple(replace(view, text=without_open_edges(view.text)) for view in message.views)
        encoded = self.encoder.message(replace(message, views=views))
        return max(self._window_scores(message.channel, encoded)) - self.sway

    def evidence(self, message: Message) -> list[Evidence]:
        encoded = self.encoder.message(message)
        worst = int(np.argmax(self._view_margins(message.channel, encoded)))
        view, shown = encoded.views[worst], message.views[worst]
        heading, facts, routing, _ = context_terms(encoded)
        weights = self._joint_weights(message.channel)

        words: dict[str, float] = Counter()
        body_weights = self._row_weights(message.channel, view)
        heading_weights = heading.worth * (
            weights(encoded.heading) + weights(in_heading(encoded.heading))
        )
        for text, rows in (
            (shown.text, body_weights),
            (heading_text(message), (heading_weights * (encoded.heading != NOTHING)).sum(axis=1)),
        ):
            for word, weight in zip(self.encoder.chunk_of_each_row(text), rows, strict=True):
                words[word] += float(weight)

        found = [Evidence("word", word, weight) for word, weight in words.items()]
        for kind, names, worth in (
            ("signal", message.signals, facts.worth),
            ("trait", message.traits, facts.worth),
            ("trait", shown.traits, view_terms(whole_head, np.zeros(0), view)[1].worth),
            ("header", message.routing, routing.worth),
        ):
            found += [Evidence(kind, n, worth * float(weights(fact_slot(n)))) for n in names]
        found.sort(key=lambda item: -abs(item.weight))
        return [item for item in found[:_EVIDENCE_SHOWN] if item.weight]

    def jacobian(self, message: Message, words: Sequence[str]) -> Floats:
        encoded = self.encoder.message(message)
        view = encoded.views[int(np.argmax(self._view_margins(message.channel, encoded)))]
        window, whole = (table.weights for table in self.tables[message.channel])
        window_worth = window_head(window, view.text).worth
        whole_worth = whole_head(whole, view.text).worth
        return UNIT * np.array(
            [
                total(window, [Terms(slots, window_worth)])
                + total(whole, [Terms(slots, whole_worth)])
                for slots in map(self.encoder.text, words)
            ]
        )

    def to_arrays(self) -> Arrays:
        arrays: dict[str, Weights] = {
            "targets": np.frombuffer(" ".join(self.encoder.repair.targets).encode(), np.uint8),
            "sway": np.array([self.sway]),
        }
        for channel, tables in self.tables.items():
            for head, table in zip(Tables._fields, tables, strict=True):
                arrays[f"{channel}.{head}.slots"] = table.slots
                arrays[f"{channel}.{head}.values"] = table.values
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        def table(name: str) -> Table:
            return Table(arrays[f"{name}.slots"], arrays[f"{name}.values"])

        return cls(
            {each: Tables(table(f"{each}.window"), table(f"{each}.whole")) for each in CHANNELS},
            arrays["targets"].tobytes().decode().split(),
            float(arrays["sway"][0]),
        )

    def _view_margins(self, channel: Channel, message: Encoded) -> list[float]:
        weights = self.tables[channel].whole.weights
        context = total(weights, context_terms(message))
        wholes = (
            UNIT * (context + total(weights, view_terms(whole_head, weights, view)))
            for view in message.views
        )
        return [
            window + min(max(whole, -self.sway), self.sway)
            for window, whole in zip(self._window_scores(channel, message), wholes, strict=True)
        ]

    def _window_scores(self, channel: Channel, message: Encoded) -> list[float]:
        table = self.tables[channel].window
        if not len(table.slots):
            return [0.0] * len(message.views)
        context = total(table.weights, context_terms(message))
        return [
            UNIT * (context + total(table.weights, view_terms(window_head, table.weights, view)))
            for view in message.views
        ]

    def _joint_weights(self, channel: Channel):  # type: ignore[no-untyped-def]
        window, whole = (table.weights for table in self.tables[channel])
        return lambda slots: UNIT * window.take(slots) + UNIT * whole.take(slots)

    def _row_weights(self, channel: Channel, view: EncodedView) -> Floats:
        window, whole = (table.weights for table in self.tables[channel])
        # The whole-view score counts a feature once, so its occurrences share its weight.
        _, feature, repeats = np.unique(view.text, return_inverse=True, return_counts=True)
        shares = whole.take(view.text) / repeats[feature].reshape(view.text.shape)
        rows: Floats = shares.sum(axis=1) * whole_head(whole, view.text).worth
        inside, worth = window_head(window, view.text)
        rows[best_window(window.take(view.text))] += (
            window.take(inside).reshape(-1, view.text.shape[1]).sum(axis=1) * worth
        )
        return UNIT * rows
