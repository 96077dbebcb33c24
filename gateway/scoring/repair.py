"""Reads a misspelt word as the spam word that is one edit away, or that it is a jumble of."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

from gateway.scoring.lexicon import is_word

# Shorter strings are one edit from too many words, and longer ones are not words.
SHORTEST, LONGEST = 3, 20


def is_repairable(word: str) -> bool:
    return SHORTEST <= len(word) <= LONGEST and word.isascii() and word.isalnum()


class Repair:
    """Two words within one edit share a single deletion, so a table of those finds every typo."""

    def __init__(self, targets: Sequence[str]) -> None:
        self.targets = targets  # most telling first, which settles ties
        # One table for each length, since a single message needs few of them.
        self._tables: dict[int, dict[str, int]] = {}
        self._jumbles: dict[int, dict[str, str]] = {}

    def __call__(self, word: str) -> str:
        if not is_repairable(word) or word.isdigit() or is_word(word):
            return word
        rank = self._ranks(len(word)).get(word)
        if rank is None:
            shorter = self._ranks(len(word) - 1)
            near = shorter.keys() & _deletions(word)
            if not near:
                return self._unjumbled(word)
            rank = min(map(shorter.__getitem__, near))
        return self.targets[rank]

    def _ranks(self, length: int) -> dict[str, int]:
        """The targets of this length and the deletions from those one longer, with their ranks."""
        if length not in self._tables:
            longer = reversed(self._by_length[length + 1])
            near = {short: rank for word, rank in longer for short in _deletions(word)}
            self._tables[length] = near | dict(self._by_length[length])
        return self._tables[length]

    def _unjumbled(self, word: str) -> str:
        """People can read a word whose first and last letters are in place: "vrgaia"."""
        if (length := len(word)) not in self._jumbles:
            targets = reversed(self._by_length[length])
            self._jumbles[length] = {_inside_sorted(target): target for target, _ in targets}
        return self._jumbles[length].get(_inside_sorted(word), word)

    @cached_property
    def _by_length(self) -> dict[int, list[tuple[str, int]]]:
        ranked = defaultdict(list)
        for rank, word in enumerate(self.targets):
            ranked[len(word)].append((word, rank))
        return ranked


def _inside_sorted(word: str) -> str:
    return word[0] + "".join(sorted(word[1:-1])) + word[-1]


def _deletions(word: str) -> Iterator[str]:
    return map("".join, combinations(word, len(word) - 1))
