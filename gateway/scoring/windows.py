"""The stretch of a text that looks most like spam.

Every window is a real run of tokens with a length from one fixed set, and only pairs that lie
inside it count. So each window of a text is also a window of that text with words added before
or after it, at the same score, and the best score can only rise.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gateway.scoring.features import COLUMNS, WORD_PAIR

LENGTHS = np.array([2, 3, 4, 6, 8, 11, 14, 18, 23, 30, 40, 54, 72, 96, 128])
LONGEST = int(LENGTHS[-1])
# Added to a length before its root divides a sum, so that a few words alone prove little.
_DAMPING = 16
_BLOCK = 1024  # starts tried at once, which bounds memory on huge texts


def damped(count: Any) -> Any:
    """What each of `count` tokens is worth."""
    return (count + _DAMPING) ** -0.5


def each_damped(counts: NDArray[Any]) -> NDArray[Any]:
    """NumPy's own power may differ in the last bit."""
    return np.array(list(map(damped, counts.tolist())))


_WORTH = each_damped(LENGTHS)
_SIZES = np.arange(len(LENGTHS))
_ENDS = LENGTHS[:, None] + np.arange(_BLOCK)
_ALL = np.ones(COLUMNS)
_PAIRS = (np.arange(COLUMNS) >= WORD_PAIR) * 1.0


def best_window(weights: NDArray[Any], offsets: NDArray[Any]) -> slice:
    """The rows whose damped sum and offset come to most.

    `weights` holds the weight of each feature of an encoded text. `offsets` holds one number for
    the empty window and one for each length, since a long window gathers more by chance.
    """
    count = len(weights)
    weights = weights.astype(np.float64)
    # A window that runs past the end sums to minus infinity.
    up_to = np.zeros(count + LONGEST + 1)
    up_to[count + 1 :] = -np.inf
    np.add.accumulate(weights.dot(_ALL), out=up_to[1 : count + 1])
    before = up_to[:count] + weights.dot(_PAIRS)
    best, window = offsets[0], slice(0, 0)
    for first in range(0, count, _BLOCK):
        starts = before[first : first + _BLOCK]
        sums = up_to[first:].take(_ENDS[:, : len(starts)])
        sums -= starts
        best_starts = sums.argmax(axis=1)
        scores = sums[_SIZES, best_starts] * _WORTH + offsets[1:]
        size = scores.argmax()
        if scores[size] > best:
            best, start = scores[size], first + int(best_starts[size])
            window = slice(start, start + int(LENGTHS[size]))
    return window


def best_scores(
    weights: NDArray[Any], offsets: NDArray[Any], owners: NDArray[Any], ends: NDArray[Any]
) -> NDArray[Any]:
    """What the best window comes to in each of many short texts that lie end to end."""
    weights, starts = weights.astype(np.float64), np.arange(len(weights))
    up_to = np.concatenate(([0], weights.dot(_ALL).cumsum()))
    room = ends[owners] - starts
    sizes = LENGTHS.searchsorted(room.max(initial=0), "right")
    lengths = LENGTHS[:sizes, None]
    scores = up_to.take(lengths + starts, mode="clip") - (up_to[:-1] + weights.dot(_PAIRS))
    scores *= _WORTH[:sizes, None]
    scores += offsets[1 : sizes + 1, None]
    scores[lengths > room] = -np.inf
    best = np.full(len(ends), float(offsets[0]))
    np.maximum.at(best, owners, scores.max(axis=0, initial=-np.inf))
    return best
