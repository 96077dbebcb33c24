"""Chinese written in Latin letters, as one token a syllable, like the characters it stands for."""

import re
from functools import cache

from gateway.scoring.canonical.tables import translation
from gateway.scoring.canonical.token import PINYIN, Token, token
from gateway.scoring.lexicon import english_frequency, is_word

# Among Han characters, a longer English word that is this common stays English: "china", "dance".
_PLAINLY_ENGLISH = 3.5
# Elsewhere, shorter runs are too often names and words of other languages.
_SHORTEST_ALONE = 6
_LONGEST_SYLLABLE = 6
_CHINESE_SPELLING = re.compile("zh|x[iu]|qi|jia|iao|uai|[iu]ang|[^q]uan")


def pinyin_tokens(letters: str, *, among_han: bool) -> list[Token]:
    """Nothing for what is not pinyin."""
    if not (letters.isascii() and letters.isalpha() and letters.islower()):
        return []
    if not among_han and (
        len(letters) < _SHORTEST_ALONE or not _CHINESE_SPELLING.search(letters) or is_word(letters)
    ):
        return []
    syllables = _syllables(letters)
    if len(syllables) > 1 and english_frequency(letters) >= _PLAINLY_ENGLISH:
        return []
    marks = (PINYIN,) * among_han
    return [token(syllable, *marks) for syllable in syllables]


def _syllables(letters: str) -> list[str]:
    """The fewest that spell the letters. A bare vowel counts double: "fa-nan", not "fan-an"."""
    known = _known()
    best = {0: (0, 0)}  # by where a reading ends: its cost, and where its last syllable starts
    for start, letter in enumerate(letters):
        if start in best:
            reading = best[start][0] + 1 + (letter in "aeo"), start
            for end in range(start + 1, min(start + _LONGEST_SYLLABLE, len(letters)) + 1):
                if letters[start:end] in known:
                    best[end] = min(reading, best.get(end, reading))
    found, end = [], len(letters) * (len(letters) in best)
    while end:
        found.append(letters[best[end][1] : end])
        end = best[end][1]
    return found[::-1]


@cache
def _known() -> frozenset[str]:
    return frozenset(each for each in translation("sounds").values() if re.search("[aeiouv]", each))
