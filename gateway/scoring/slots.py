"""Where each feature's weight lies in a table.

A sender chooses the words, the links and the headers, and can find one that hashes to any slot.
So each kind has a range of its own, in which no weight is lower than that kind may have.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Slots = NDArray[np.int64]

# The length of each hashed range is a prime.
WORDS = range(2_000_003)
TRAITS = range(WORDS.stop, WORDS.stop + 100_003)
ROUTING = range(TRAITS.stop, TRAITS.stop + 200_003)
SIGNALS = range(ROUTING.stop, ROUTING.stop + 10_007)
UNHASHED = range(SIGNALS.stop, SIGNALS.stop + 32)
SLOTS = UNHASHED.stop
NOTHING = 0  # the slot of an absent feature; its weight is always zero

WORD_SLOTS = len(WORDS)


def word_slot(word: str) -> int:
    return int.from_bytes(word.encode("utf-8", "replace")) % WORD_SLOTS


def mark_slot(mark: str) -> int:
    """A mark counts among the words. No word has a space, so none spells it."""
    return word_slot(" " + mark)


@lru_cache(maxsize=4096)
def fact_slot(fact: str, kind: range) -> int:
    return kind[int.from_bytes(fact.encode("utf-8", "replace")) % len(kind)]
