"""One word without its accents, look-alike letters and leetspeak.

The lexicon tells a disguise from honest writing: "рау" is read as "pay" since no language spells
a word so, and "сор" stays Russian.
"""

import re

from gateway.scoring.canonical.patterns import lazy
from gateway.scoring.canonical.tables import translation
from gateway.scoring.canonical.token import ACCENT, CAPS, LEET, LOOK_ALIKE, Token, token
from gateway.scoring.lexicon import english_frequency, is_native_spelling, is_word

LONGEST_WORD = 30
LEET_LETTERS = {
    **dict(zip("0345789@$+€£¥¢×®©", "oeastbgastelycxrc", strict=True)),
    **{"1": "il", "!": "il", "¡": "i", "|": "li", "6": "gb"},
}
FIRST_READING = str.maketrans({sign: letters[0] for sign, letters in LEET_LETTERS.items()})
# The Zipf frequency from which a word is taken to be what a disguise stands for.
FAMILIAR = 2.8
_TWO_READINGS = re.compile(f"[{''.join(sign for sign, to in LEET_LETTERS.items() if len(to) > 1)}]")
_MOST_DOUBTS = 4  # each doubles the readings to look up

_latin = lazy(r"\p{Latin}")
_interleaved = lazy(r"\p{Latin}\P{Latin}++\p{Latin}|\P{Latin}\p{Latin}++\P{Latin}")
_latin_like = lazy(
    r"[\p{Cyrillic}\p{Greek}\p{Armenian}\p{Cherokee}\p{Coptic}\p{Lisu}\p{Canadian_Aboriginal}]+"
)
# Among Latin letters these pass, but a short word made with them is plainly not Latin.
_UNCONVINCING = frozenset("бвгджийкмнптцшщъьэяДИЙПШЯβηθμπςστχΔΛΣ")
_one_alphabet = lazy(r"[\u0400-\u04ff]+|\p{Greek}+")
_STROKE = re.compile("[ӏӀǀ׀ⵏꓲ]")  # an "i" or an "l"
_QUANTITY = re.compile(
    r"\W?\d+(?:st|nd|rd|th|[ap]m|[kmgt]b|m[gls]|[kcmnu]m|[nup]s|ft|hrs?|[dghklmpstx])|\W\d+"
)
_DIGIT_INSIDE = re.compile(r"[a-z]+(?:[0134@$][a-z]+){1,2}")
_MAY_HOLD_LOOK_ALIKE = re.compile("rn|vv|I|[A-Z]l|l[A-Z]")
_LETTERS = re.compile(r"[a-z]+")


def word_token(written: str) -> Token:
    """The token of a run of letters."""
    if len(written) > LONGEST_WORD:
        return token("<long-word>" if written.isascii() else written[:LONGEST_WORD].lower())
    word, disguise = _from_ascii(written) if written.isascii() else _from_unicode(written)
    return Token(word, word, _style(written) + disguise)


def leet_token(written: str) -> Token | None:
    """The word that letters mixed with digits and signs stand for, if any."""
    if len(written) > LONGEST_WORD:
        return None
    spelling = to_latin(written).lower()
    word = spelling.translate(FIRST_READING)
    if not word.isalpha() or not _LETTERS.search(spelling) or _QUANTITY.fullmatch(spelling):
        return None
    if doubts := [sign.start() for sign in _TWO_READINGS.finditer(spelling)]:
        readings = [word]
        for at in reversed(doubts[-_MOST_DOUBTS:]):
            second = LEET_LETTERS[spelling[at]][1]
            readings += [each[:at] + second + each[at + 1 :] for each in readings]
        word = max(readings, key=english_frequency)
    if _is_likely_leet(written, word, spelling):
        return token(word, *_style(written), LEET)
    # Leetspeak on top of a typo. The model repairs the typo if it gets the word in one piece.
    may_be_typo = len(word) >= 6 and _DIGIT_INSIDE.fullmatch(spelling)
    if may_be_typo and not all(map(is_word, _LETTERS.findall(spelling))):
        return token(word, *_style(written))
    return None


def to_latin(text: str) -> str:
    if text.isascii():
        return text
    return text.translate(translation("accents")).translate(translation("look-alikes"))


def _is_likely_leet(written: str, word: str, spelling: str) -> bool:
    if (frequency := english_frequency(word)) < FAMILIAR:
        return False
    stems = _LETTERS.findall(spelling)
    if len(stems) == 1 and len(stems[0]) >= 3 and english_frequency(stems[0]) >= frequency:
        return False  # "page5" and "$free" are not "pages" and "sfree".
    if len(word) == 2:  # "A5" and "M3" are names of things.
        return frequency >= 6 and not written.isupper()
    if len(word) == 3:  # So are "C14" and "1e9".
        return frequency >= 4 and (len("".join(stems)) == 2 or written[0].islower())
    return True


def _style(written: str) -> tuple[str, ...]:
    return (CAPS,) if len(written) > 1 and written.isupper() else ()


def _from_ascii(written: str) -> tuple[str, tuple[str, ...]]:
    """ASCII has look-alikes of its own: "cIick", "CLlCK", "rnoney", "vvin"."""
    word = written.lower()
    if _MAY_HOLD_LOOK_ALIKE.search(written) and len(word) >= 4 and not is_word(word):
        readings = [written.replace("rn", "m").replace("vv", "w").lower()]
        if not written.isupper():
            readings += written.replace("I", "l").lower(), _among_capitals(written)
        reading = max(readings, key=english_frequency)
        if english_frequency(reading) >= FAMILIAR:
            return reading, (LOOK_ALIKE,)
    return word, ()


def _among_capitals(written: str) -> str:
    capitals = written.replace("l", "I")
    return (capitals if capitals.isupper() else written).lower()


def _from_unicode(written: str) -> tuple[str, tuple[str, ...]]:
    bare = written.translate(translation("accents"))
    if not bare.translate(translation("look-alikes")).isascii():
        return bare.lower(), ()
    if bare.isascii():
        word = bare.lower()
        return word, (ACCENT,) if len(word) > 2 and _is_disguise(written, word) else ()
    readings = (to_latin(_STROKE.sub(letter, written)) for letter in "il")
    word = max((_from_ascii(reading)[0] for reading in readings), key=english_frequency)
    if _latin().search(written):
        is_unit = len(word) <= 2 and written[0] in "μΔ"
        mixed = len(word) > 1 and (english_frequency(word) or _interleaved().search(written))
        return word, (LOOK_ALIKE,) if mixed and not is_unit else ()
    plainly_foreign = _one_alphabet().fullmatch(written) and not _UNCONVINCING.isdisjoint(written)
    convincing = len(word) >= (5 if plainly_foreign else 2)
    if convincing and _latin_like().fullmatch(written) and _is_disguise(written, word):
        return word, (LOOK_ALIKE,)
    return written.lower(), ()


def _is_disguise(written: str, word: str) -> bool:
    spelling = written.replace("İ", "i").casefold()
    return (
        english_frequency(word) >= FAMILIAR
        and not spelling.isascii()
        and not is_native_spelling(spelling)
    )
