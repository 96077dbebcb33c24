"""Character classes, and patterns that are compiled when first used to keep start-up short."""

from collections.abc import Callable
from functools import cache

import regex

INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\p{Cf}\x00-\x08\x0e-\x1b\x7f]"
KANA = r"[\p{Hiragana}\p{Katakana}ー]"
CJK = rf"[\p{{Han}}\p{{Hangul}}{KANA}]"
SYMBOL = r"[\p{P}\p{S}]"
STROKES = "丶丨"  # Unicode classes them as Han characters, but they are used as symbols.
# Of the scripts that put spaces between words. Marks are the vowels of many of them.
# Members are tested in order, so the commonest stand first.
LETTER = rf"[a-zA-Z[\p{{L}}\p{{M}}--{CJK}]]"
LETTER_OR_DIGIT = rf"[0-9{LETTER}]"


def lazy(pattern: str) -> Callable[[], regex.Pattern[str]]:
    return cache(lambda: regex.compile(pattern, regex.VERSION1))
