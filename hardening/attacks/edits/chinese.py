"""The disguises of Chinese spam. Each leaves a word readable, by its shape or by its sound."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from hardening.attacks.words import is_han

TABLE = Path(__file__).with_name("han.json")
_SYMBOLS = "*/-_.~·|#＊，、☆★◆♥①丶丨〇〆"


class Forms(NamedTuple):
    pinyin: str
    traditional: str
    homophones: str
    look_alikes: str
    halves: str


@cache
def _forms() -> dict[str, Forms]:
    return {each: Forms(*row) for each, row in json.loads(TABLE.read_bytes()).items()}


def traditional(word: str, random: Random) -> list[str]:
    return _whole(word, lambda forms: forms.traditional)


def pinyin(word: str, random: Random) -> list[str]:
    return _whole(word, lambda forms: forms.pinyin) + _one(word, random, lambda f: [f.pinyin])


def homophone(word: str, random: Random) -> list[str]:
    return _one(word, random, lambda forms: forms.homophones)


def look_alike(word: str, random: Random) -> list[str]:
    return _one(word, random, lambda forms: forms.look_alikes)


def split_character(word: str, random: Random) -> list[str]:
    return _one(word, random, lambda forms: [forms.halves] if forms.halves else [])


def symbols(word: str, random: Random) -> list[str]:
    if not is_han(word):
        return []
    symbol = random.choice(_SYMBOLS)
    return [symbol.join(word) + symbol * (len(word) == 1)]


def every_character(word: str, random: Random) -> list[str]:
    """Each character by a homophone or a look-alike, as in 微信 -> 薇芯."""
    return _whole(word, lambda f: random.choice(f.homophones + f.look_alikes or f.traditional))


def any_disguise(word: str, random: Random) -> list[str]:
    offers = (kind(word, random) for kind in random.sample(KINDS, len(KINDS)))
    return next(filter(None, offers), [])


def _whole(word: str, form: Callable[[Forms], str]) -> list[str]:
    table = _forms()
    new = "".join(form(table[each]) if each in table else each for each in word)
    return [new] * (new != word)


def _one(word: str, random: Random, choices: Callable[[Forms], Sequence[str]]) -> list[str]:
    """Up to two spellings with one character replaced."""
    table = _forms()
    spellings = [
        word[:at] + new + word[at + 1 :]
        for at, each in enumerate(word)
        if each in table
        for new in choices(table[each])
    ]
    return random.sample(spellings, min(2, len(spellings)))


KINDS = (traditional, symbols, homophone, look_alike, split_character, pinyin, every_character)
