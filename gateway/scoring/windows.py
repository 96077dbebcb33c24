"""The stretch of a text that looks most like spam.

Every window is a real run of tokens with a length from one fixed set. It counts each feature
that lies inside it, once. So each window of a text is also a window of that text with words added
before or after it, at the same score, and the best score can only rise.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gateway.scoring.features import COLUMNS, WORD_PAIR
from gateway.scoring.slots import Slots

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
_AND_SHORTER = np.tri(len(LENGTHS))
# For the distance between two rows, the shortest size of window that holds both.
_SIZE_TO_HOLD = LENGTHS.searchsorted(np.arange(LONGEST), "right")


def best_window(weights: NDArray[Any], text: Slots, offsets: NDArray[Any]) -> slice:
    """The rows of an encoded text whose damped sum and offset come to most.

    `weights` are whole numbers. `offsets` holds one number for the empty window and one for each
    length, since a long window gathers more by chance.
    """
    best, window = offsets[0], slice(0, 0)
    for first in range(0, len(text) - 1, _BLOCK):
        rows = text[first : first + _BLOCK + LONGEST - 1]
        scores = _scores(weights, rows, offsets, np.arange(len(rows), 0, -1))
        size, start = divmod(int(scores.argmax()), len(rows))
        if scores[size, start] > best:
            best = scores[size, start]
            window = slice(first + start, first + start + int(LENGTHS[size]))
    return window


def best_windows(
    weights: NDArray[Any], texts: Sequence[Slots], offsets: NDArray[Any]
) -> list[slice]:
    """`best_window` of each text. Short ones are searched together, which is quicker."""
    lengths = np.array([len(text) for text in texts], int)
    is_short = (lengths > 1) & (lengths <= _BLOCK)
    windows = [
        slice(0, 0) if short else best_window(weights, text, offsets)
        for text, short in zip(texts, is_short.tolist(), strict=True)
    ]
    (shorts,) = is_short.nonzero()
    blocks = lengths[shorts].cumsum() // (2 * _BLOCK)
    for block in filter(len, np.split(shorts, np.diff(blocks).nonzero()[0] + 1)):
        rows, ends = np.concatenate([texts[each] for each in block]), lengths[block].cumsum()
        scores = _scores(weights, rows, offsets, ends.repeat(lengths[block]) - np.arange(len(rows)))
        for each, end in zip(block.tolist(), ends.tolist(), strict=True):
            own = scores[:, end - len(texts[each]) : end]
            size, start = divmod(int(own.argmax()), own.shape[1])
            if own[size, start] > offsets[0]:
                windows[each] = slice(start, start + int(LENGTHS[size]))
    return windows


def best_scores(
    weights: NDArray[Any], rows: Slots, offsets: NDArray[Any], owners: Slots, ends: Slots
) -> NDArray[Any]:
    """What the best window comes to in each of many short texts that lie end to end."""
    best = np.full(len(ends), float(offsets[0]))
    if len(rows):
        scores = _scores(weights, rows, offsets, ends[owners] - np.arange(len(rows)))
        np.maximum.at(best, owners, scores.max(axis=0))
    return best


def _scores(weights: NDArray[Any], rows: Slots, offsets: NDArray[Any], room: Slots) -> NDArray[Any]:
    """For each size and start. `room` holds how many rows a window may take from each start."""
    sizes = max(int(LENGTHS.searchsorted(room.max(), "right")), 1)
    spans = _spans(weights, rows, int(LENGTHS[sizes - 1]))
    scores: NDArray[Any] = _sums(*spans, sizes, len(rows)) * _WORTH[:sizes, None]
    scores += offsets[1 : sizes + 1, None]
    scores[LENGTHS[:sizes, None] > room] = -np.inf
    return scores


def _spans(weights: NDArray[Any], rows: Slots, longest: int) -> tuple[Slots, Slots, NDArray[Any]]:
    """Runs of rows, by their first and last, and what each adds to a window that holds it whole.

    A feature adds its weight. The run from it to its next occurrence takes that back.
    """
    counts = weights.take(rows) != 0
    counts[0, WORD_PAIR:] = False
    (cells,) = counts.ravel().nonzero()
    row, column = np.divmod(cells, COLUMNS)
    # A feature's place is the sum of its first and last row, so one number sorts by both.
    keys = rows.take(cells) << 32 | 2 * row - (column >= WORD_PAIR)
    keys.sort()
    slots, places = keys >> 32, keys & 0xFFFFFFFF
    first, last, worth = places >> 1, (places + 1) >> 1, weights.take(slots).astype(np.float64)
    (again,) = ((slots[1:] == slots[:-1]) & (last[1:] - first[:-1] < longest)).nonzero()
    return (
        np.concatenate((first, first[again])),
        np.concatenate((last, last[again + 1])),
        np.concatenate((worth, -worth[again])),
    )


def _sums(first: Slots, last: Slots, worth: NDArray[Any], sizes: int, count: int) -> NDArray[Any]:
    """What the spans inside each window add up to.

    Of the spans that fit its size, those are the ones that end before its end, less the ones that
    start before its start.
    """
    shape = sizes, count + 1
    row_of_size = _SIZE_TO_HOLD.take(last - first) * shape[1] + 1
    started = _running(row_of_size + first, worth, shape)
    ends = np.arange(started.size).reshape(shape) + LENGTHS[:sizes, None]
    sums: NDArray[Any] = _running(row_of_size + last, worth, shape).take(ends, mode="clip")
    sums -= started
    return sums[:, :-1]


def _running(cells: Slots, worth: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    """One running sum serves all sizes, since what a size carries over cancels in a difference."""
    sizes, width = shape
    by_size = np.bincount(cells, worth, sizes * width).reshape(shape)
    fitting: NDArray[Any] = _AND_SHORTER[:sizes, :sizes].dot(by_size)
    return fitting.astype(np.int64).cumsum().reshape(shape)
