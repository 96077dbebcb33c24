"""Clean accuracy of a version on labelled examples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt

import numpy as np

from gateway.message import CHANNELS, Channel
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.model import Floats
from gateway.scoring.version import Version
from training.examples import Example

_Z = 1.959964  # 95% intervals


def wilson(count: int, total: int) -> tuple[float, float]:
    """The 95% Wilson interval of a share."""
    if not total:
        return 0.0, 1.0
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    reach = _Z * sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def threshold_at(ham_scores: Floats, false_positive_rate: float) -> float:
    """The lowest score that no more than this share of the ham lies strictly above."""
    allowed = int(len(ham_scores) * false_positive_rate + 1e-9)
    return float(np.sort(ham_scores)[max(len(ham_scores) - allowed - 1, 0)])


@dataclass(frozen=True)
class Share:
    count: int
    total: int
    rate: float | None = field(init=False)
    interval: tuple[float, float] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rate", self.count / self.total if self.total else None)
        object.__setattr__(self, "interval", wilson(self.count, self.total))

    def __str__(self) -> str:
        if self.rate is None:
            return "no data"
        low, high = self.interval
        return f"{self.rate:.1%} ({100 * low:.1f}-{100 * high:.1f})"


def share(flags: Sequence[bool] | np.typing.NDArray[np.bool_]) -> Share:
    return Share(int(np.sum(flags)), len(flags))


def caught_at(ham_scores: Floats, spam_scores: Floats, false_positive_rate: float) -> Share:
    return share(spam_scores > threshold_at(ham_scores, false_positive_rate))


@dataclass(frozen=True)
class Accuracy:
    spam_caught: Share  # at the spam threshold
    false_positives: Share
    # These two need both classes.
    caught_at_one_percent: Share | None
    auc: float | None


def evaluate(version: Version, examples: Sequence[Example]) -> dict[Channel, Accuracy]:
    """One result for each channel that has examples."""
    from sklearn.metrics import roc_auc_score

    results = {}
    for channel in CHANNELS:
        own = [example for example in examples if example.message.channel == channel]
        if not own:
            continue
        scores = version.scores([example.message for example in own])
        is_spam = np.array([example.spam for example in own])
        ham, spam = scores[~is_spam], scores[is_spam]
        both = len(ham) > 0 and len(spam) > 0
        results[channel] = Accuracy(
            spam_caught=share(spam >= SPAM_THRESHOLD),
            false_positives=share(ham >= SPAM_THRESHOLD),
            caught_at_one_percent=caught_at(ham, spam, 0.01) if both else None,
            auc=float(roc_auc_score(is_spam, scores)) if both else None,
        )
    return results
