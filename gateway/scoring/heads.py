"""The two linear scores of a view, each as the terms that it sums.

Serving, evidence and fitting all start from these terms, so they cannot disagree.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gateway.scoring.features import (
    COLUMNS,
    DISGUISE,
    WORD_PAIR,
    Encoded,
    EncodedView,
    in_heading,
)
from gateway.scoring.model import Floats
from gateway.scoring.slots import NOTHING, SLOTS, UNHASHED, Slots
from gateway.scoring.windows import (
    LENGTHS,
    best_scores,
    best_window,
    best_windows,
    damped,
    each_damped,
)

Weights = NDArray[Any]

BIAS = UNHASHED[0]
# A window takes the step of each length up to its own, so that near lengths score alike.
LENGTH_SLOTS = np.array(UNHASHED[1 : len(LENGTHS) + 2])
DISGUISE_STEPS = np.array(UNHASHED[-12:])
# Fixed, so that one more signal never dilutes the others.
FACT_WORTH = 0.25
_SLOTS_A_WORD = 3
_STEPS_A_DISGUISE, _STEP_WORTH = 8, 0.2


class Terms(NamedTuple):
    slots: Slots
    worth: float  # what each slot's weight is multiplied by


class Context(NamedTuple):
    """What counts for every view of a message. No edit to the body lowers it."""

    heading: Terms
    facts: Terms
    routing: Terms
    bias: Terms = Terms(np.array([BIAS]), 1.0)


class Texts(NamedTuple):
    """Many encoded texts, end to end."""

    rows: Slots
    ends: Slots
    sizes: Slots
    owners: Slots  # for each row, the number of its text

    @classmethod
    def of(cls, rows: Slots, ends: Slots) -> "Texts":
        sizes = ends.copy()
        sizes[1:] -= ends[:-1]
        return cls(rows, ends, sizes, np.arange(len(ends)).repeat(sizes))


class Head(Protocol):
    def terms(self, weights: Weights, text: Slots) -> Sequence[Terms]:
        """What the score of an encoded text is the sum of. Its words come first."""

    def terms_of_each(self, weights: Weights, texts: Sequence[Slots]) -> Iterator[Sequence[Terms]]:
        """The same terms, for a whole training set."""

    def by_row(self, weights: Weights, text: Slots) -> Floats:
        """The same sum, shared out among the tokens."""

    def totals(self, weights: Weights, texts: Texts) -> Floats:
        """The same sum, to the last bit, for many short texts at the price of a few."""


class WindowHead:
    """The features of a text's most spam-like stretch, once each. Padding cannot lower it."""

    def terms(self, weights: Weights, text: Slots) -> Sequence[Terms]:
        return stretch_terms(text[self._find(weights, text)])

    def terms_of_each(self, weights: Weights, texts: Sequence[Slots]) -> Iterator[Sequence[Terms]]:
        windows = best_windows(weights, texts, _offsets(weights))
        return (stretch_terms(text[window]) for text, window in zip(texts, windows, strict=True))

    def by_row(self, weights: Weights, text: Slots) -> Floats:
        window = self._find(weights, text)
        inside, rows = _inside(text[window]), np.zeros(len(text))
        rows[window] = damped(len(inside)) * _shared_among_repeats(weights, inside)
        return rows

    def totals(self, weights: Weights, texts: Texts) -> Floats:
        return best_scores(weights, texts.rows, _offsets(weights), texts.owners, texts.ends)

    def _find(self, weights: Weights, text: Slots) -> slice:
        return best_window(weights, text, _offsets(weights))


class WholeHead:
    """Every feature of a text, once. It weighs a long message's good parts against its bad."""

    def terms(self, weights: Weights, text: Slots) -> Sequence[Terms]:
        return distinct_terms(text), _disguise_terms(text)

    def terms_of_each(self, weights: Weights, texts: Sequence[Slots]) -> Iterator[Sequence[Terms]]:
        return (self.terms(weights, text) for text in texts)

    def by_row(self, weights: Weights, text: Slots) -> Floats:
        shares = _shared_among_repeats(weights, text)
        disguised = text[:, DISGUISE] != NOTHING
        each_disguise = total(weights, [_disguise_terms(text)]) / max(disguised.sum(), 1)
        rows: Floats = distinct_terms(text).worth * shares + each_disguise * disguised
        return rows

    def totals(self, weights: Weights, texts: Texts) -> Floats:
        count, rows = len(texts.ends), texts.rows
        keys = (rows + SLOTS * texts.owners[:, None])[rows != NOTHING]
        owners, slots = np.divmod(_above_lowest(np.append(keys, NOTHING)), SLOTS)
        worth = each_damped(np.bincount(owners, minlength=count) / _SLOTS_A_WORD)
        disguises = np.bincount(texts.owners, rows[:, DISGUISE] != NOTHING, count)
        steps = (_STEPS_A_DISGUISE * disguises * each_damped(texts.sizes)).astype(int)
        prices = np.append(0, weights.take(DISGUISE_STEPS).cumsum()).take(steps, mode="clip")
        sums: Floats = worth * np.bincount(owners, weights.take(slots), count)
        sums += _STEP_WORTH * prices
        return sums


HEADS: dict[str, Head] = {"whole": WholeHead(), "window": WindowHead()}


def stretch_terms(rows: Slots) -> Sequence[Terms]:
    size = bisect_right(LENGTHS.data, len(rows))
    return Terms(_distinct(_inside(rows)), damped(len(rows))), Terms(LENGTH_SLOTS[: size + 1], 1.0)


def distinct_terms(text: Slots) -> Terms:
    distinct = _distinct(text)
    return Terms(distinct, damped(len(distinct) / _SLOTS_A_WORD))


def _offsets(weights: Weights) -> NDArray[Any]:
    return weights.take(LENGTH_SLOTS).cumsum()


def _inside(rows: Slots) -> Slots:
    """Less the pairs that the first token makes with the one before it."""
    inside = rows.copy()
    inside[:1, WORD_PAIR:] = NOTHING
    return inside


def _distinct(rows: Slots) -> Slots:
    return _above_lowest(rows.astype(np.int32).ravel())  # the lowest is always NOTHING


def _shared_among_repeats(weights: Weights, rows: Slots) -> NDArray[Any]:
    cells = np.flatnonzero(weights.take(rows))
    slots = rows.take(cells)
    _, feature, repeats = np.unique(slots, return_inverse=True, return_counts=True)
    return np.bincount(cells // COLUMNS, weights.take(slots) / repeats[feature], len(rows))


def _above_lowest(numbers: NDArray[Any]) -> NDArray[Any]:
    """The other distinct numbers. It sorts in place: np.unique takes several times as long."""
    numbers.sort()
    return numbers[1:].compress(numbers[1:] != numbers[:-1])


def _disguise_terms(text: Slots) -> Terms:
    """One more step for every few disguised words, so that each further edit has its price."""
    steps = int(_STEPS_A_DISGUISE * int(np.count_nonzero(text[:, DISGUISE])) * damped(len(text)))
    return Terms(DISGUISE_STEPS[:steps], _STEP_WORTH)


def trait_terms(view: EncodedView) -> Terms:
    return Terms(view.traits, damped(len(view.traits)))


def _heading_terms(heading: Slots) -> Terms:
    """Each feature counts once as a word, and once as a word of the heading."""
    if not len(heading):
        return Terms(heading, 0.0)
    words = _distinct(heading)
    return Terms(np.concatenate((words, in_heading(words))), damped(2 * len(heading)))


def heading_by_row(weights: Weights, heading: Slots) -> Floats:
    """The weights of the heading's terms, shared out among its tokens."""
    own_slots = in_heading(heading) * (heading != NOTHING)
    as_words = _shared_among_repeats(weights, heading)
    rows: Floats = as_words + _shared_among_repeats(weights, own_slots)
    return rows


def context_terms(message: Encoded) -> Context:
    return Context(
        _heading_terms(message.heading),
        Terms(message.facts, FACT_WORTH),
        Terms(message.routing, damped(len(message.routing))),
    )


def total(weights: Weights, terms: Iterable[Terms]) -> float:
    score = 0.0
    for slots, worth in terms:
        if len(slots):
            score += worth * float(np.add.reduce(weights.take(slots), None))
    return score
