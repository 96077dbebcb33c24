"""One channel's examples, encoded once for every round of fitting."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from gateway.message import Message
from gateway.scoring.canonical import language
from gateway.scoring.features import (
    NOTHING,
    SLOTS,
    SOUND,
    SOUND_PAIR,
    WORD,
    WORD_PAIR,
    Encoder,
    Slots,
)
from gateway.scoring.heads import (
    Head,
    Weights,
    context_terms,
    distinct_terms,
    stretch_terms,
    total,
    trait_terms,
)
from gateway.scoring.model import Floats
from gateway.scoring.windows import LONGEST
from training.examples import Example
from training.window.rows import as_matrix

# Good mail is noised so that a typo does not come to mean spam, but it is seldom that noisy.
_ATTACKED_SPAM_WEIGHT, _NOISED_HAM_WEIGHT = 2.0, 0.6
# Chinese notices read much like advertising, and one threshold serves both languages. So Chinese
# texts are asked to score this much lower, and the others this much higher.
_CHINESE_SMS_SHIFT = 0.25


class Lessons:
    def __init__(self, examples: Sequence[Example], encoder: Encoder) -> None:
        encoded = [encoder.message(_vouched_for(each)) for each in examples]
        contexts = [context_terms(each) for each in encoded]
        self._views = [each.views for each in encoded]
        self._context = as_matrix(contexts)

        self.spam = np.array([each.spam for each in examples])
        self.aims = np.array([_aim(each) for each in examples])
        self.weights = _weights(examples)
        self.relayed = np.array([_was_relayed(each.message) for each in examples])
        self.routes = as_matrix([(each.routing, each.bias) for each in contexts])
        self.bodies = self._context + as_matrix(
            [(distinct_terms(views[0].text), trait_terms(views[0])) for views in self._views]
        )

        every_view = [view for views in self._views for view in views]
        self.routing_slots = _used(each.routing for each in encoded)
        self.fact_slots = _used([*(e.facts for e in encoded), *(v.traits for v in every_view)])
        self.han_slots = _used(
            view.text[view.text[:, sound] != NOTHING, spelling]
            for view in every_view
            for sound, spelling in ((SOUND, WORD), (SOUND_PAIR, WORD_PAIR))
        )

    def presence(self, spam: bool) -> tuple[Floats, float]:
        """The weight of one class's messages that have each feature, and of all its messages."""
        weights = self.weights * (self.spam == spam)
        return self.bodies.sign().T @ weights, float(weights.sum())

    def openings(self) -> csr_array:
        """Each body's first window, which stands in until there are weights to choose one by."""
        return self._context + as_matrix(
            [stretch_terms(views[0].text[:LONGEST]) for views in self._views]
        )

    def worst(self, head: Head, weights: Weights) -> csr_array:
        """For each message, the terms that would decide its score under these weights."""
        choices = (
            [(*head.terms(weights, view.text), trait_terms(view)) for view in views]
            for views in self._views
        )
        return self._context + as_matrix([max(c, key=partial(total, weights)) for c in choices])


def _vouched_for(example: Example) -> Message:
    """Leave out what a label says nothing of: quotations, and the text that spam may be hiding."""
    first, *others = example.message.views
    doubtful = ("quote", "html") if example.spam else ("quote",)
    return replace(example.message, views=(first, *(v for v in others if v.kind not in doubtful)))


def _aim(example: Example) -> float:
    aim = 1.0 if example.spam else -1.0
    if example.message.channel != "sms":
        return aim
    chinese = language(example.message.text) == "zh"
    return aim - _CHINESE_SMS_SHIFT if chinese else aim + _CHINESE_SMS_SHIFT


def _weights(examples: Sequence[Example]) -> Floats:
    """A campaign of a hundred near-duplicates counts as ten messages."""
    sizes = Counter(each.group for each in examples if each.group and not each.adversarial)
    copies = {True: _ATTACKED_SPAM_WEIGHT, False: _NOISED_HAM_WEIGHT}
    return np.array(
        [
            each.weight
            / max(sizes[each.group], 1) ** 0.5
            * (copies[each.spam] if each.adversarial else 1)
            for each in examples
        ]
    )


def _was_relayed(message: Message) -> bool:
    return any(token.startswith("received") for token in message.routing)


def _used(arrays: Iterable[Slots]) -> Slots:
    used = np.zeros(SLOTS, bool)
    for slots in arrays:
        used[slots] = True
    return np.flatnonzero(used)
