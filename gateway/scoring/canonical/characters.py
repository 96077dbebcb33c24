"""Folding that needs no knowledge of words: direction, invisible characters and styles."""

import unicodedata

import regex

from gateway.scoring.canonical import token
from gateway.scoring.canonical.patterns import CJK, INVISIBLE, LETTER, STROKES, lazy
from gateway.scoring.canonical.tables import translation
from gateway.scoring.lexicon import english_frequency

OVERRIDE, END_OVERRIDE = "\u202e", "\u202c"
overridden = lazy(rf"{OVERRIDE}([^{OVERRIDE}{END_OVERRIDE}\r\n]*+)")
# An override around Arabic or Hebrew only confirms their own direction.
left_to_right = lazy(r"[\p{L}\p{So}--[\p{Arabic}\p{Hebrew}]]")

_unusual = lazy(rf"[\p{{M}}\p{{So}}\p{{Sm}}\p{{Sk}}᙭᙮{INVISIBLE}]")
_invisible = lazy(rf"{INVISIBLE}+")
# Persian, the Indic scripts and emoji need their joiners, and Japanese names their selectors.
_NEEDS_NO_JOINER = r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{Han}\U0001d400-\U0001d7ff]"
_hidden_in_word = lazy(
    rf"{_NEEDS_NO_JOINER}\s*+[{INVISIBLE}--[\U000e0100-\U000e01ef]]++\s*+{_NEEDS_NO_JOINER}"
)
_hyphenated = lazy(r"(?=.{9})\W*+\p{L}{2,}+(?:\xad\p{L}{2,}+)++\W*+")
_STYLED_LETTER = r"[ᴀ-ᵪʀʏʙɢɪɴʜʟꜰꜱʰ-ʸˡ-ˣᶜ-ᶻℂℊ-ℓℕℙ-ℝℤℨℬℭℯ-ℴⅬ-ⅰⅴⅹⅼ-ⅿ⒜-ⓩ𝐀-𝟋🄐-🆉]"
_styled = lazy(rf"{_STYLED_LETTER}\s*+(?:\p{{L}}|{_STYLED_LETTER})|\p{{L}}{_STYLED_LETTER}")
_WIDE_LETTER = "[Ａ-Ｚａ-ｚ]"
_wide = lazy(rf"{_WIDE_LETTER}(?:{_WIDE_LETTER}{{2}}|[A-Za-z])|[A-Za-z]{_WIDE_LETTER}")
_cjk = lazy(CJK)
_flags = lazy("[🇦-🇿]{3,}")
_FLAG_LETTERS = {ord("🇦") + offset: ord("a") + offset for offset in range(26)}
_piled_marks = lazy(r"(?<=\p{M}{4})\p{M}+")
_stray_marks = lazy(r"(?<![\p{L}\p{M}--[\p{Latin}\p{Greek}\p{Cyrillic}\p{Han}]])\p{M}+")
_defaced = lazy(r"[A-Za-z\p{Han}]\p{M}|\p{Latin}\p{M}{2}")
_SIGN = r"[\p{S}᙭᙮--[\x00-\xff]]"
_sign_in_word = lazy(rf"(?<={LETTER}){_SIGN}{{1,3}}|{_SIGN}{{1,3}}(?={LETTER})")
# Strokes, circles and circled numbers, which Unicode does not class as symbols.
_han_ornament = lazy(rf"[{STROKES}〇〆①-⒛](?<=\p{{Han}}.)(?=\p{{Han}})")


def plain_characters(chunk: str) -> tuple[str, list[str]]:
    """The chunk as displayed, in ordinary characters, and the disguises that this took off."""
    marks = []
    if OVERRIDE in chunk and left_to_right().search(chunk):
        chunk = overridden().sub(lambda span: span[1][::-1], chunk)
        marks.append(token.BIDI)
    unusual = _unusual().search(chunk)
    if unusual:
        if _hidden_in_word().search(chunk) and not _hyphenated().fullmatch(chunk):
            marks.append(token.INVISIBLE)
        chunk = _invisible().sub("", chunk)
    chunk = _han_ornament().sub("·", chunk)
    plain = chunk.translate(translation("styles"))
    # Full-width letters are the ordinary ones of Chinese and Japanese text.
    if plain != chunk and (
        _styled().search(chunk) or (_wide().search(chunk) and not _cjk().search(chunk))
    ):
        marks.append(token.STYLED)
    # Normalising sorts a pile of combining marks in quadratic time.
    plain = unicodedata.normalize("NFC", _piled_marks().sub("", plain))
    return (_without_ornaments(plain, marks) if unusual else plain), marks


def _without_ornaments(text: str, marks: list[str]) -> str:
    if _defaced().search(text):
        marks.append(token.ACCENT)
    text = _stray_marks().sub("", text)
    spelled = _flags().sub(_spelled_by_flags, text)
    if spelled != text:
        marks.append(token.STYLED)
    plain = _sign_in_word().sub(lambda sign: sign[0].translate(translation("look-alikes")), spelled)
    if plain != spelled:
        marks.append(token.LOOK_ALIKE)
    return plain


def _spelled_by_flags(flags: regex.Match[str]) -> str:
    word = flags[0].translate(_FLAG_LETTERS)
    return word if english_frequency(word) else flags[0]
