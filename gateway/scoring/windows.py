"""The stretch of a text that looks most like spam.

Every window is a real run of tokens with a length from one fixed set, and only pairs that lie
inside it count. So each window of a text is also a window of that text with words added before
or after it, at the same score, and the best score can only rise.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gateway.scoring.features import WORD_PAIR

LENGTHS = np.array([0, 2, 3, 4, 6, 8, 11, 14, 18, 23, 30, 40, 54, 72, 96, 128])
# Added to a length before its root divides a sum, so that a few words alone prove little.
DAMPING = 16
_BLOCK = 4096  # starts tried at once, which bounds memory on huge texts


def damped(count: Any) -> Any:
    """What each of `count` features is worth."""
    return (count + DAMPING) ** -0.5


_WORTH = damped(LENGTHS)[:, None]
_ENDS = LENGTHS[:, None] + np.arange(_BLOCK)


def best_window(weights: NDArray[Any]) -> slice:
    """Find the rows with the highest damped sum, given each feature's weight in an encoded text."""
    count = len(weights)
    up_to = np.full(count + LENGTHS[-1] + 1, -np.inf)
    up_to[0] = 0
    np.cumsum(weights @ _ALL, out=up_to[1 : count + 1])
    before = up_to[:count] + weights @ _PAIRS
    best, window = 0.0, slice(0, 0)
    for first in range(0, count, _BLOCK):
        starts = before[first : first + _BLOCK]
        scores = up_to[first:].take(_ENDS[1:, : len(starts)])
        scores -= starts
        scores *= _WORTH[1:]
        size, start = divmod(int(scores.argmax()), len(starts))
        if scores[size, start] > best:
            best = scores[size, start]
            window = slice(first + start, first + start + int(LENGTHS[size + 1]))
    return window


_ALL = np.ones(7)
_PAIRS = (np.arange(7) >= WORD_PAIR) * 1.0
