"""One chunk as tokens. Nothing outside the chunk matters, so callers may cache the result."""

import re
from collections.abc import Callable
from itertools import accumulate

from gateway.scoring.canonical.characters import plain_characters
from gateway.scoring.canonical.han import HAN_RUN, han_tokens
from gateway.scoring.canonical.links import LINK, MAY_HOLD_LINK, link_tokens
from gateway.scoring.canonical.numbers import NUMBER, number_tokens
from gateway.scoring.canonical.patterns import KANA, LETTER, LETTER_OR_DIGIT, SYMBOL, lazy
from gateway.scoring.canonical.pinyin import pinyin_tokens
from gateway.scoring.canonical.segmenting import with_word_breaks
from gateway.scoring.canonical.token import SPACED, Token, token
from gateway.scoring.canonical.words import FAMILIAR, LONGEST_WORD, leet_token, word_token
from gateway.scoring.lexicon import english_frequency

_SIGN = r"(?P<sign>[🇦-🇿]{2}|(?P<mark>[!?%【\p{Sc}\p{Extended_Pictographic}])(?P=mark)*+)"
_INSIDE_WORD = r"(?:['$@!|+€£¥¢¡×®©]{1,2}|(?<=[0-9])[.,:/-](?=[0-9]))"
_SPELLED = (
    rf"(?P<spelled>[$@|€£]?{LETTER_OR_DIGIT}++(?:{_INSIDE_WORD}{LETTER_OR_DIGIT}++){{0,100}}"
    r"[$@|]{0,2})"
)
_DOT = rf"[{SYMBOL}--[']]"
_FEW = rf"(?:{LETTER_OR_DIGIT}{{1,3}}+(?!{LETTER_OR_DIGIT}|')|[$@!](?={_DOT}\p{{L}}))"
_DOTTED = rf"(?P<dotted>(?P<few>{_FEW})(?:{_DOT}{{1,3}}?(?P<few>{_FEW})){{2,1000}})"
_OTHER = rf"(?P<han>{HAN_RUN})|(?P<syllables>{KANA}++|\p{{Hangul}}++)|{_SPELLED}|{_SIGN}"
_pieces, _undotted_pieces = lazy(f"{_DOTTED}|{_OTHER}"), lazy(_OTHER)
_parts = lazy(rf"(?P<number>{NUMBER})|(?P<word>{LETTER}[{LETTER}']*+)|{_SIGN}")
_letters = lazy(rf"{LETTER}+")
_kana, _han = lazy(KANA), lazy(r"\p{Han}")

_LONGEST_SINGLE_WORD = 18
# The commonest chunks, which need no search for their pieces.
_ONE_PIECE = re.compile(r"[A-Za-z0-9]++(?:'[A-Za-z]++)?|\$?[0-9]++(?:[.,:/-][0-9]++)?")
_NUMBER = re.compile(NUMBER)
_CODE = re.compile(r"(?:\d[A-Za-z]+\d.*){2}|[A-Za-z]\d+[A-Za-z]+\d")
# Letters that few words have where they stand: a rare consonant beside another, a fifth consonant
# in a row, one of three alike.
_AWKWARD = re.compile(
    r"[jqvxz](?=[^aeiouy])|(?<=[^aeiouy])[jqxz]|(?<=[^aeiouy]{4})[^aeiouy]|(.)(?=\1\1)"
)
_SPACES = re.compile(r"(\s+)")
# Chinese has no spaces, so its punctuation is a mark: a token would part a word that it is put in.
_STOPS = frozenset(",;:()[]。、“”《》】….-+/~")
# Honestly written with dots or spaces.
_INITIALS = frozenset(("usa", "ussr", "asap", "rsvp", "aka", "abc", "xyz", "faq", "diy", "nyc"))


def tokens(chunk: str) -> tuple[Token, ...]:
    if _ONE_PIECE.fullmatch(chunk):
        return tuple(pinyin_tokens(chunk, among_han=False) or _spelled(chunk))
    marks: list[str] = []
    if not (chunk.isascii() and chunk.isprintable()):
        chunk, marks = plain_characters(chunk)
    found = _spaced_out(chunk) if _SPACES.search(chunk) else _scan(chunk)
    return tuple(_marked(found, marks) if marks else found)


def _marked(found: list[Token], marks: list[str]) -> list[Token]:
    """Put the marks on the first word, or failing that on the first token."""
    if found:
        first = next((i for i, each in enumerate(found) if each.word.isalpha()), 0)
        found[first] = found[first].marked(*marks)
    return found


def _scan(text: str) -> list[Token]:
    found: list[Token] = []
    done = 0
    if MAY_HOLD_LINK.search(text):
        for link in LINK.finditer(text):
            found += _prose(text[done : link.start()])
            found += link_tokens(link)
            done = link.end()
    return found + _prose(text[done:])


def _prose(text: str, *, dotted: bool = True) -> list[Token]:
    found: list[Token] = []
    if not text:
        return found
    chinese = text.isascii() or not _kana().search(text)
    among_han = chinese and not text.isascii() and bool(_han().search(text))
    for piece in (_pieces if dotted else _undotted_pieces)().finditer(text):
        kind, written = piece.lastgroup, piece[0]
        if kind == "spelled":
            found += pinyin_tokens(written, among_han=among_han) or _spelled(written)
        elif kind == "han":
            found += han_tokens(written, chinese=chinese)
        elif kind == "dotted":
            found += _dotted(piece.captures("few")) or _undotted(written)
        elif kind == "syllables":
            found.append(token(written[:LONGEST_WORD]))
        else:
            found.append(_sign(written))
        if among_han and found and (stop := text[piece.end() : piece.end() + 1]) in _STOPS:
            found[-1] = found[-1].marked(f"before:{stop}")
    return found


def _undotted(text: str) -> list[Token]:
    return _prose(text, dotted=False)


def _sign(run: str) -> Token:
    """Repeats count once, but "!!" and "$$" say more than "!" and "$"."""
    return token(run[:2] if run[0] in "!?$" or run[0] != run[-1] else run[0])


def _spelled(written: str) -> list[Token]:
    """Letters, digits and the signs that may stand for letters."""
    joined = written.replace("'", "")
    if joined.isalpha():
        is_long = len(joined) > _LONGEST_SINGLE_WORD
        return (is_long and _run_together(joined)) or [word_token(joined)]
    if written.isdigit() or _NUMBER.fullmatch(written):
        return number_tokens(written)
    if leet := leet_token(joined):
        return [leet]
    if len(joined) >= 6 and joined.isalnum() and _CODE.search(joined[: 2 * LONGEST_WORD]):
        return [token("<code>")]
    found = []
    for part in _parts().finditer(written):
        if part.lastgroup == "number":
            found += number_tokens(part[0])
        elif part.lastgroup == "word":
            found.append(word_token(part[0].replace("'", "")))
        else:
            found.append(_sign(part[0]))
    return found


def _run_together(letters: str) -> list[Token]:
    """The words of "claimyourprizetoday", and nothing for one word or for random letters."""
    if letters.isascii() and 4 * len(_AWKWARD.findall(letters.lower())) > len(letters):
        return []
    found = list(map(word_token, with_word_breaks(letters).split()))
    known = [word for word, *_ in found if len(word) > 2 and english_frequency(word) >= FAMILIAR]
    return found if len("".join(known)) >= 0.8 * len(letters) else []


def _dotted(fragments: list[str]) -> list[Token]:
    """The words in "f.r.e.e" or "vi-ag-ra", and nothing for "1.2.3" or "day-to-day"."""
    letters = "".join(fragments)
    if len(letters) == len(fragments):
        return _rejoined(letters, set(), _undotted)
    found = [word_token(letters)] if letters.isalpha() else []
    if not found or english_frequency(found[0].word) < FAMILIAR:
        return []
    if all(len(each) > 1 and english_frequency(each.lower()) >= 4.5 for each in fragments):
        return []
    return _marked(found, [SPACED])


def _spaced_out(text: str) -> list[Token]:
    pieces = _SPACES.split(text.strip())
    letters, gaps = "".join(pieces[::2]), pieces[1::2]
    if _han().search(letters):
        is_spaced = len(_han().findall(letters)) >= 3 and not _kana().search(letters)
        return _marked(_scan(letters), [SPACED]) if is_spaced else _scan(text)
    usual = min(gaps, key=len, default="")
    ends = accumulate(map(len, pieces[::2]))
    wide_gaps = {end for end, gap in zip(ends, gaps, strict=False) if len(gap) > len(usual)}
    if len(wide_gaps) * 5 > len(gaps) * 2:  # Gaps that vary this much say nothing about words.
        wide_gaps = set()
    return _rejoined(letters, wide_gaps, _scan) or _scan(text)


def _rejoined(letters: str, wide_gaps: set[int], read: Callable[[str], list[Token]]) -> list[Token]:
    """The words that lone letters spell, or nothing if they are more likely just letters."""
    count = sum(map(len, _letters().findall(letters)))
    if count < 2:
        return []
    found = read(with_word_breaks(letters, wide_gaps))
    words = [each.word for each in found if len(each.word) > 2]
    if not words or (count < 6 and not any(english_frequency(word) >= 3.8 for word in words)):
        return []
    if len(words) == 1 and words[0] in _INITIALS:
        return found
    return [
        each.marked(SPACED) if each.word.isascii() and each.word.isalpha() else each
        for each in found
    ]
