"""Slips of the keyboard. The first and last letters stay, which keeps a word easy to read."""

from random import Random
from string import ascii_lowercase

from hardening.attacks.edits import chinese
from hardening.attacks.words import is_han

_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KEYS = {key: (row, column) for row, keys in enumerate(_ROWS) for column, key in enumerate(keys)}
_NEARBY = {
    key: "".join(k for k, (r, c) in _KEYS.items() if abs(r - row) + abs(c - column) == 1)
    for key, (row, column) in _KEYS.items()
}
_ALIKE = {"a": "@4", "b": "6", "e": "3", "g": "9", "i": "1l", "l": "1", "o": "0", "s": "$5"}


def split(word: str, random: Random) -> list[str]:
    if len(word) < 2 + (not is_han(word)):
        return []
    at = random.randrange(1, len(word))
    return [f"{word[:at]} {word[at:]}"]


def delete(word: str, random: Random) -> list[str]:
    if len(word) < 3:
        return []
    at = random.randrange(1, len(word) - 1)
    return [word[:at] + word[at + 1 :]]


def swap(word: str, random: Random) -> list[str]:
    spots = [at for at in range(1, len(word) - 2) if word[at] != word[at + 1]]
    if not spots:
        return []
    at = random.choice(spots)
    return [word[:at] + word[at + 1] + word[at] + word[at + 2 :]]


def nearby_key(word: str, random: Random) -> list[str]:
    if is_han(word):
        # Chinese is typed by sound, so the wrong key gives a homophone.
        return chinese.homophone(word, random)
    return _substitute(word, _NEARBY, random)


def alike_character(word: str, random: Random) -> list[str]:
    return chinese.look_alike(word, random) if is_han(word) else _substitute(word, _ALIKE, random)


def extra_letter(word: str, random: Random) -> list[str]:
    if len(word) < 3 or is_han(word):
        return []
    at = random.randrange(1, len(word))
    return [
        word[:at] + random.choice(_NEARBY.get(word[at], ascii_lowercase) + word[at]) + word[at:]
    ]


def any_typo(word: str, random: Random) -> list[str]:
    """One slip of any kind."""
    for kind in random.sample(KINDS, len(KINDS)):
        if found := kind(word, random):
            return found
    return []


def _substitute(word: str, table: dict[str, str], random: Random) -> list[str]:
    spots = [at for at in range(1, len(word)) if word[at] in table]
    if not spots:
        return []
    at = random.choice(spots)
    return [word[:at] + random.choice(table[word[at]]) + word[at + 1 :]]


KINDS = (split, delete, swap, nearby_key, alike_character, extra_letter)
