"""Tables of styled, accented and look-alike characters, from Unicode's data."""

import re
import sys
import unicodedata
from collections.abc import Callable

from confusable_homoglyphs.confusables import confusables_data

from training.tables.storing import write_translation

# Styles that Unicode does not decompose, but names.
_STYLED_NAME = re.compile(
    r"(?:LATIN LETTER SMALL CAPITAL|(?:NEGATIVE (?:CIRCLED|SQUARED)|PARENTHESIZED) LATIN "
    r"(?:CAPITAL|SMALL) LETTER) ([A-Z])"
)
_ACCENTED_NAME = re.compile(
    r"LATIN (?:CAPITAL|SMALL) LETTER (?:DOTLESS )?([A-Z])(?: WITH .*| BAR)?"
)
_LIGATURES = {"ß": "ss", "æ": "ae", "œ": "oe", "ð": "d", "þ": "th", "ŋ": "n", "ə": "e"}
# U+0092 is the apostrophe of Windows-1252 text that was labelled Latin-1.
_PUNCTUATION = dict.fromkeys("’‘ʼ´\x92", "'") | dict.fromkeys("‐‑˗", "-")
# Signs whose letters would run into the word before them, and sigmas that are read as "c".
_KEPT = "™℠№℃℉℡℅₨ϲϹ"
# Readers accept these, although Unicode's list of confusables does not go so far.
_LOOSE_LOOK_ALIKES = {
    "a": "αд",
    "b": "вьъβɓ",
    "c": "ςƈ",
    "e": "εєэɛǝ",
    "h": "нђћ",
    "i": "ɩ",
    "k": "кκĸ",
    "m": "м",
    "n": "пηπ",
    "r": "гяɾ",
    "t": "тτ",
    "u": "иμцʊ",
    "w": "шщωɯ",
    "x": "χж",
    "A": "ΛΔД",
    "E": "ЄΣƐ",
    "N": "ИП",
    "R": "Я",
    "W": "Ш",
}
_LOOSE = {source: plain for plain, sources in _LOOSE_LOOK_ALIKES.items() for source in sources}


def _in_case_of(character: str, letters: str) -> str:
    return letters.upper() if character.isupper() else letters.lower()


def _unstyled(character: str) -> str | None:
    if named := _STYLED_NAME.fullmatch(unicodedata.name(character, "")):
        return _in_case_of(character, named[1])
    category = unicodedata.category(character)
    if category == "Nd" or (category == "No" and character.isdigit()):
        return str(unicodedata.digit(character))
    plain = unicodedata.normalize("NFKC", character)
    return None if plain == character or character in _KEPT or " " in plain else plain


def _unaccented(character: str) -> str | None:
    if named := _ACCENTED_NAME.fullmatch(unicodedata.name(character, "")):
        return _in_case_of(character, named[1])
    base = unicodedata.normalize("NFD", character)[0].lower()
    return _in_case_of(character, _LIGATURES[base]) if base in _LIGATURES else None


def _confusable(character: str) -> str | None:
    # The package wraps right-to-left characters in direction marks.
    entries = confusables_data.get(character) or confusables_data.get(f"\u200e{character}\u200e")
    for entry in entries or ():
        plain: str = {"rn": "m"}.get(entry["c"], entry["c"])
        if len(plain) == 1 and plain.isascii() and plain.isalpha():
            # Unicode files every upright stroke under "l".
            return "I" if plain == "l" and character.isupper() else plain
    return None


def _look_alike(character: str) -> str | None:
    if _unstyled(character) or _unaccented(character) or unicodedata.category(character)[0] == "M":
        return None
    base = unicodedata.normalize("NFD", character)[0]
    if base.isascii():
        return None
    plain = _LOOSE.get(base) or _confusable(character) or _confusable(base)
    # Many a small letter is its capital, drawn smaller.
    return plain or (_confusable(base.upper()) or "").lower()


def _table(replacement: Callable[[str], str | None]) -> dict[str, str]:
    characters = map(chr, range(0x80, sys.maxunicode + 1))
    assigned = (c for c in characters if unicodedata.category(c)[0] not in "CZ")
    return {character: plain for character in assigned if (plain := replacement(character))}


def build() -> None:
    write_translation("styles", _table(_unstyled) | _PUNCTUATION)
    write_translation("accents", _table(_unaccented))
    write_translation("look-alikes", _table(_look_alike))
