"""Word frequencies from wordfreq, on the Zipf scale."""

import math
from functools import cache

import wordfreq

from gateway.scoring.canonical.tables import translation


@cache
def spellings(language: str) -> dict[str, float]:
    """Words as the language writes them, in lower case, most frequent first."""
    shares = wordfreq.get_frequency_dict(language)
    return {word: math.log10(share) + 9 for word, share in shares.items()}


def folded(spelling: str) -> str:
    return spelling.translate(translation("accents")).replace("'", "")


def latin_words(language: str) -> dict[str, str]:
    """Each folded word with its commonest spelling, most frequent first."""
    words: dict[str, str] = {}
    for spelling in spellings(language):
        word = folded(spelling)
        if word.isascii() and word.isalpha():
            words.setdefault(word, spelling)
    return words


def latin_frequencies(language: str) -> dict[str, float]:
    zipf = spellings(language)
    return {word: zipf[spelling] for word, spelling in latin_words(language).items()}


@cache
def chinese_words() -> dict[str, float]:
    """Words wholly of Han characters. wordfreq keeps them in simplified form."""
    return {
        word: zipf for word, zipf in spellings("zh").items() if all("一" <= c <= "鿿" for c in word)
    }


def han_pairs() -> dict[str, float]:
    """Neighbours in a word, with the frequency of their commonest word, most frequent first."""
    simplified = translation("simplified")
    pairs: dict[str, float] = {}
    for word, zipf in chinese_words().items():
        if word.translate(simplified) == word:
            for start in range(len(word) - 1):
                pairs.setdefault(word[start : start + 2], zipf)
    return pairs


@cache
def han_characters() -> dict[str, float]:
    """How often each character occurs in any word, most frequent first."""
    counts: dict[str, float] = {}
    for word, zipf in chinese_words().items():
        for character in word:
            counts[character] = counts.get(character, 0.0) + 10**zipf
    return {c: math.log10(counts[c]) for c in sorted(counts, key=lambda c: -counts[c])}
