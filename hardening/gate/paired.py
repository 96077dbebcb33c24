"""Paired tests of two models on the same messages. Every figure counts faults: lower is better."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from gateway.scoring.model import Floats

_RATE = 0.01
# One odd message must not set a threshold, so a small set is compared at a higher rate.
_FEWEST_ABOVE = 2
_RESAMPLES = 1000


@dataclass(frozen=True, slots=True)
class Change:
    before: float
    after: float
    total: int
    # One-sided p-values: how often chance alone gives a change this large in that direction.
    p_worse: float
    p_better: float

    def is_worse(self, margin: float, significance: float) -> bool:
        return self.after - self.before > margin * self.total and self.p_worse < significance

    def is_plainly_worse(self, margin: float, few: int) -> bool:
        """By the count alone: a small set can show a large loss and still pass every test."""
        return self.after - self.before > max(few, margin * self.total)

    def is_better(self, margin: float, significance: float) -> bool:
        return self.before - self.after > margin * self.total and self.p_better < significance


def sign_test(before: NDArray[Any], after: NDArray[Any]) -> Change:
    """Each message's fault is a flag or a share. On flags this is McNemar's exact test."""
    worse, better = int(np.sum(after > before)), int(np.sum(after < before))
    return Change(
        float(np.sum(before)),
        float(np.sum(after)),
        len(before),
        p_worse=float(bdtr(better, worse + better, 0.5)),
        p_better=float(bdtr(worse, worse + better, 0.5)),
    )


class Stratum(NamedTuple):
    """Scores of messages that share a threshold. Row 0 is before, and row 1 after."""

    ham: Floats
    spam: Floats


def equal_rate_threshold(ham: Floats) -> Floats:
    """Along the last axis: the score above which lies the same share of any model's ham."""
    count = ham.shape[-1]
    rank = max(count - 1 - max(int(count * _RATE), _FEWEST_ABOVE), 0)
    return np.partition(ham, rank, axis=-1)[..., rank]


def misses_at_equal_rate(strata: Sequence[Stratum]) -> Change:
    """Spam missed when both models junk the same share of each stratum's ham.

    The thresholds are estimates too, and a sign test would take their noise for a difference. So
    a change must also hold when ham and spam are resampled and the thresholds are set again.
    """
    random = np.random.default_rng(0)
    missed, extra = [], np.zeros(_RESAMPLES)
    for ham, spam in strata:
        missed.append(spam <= equal_rate_threshold(ham)[:, None])
        ham, spam = (
            each[:, random.integers(each.shape[1], size=(_RESAMPLES, each.shape[1]))]
            for each in (ham, spam)
        )
        before, after = np.sum(spam <= equal_rate_threshold(ham)[..., None], axis=-1)
        extra += after - before
    change = sign_test(*np.concatenate(missed, axis=1))
    return replace(
        change,
        p_worse=max(change.p_worse, float(np.mean(extra <= 0))),
        p_better=max(change.p_better, float(np.mean(extra >= 0))),
    )
