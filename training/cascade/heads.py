"""Fits the second opinion. The encoder stays as it is, so a refit takes no torch and no GPU."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from gateway.message import CHANNELS, Message
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.model import Floats
from training.calibrating import FEWEST_TO_MEASURE
from training.cascade.encoder import Encoder
from training.cascade.model import Head, Second
from training.examples import Example
from training.families.texts import main_reading, readings

# What a mistake costs beside the weights' distance from zero, or from the parent's.
_COST, _COST_FROM_PARENT = 200.0, 20.0
# Reading is the slow part, so these bound each kind of example in a channel.
_MOST, _MOST_FROM_PARENT = 15_000, {"labels": 2000, "attacked": 500, "samples": 300}
# In points. Spam from a new source often scores 0 to 2 as mail, where few good messages do.
_FLOORS = {"mail": 0.0, "sms": 2.0}
# Validation holds few close calls, all from senders that the head knows, so alone it sets the pivot
# too low. These are the least at which other good mail, strangers' too, was junked no more often.
_LEAST_PIVOTS = {"mail": 3.0, "sms": 1.0}
_CLEARANCE = 0.1  # points between the threshold and the worst good message that must pass

# Good messages that were not fitted on, with the fast model's points. None is a proof.
Scored = Sequence[tuple[Message, float]]


def fit_second(start: Second, examples: Sequence[Example], ham: Scored, seed: int) -> Second:
    """A channel that has nothing to learn keeps the head that it starts with, or stays without."""
    heads = dict(start.heads)
    for channel in CHANNELS:
        own, before = [e for e in examples if e.message.channel == channel], heads.get(channel)
        if any(not e.model_written for e in own) if before else len({e.spam for e in own}) == 2:
            head = _fit_head(start.encoder, _chosen(own, before, seed), before)
            own_ham = [each for each in ham if each[0].channel == channel]
            heads[channel] = _levelled(start.encoder, head, own_ham, _LEAST_PIVOTS[channel])
    return Second(start.encoder, heads)


# The rounds of a hardening run fit mostly the same texts.
@lru_cache(20_000)
def _vector(encoder: Encoder, text: str) -> Floats:
    return encoder.vector(text)


def _chosen(examples: Sequence[Example], before: Head | None, seed: int) -> list[Example]:
    kinds = defaultdict(list)
    for each in {(e.adversarial, e.spam, e.group or e.raw): e for e in examples}.values():
        kind = "attacked" if each.adversarial else "samples" if each.model_written else "labels"
        kinds[kind].append(each)
    chosen = []
    for kind, alike in kinds.items():
        Random(seed).shuffle(alike)
        alike.sort(key=lambda each: not each.correction)
        chosen += alike[: _MOST_FROM_PARENT[kind] if before else _MOST]
    return chosen


def _fit_head(encoder: Encoder, examples: Sequence[Example], before: Head | None) -> Head:
    vectors = np.array([_vector(encoder, main_reading(e.message)) for e in examples], np.float32)
    head = before or Head(
        vectors.mean(0),
        vectors.std(0) + 1e-4,
        np.zeros(vectors.shape[1] + 1, np.float32),
        np.zeros(1, np.float32),
        np.array([_FLOORS[examples[0].message.channel]]),
    )
    costs = np.array([e.weight for e in examples]) * (_COST_FROM_PARENT if before else _COST)
    spam = np.array([e.spam for e in examples])
    return replace(head, weights=_solve(head.rows(vectors), spam, costs, head.weights))


def _solve(rows: Floats, spam: NDArray[np.bool_], costs: Floats, start: Floats) -> Floats:
    """Logistic regression that is pulled towards `start`, which scikit-learn's cannot be."""
    signs = np.where(spam, 1.0, -1.0)

    def loss(change: Floats) -> tuple[float, Floats]:
        wrong = -signs * (rows @ (start + change).astype(np.float32))
        slopes = (-signs * costs * expit(wrong)).astype(np.float32)
        total = float(costs @ np.logaddexp(0, wrong) + change @ change / 2)
        return total, slopes @ rows + change

    found = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B", tol=1e-7)
    return np.asarray(start + found.x, np.float32)


def _levelled(encoder: Encoder, head: Head, ham: Scored, least: float) -> Head:
    """Set the lowest pivot, from `least` up, that flags no more of `ham` than the fast model."""
    if len(ham) < FEWEST_TO_MEASURE:
        least = max(least, float(head.pivot[0]))
    close = [each for each in ham if head.is_close_call(*each)]
    leads = np.array([points - SPAM_THRESHOLD for _, points in close])
    log_odds = [
        head.log_odds(np.stack([_vector(encoder, text) for text in readings(message)]))
        for message, _ in close
    ]
    must_pass = np.sort(leads + log_odds)[: np.count_nonzero(leads < 0)]
    pivot = np.max(must_pass + _CLEARANCE, initial=least)
    return replace(head, pivot=np.array([pivot], np.float32))
