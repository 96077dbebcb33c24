"""Edits for a filter that reads an unknown word as the known word one slip away."""

from collections import defaultdict
from functools import cache
from random import Random

from hardening.attacks.edits import typos
from hardening.attacks.words import is_han
from training.vectors import words_by_language

_TRIES = 4
_MOST_REAL_WORDS = 6
_ENDINGS = ("zz", "ish", "ee", "xx", "ly")


def two_slips(word: str, random: Random) -> list[str]:
    """Short words get none: two slips would leave nothing to read."""
    return [_slipped(word, random, 2) for _ in range(_TRIES * (len(word) >= 4))]


def three_slips(word: str, random: Random) -> list[str]:
    return [_slipped(word, random, 3)] if len(word) >= 8 else []


def real_words(word: str, random: Random) -> list[str]:
    """Other real words a slip or two away, which no repair may touch: prize -> prise, pride."""
    if len(word) < 3 or is_han(word):
        return []
    index = _by_deletion()
    near = {other: None for key in _deletions(word) for other in index.get(key, ())}
    legible = [other for other in near if other != word and other[0] == word[0]]
    return legible[:_MOST_REAL_WORDS]


def stretched(word: str, random: Random) -> list[str]:
    """Letters added and none lost: freeee, cashzz."""
    if len(word) < 2 or is_han(word):
        return []
    at = random.randrange(len(word))
    return [word[:at] + word[at] * 2 + word[at:], word + random.choice(_ENDINGS)]


def without_vowels(word: str, random: Random) -> list[str]:
    bare = word[:1] + "".join(each for each in word[1:-1] if each not in "aeiou") + word[-1]
    return [bare] if len(word) - 2 >= len(bare) >= 4 else []


def _slipped(word: str, random: Random, slips: int) -> str:
    for _ in range(slips):
        word = next(iter(typos.any_typo(word, random)), word)
    return word


def _deletions(word: str) -> list[str]:
    return [word, *(word[:at] + word[at + 1 :] for at in range(len(word)))]


@cache
def _by_deletion() -> dict[str, list[str]]:
    index = defaultdict(list)
    for word in words_by_language()["en"]:
        for key in _deletions(word):
            index[key].append(word)
    return index


KINDS = (two_slips, three_slips, real_words, stretched, without_vowels)
