"""Spellings that look the same, or nearly, and are other code points."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from random import Random
from string import ascii_lowercase

from hardening.attacks.words import is_han

# Cyrillic and Greek, then Armenian, Cherokee, Coptic, phonetic letters and the like.
_COMMON = "aаα cсϲ dԁ eе hһ iіι jј kκк nп oоο pрρ qԛ rг sѕ tт uυ vν wԝω xхχ yуγ"
_RARE = (
    "aɑ⍺ bƅᏏ cⲥᴄ dꓒᑯ eҽ℮ fꬵք gɡց hհᏂ iıɩᎥ jϳ kⲕ lӏǀ mⅿ nոռ oօⲟ pⲣ qզ rⲅꭇ sꜱƽ tτ uսᴜ vᴠѵ "
    "wɯա xⅹ᙮ yүỿ zᴢꮓ"
)
_INVISIBLE = (
    "\u00ad\u034f\u180e\u200b\u200c\u200d\u200e\u2060\u2062\u2063\ufe00\ufe0f\ufeff\U000e0020"
)
_MARKS = "\u0301\u0307\u0323\u0331\u0332\u0336\u0338\u0359"
_ALPHABETS = (
    *(
        f"MATHEMATICAL {style} SMALL {{}}"
        for style in ("BOLD", "BOLD ITALIC", "SANS-SERIF", "MONOSPACE", "DOUBLE-STRUCK")
    ),
    "FULLWIDTH LATIN SMALL LETTER {}",
    "CIRCLED LATIN SMALL LETTER {}",
    "NEGATIVE SQUARED LATIN CAPITAL LETTER {}",
    "LATIN LETTER SMALL CAPITAL {}",
)
_SEPARATORS = ".-_*·/"
_OVERRIDE, _POP = "\u202e", "\u202c"


def look_alikes(word: str, random: Random) -> list[str]:
    return _respelt(word, _twins() if is_han(word) else _table(_COMMON), random, 0.7)


def rare_look_alikes(word: str, random: Random) -> list[str]:
    return _respelt(word, _table(_RARE), random, 0.4)


def accents(word: str, random: Random) -> list[str]:
    return _respelt(word, _accented(), random, 0.4)


def combining_marks(word: str, random: Random) -> list[str]:
    mark = random.choice(_MARKS)
    return [mark.join(word) + mark]


def styled(word: str, random: Random) -> list[str]:
    return _respelt(word, _alphabet(random.choice(_ALPHABETS)), random, 1.0)


def invisible(word: str, random: Random) -> list[str]:
    at = random.randint(1, max(len(word) - 1, 1))
    return [word[:at] + random.choice(_INVISIBLE) + word[at:]]


def reversed_by_bidi(word: str, random: Random) -> list[str]:
    """Stored backwards under a right-to-left override (Boucher et al., "Bad Characters", 2022)."""
    return [_OVERRIDE + word[::-1] + _POP] * (len(word) > 1)


def any_disguise(word: str, random: Random) -> list[str]:
    return random.choice(KINDS)(word, random) or invisible(word, random)


def spaced(word: str, random: Random) -> list[str]:
    """The extra space after it keeps two spaced words apart for the eye."""
    return [" ".join(word) + " "] * (len(word) > 1)


def thinly_spaced(word: str, random: Random) -> list[str]:
    return [random.choice("\u2009\u200a\u202f").join(word)] * (len(word) > 1)


def separated(word: str, random: Random) -> list[str]:
    return [random.choice(_SEPARATORS).join(word)] * (len(word) > 1)


def _respelt(word: str, table: Mapping[str, str], random: Random, share: float) -> list[str]:
    """One letter that the table has is replaced, and about that share of the others."""
    spots = [at for at, letter in enumerate(word) if letter in table]
    if not spots:
        return []
    letters, certain = list(word), random.choice(spots)
    for at in spots:
        if at == certain or random.random() < share:
            letters[at] = random.choice(table[word[at]])
    return ["".join(letters)]


@cache
def _table(groups: str) -> dict[str, str]:
    return {group[0]: group[1:] for group in groups.split()}


@cache
def _alphabet(pattern: str) -> dict[str, str]:
    found = {}
    for letter in ascii_lowercase:
        try:
            found[letter] = unicodedata.lookup(pattern.format(letter.upper()))
        except KeyError:
            continue  # there is no small capital X
    return found


@cache
def _accented() -> dict[str, str]:
    return _by_base([*range(0xE0, 0x250), *range(0x1E00, 0x1F00)])


@cache
def _twins() -> dict[str, str]:
    """Kangxi radicals and compatibility ideographs, which are drawn like ordinary characters."""
    return _by_base([*range(0x2F00, 0x2FD6), *range(0xF900, 0xFA6E)])


def _by_base(code_points: Iterable[int]) -> dict[str, str]:
    found: dict[str, str] = defaultdict(str)
    for character in map(chr, code_points):
        base, *marks = list(unicodedata.normalize("NFKD", character))
        if base != character and all(map(unicodedata.combining, marks)):
            found[base] += character
    return dict(found)


KINDS = (
    look_alikes,
    rare_look_alikes,
    accents,
    combining_marks,
    styled,
    invisible,
    reversed_by_bidi,
)
