"""The two linear scores of a view, each as the terms that it sums.

Serving, evidence and fitting all start from these terms, so they cannot disagree.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gateway.scoring.features import (
    NOTHING,
    WORD_PAIR,
    Encoded,
    EncodedView,
    Slots,
    fact_slot,
    in_heading,
)
from gateway.scoring.windows import best_window, damped

Weights = NDArray[Any]

BIAS = np.array([fact_slot("bias")])
FACT_WORTH = 0.25


class Terms(NamedTuple):
    slots: Slots
    worth: float  # what each slot's weight is multiplied by


Head = Callable[[Weights, Slots], Terms]


def window_head(weights: Weights, text: Slots) -> Terms:
    """The most spam-like stretch of a text. Padding cannot lower it."""
    return stretch_terms(text[best_window(weights.take(text))])


def stretch_terms(rows: Slots) -> Terms:
    inside = rows.copy()
    inside[:1, WORD_PAIR:] = NOTHING
    return Terms(inside.ravel(), damped(len(rows)))


def whole_head(_weights: Weights, text: Slots) -> Terms:
    """Every feature of a text, once. It weighs a long message's good parts against its bad."""
    ordered = np.sort(text.astype(np.int32), axis=None)
    distinct = ordered[1:][ordered[1:] != ordered[:-1]]  # the first is NOTHING
    return Terms(distinct, damped(len(distinct) / 3))


def context_terms(message: Encoded) -> list[Terms]:
    """What counts for every view of a message. No edit to the body changes it."""
    heading = message.heading[message.heading != NOTHING]
    return [
        Terms(np.concatenate((heading, in_heading(heading))), damped(2 * len(message.heading))),
        Terms(message.facts, FACT_WORTH),
        Terms(message.routing, damped(len(message.routing))),
        Terms(BIAS, 1.0),
    ]


def view_terms(head: Head, weights: Weights, view: EncodedView) -> list[Terms]:
    return [head(weights, view.text), Terms(view.traits, damped(len(view.traits)))]


def total(weights: Weights, terms: list[Terms]) -> float:
    return sum(worth * float(weights.take(slots).sum()) for slots, worth in terms if len(slots))
