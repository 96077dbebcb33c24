"""One channel's examples, encoded once for every round of fitting."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gateway.message import Message
from gateway.scoring.canonical import language
from gateway.scoring.features import Encoder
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


class _Stress(NamedTuple):
    """What each kind of example weighs, beside an ordinary spam."""

    ham: float
    noised_ham: float
    edited_spam: float
    padded_spam: float


# Good mail is noised so that a typo does not come to mean spam, but it is seldom that noisy.
# The whole head could catch padded spam only by giving up the evidence for good mail.
_STRESS = {"whole": _Stress(2.0, 0.3, 0.6, 0.0), "window": _Stress(3.0, 0.9, 1.0, 1.0)}
# Chinese notices read much like advertising, and one threshold serves both languages. So Chinese
# texts are asked to score this much lower, and the others this much higher.
_CHINESE_SMS_SHIFT = 0.25


class Lessons:
    def __init__(
        self, examples: Sequence[Example], encoder: Encoder, copy_weights: Mapping[str, float]
    ) -> None:
        encoded = [encoder.message(_vouched_for(each)) for each in examples]
        contexts = [context_terms(each) for each in encoded]
        self._views = [each.views for each in encoded]
        self._context = as_matrix(contexts)

        self.spam = np.array([each.spam for each in examples])
        self._plain_ham = np.array([not (each.spam or each.adversarial) for each in examples])
        self.real_ham = sum(not (e.spam or e.adversarial or e.model_written) for e in examples)
        self.aims = np.array([_aim(each) for each in examples])
        self.weights = {
            head: _weights(examples, stress, copy_weights.get(head, 1))
            for head, stress in _STRESS.items()
        }
        self.relayed = np.array([_was_relayed(each.message) for each in examples])
        self.routes = as_matrix([(each.routing, each.bias) for each in contexts])
        self.bodies = self._context + as_matrix(
            [(distinct_terms(views[0].text), trait_terms(views[0])) for views in self._views]
        )
        self._present = self.bodies.sign().T

    def presence(self, head: str, spam: bool) -> tuple[Floats, float]:
        """The weight of one class's messages that have each feature, and of all its messages."""
        weights = self.weights[head] * (self.spam == spam)
        return self._present @ weights, float(weights.sum())

    def shares_of_ham(self) -> Floats:
        """The share of good messages that have each feature. One message alone says nothing."""
        counts = self._present @ self._plain_ham.astype(np.float64)
        shares: Floats = counts * (counts > 1) / max(self._plain_ham.sum(), 1)
        return shares

    def openings(self) -> csr_array:
        """Each body's first window, which stands in until there are weights to choose one by."""
        return self._context + as_matrix(
            [stretch_terms(views[0].text[:LONGEST]) for views in self._views]
        )

    def worst(self, head: Head, weights: Weights) -> csr_array:
        """For each message, the terms that would decide its score under these weights."""
        own = head.terms_of_each(weights, [view.text for views in self._views for view in views])
        choices = ([(*next(own), trait_terms(view)) for view in views] for views in self._views)
        score = partial(total, weights)
        return self._context + as_matrix([max(c, key=score) if c[1:] else c[0] for c in choices])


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


def _weights(examples: Sequence[Example], stress: _Stress, copy_weight: float) -> Floats:
    """A campaign of a hundred near-duplicates counts as ten messages."""
    sizes = Counter(each.group for each in examples if each.group and not each.adversarial)

    def of_kind(example: Example) -> float:
        if not example.adversarial:
            return 1 if example.spam else stress.ham
        if not example.spam:
            return copy_weight * stress.noised_ham
        return copy_weight * (stress.padded_spam if example.padded else stress.edited_spam)

    return np.array([e.weight * of_kind(e) / max(sizes[e.group], 1) ** 0.5 for e in examples])


def _was_relayed(message: Message) -> bool:
    return any(token.startswith("received") for token in message.routing)
