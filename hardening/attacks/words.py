"""Which runs of text are words that an attack may change, and which must stay as they are."""

import re
from collections.abc import Iterator
from functools import cache

from training.vectors import words_by_language

HAN = "\u3400-\u9fff"

_ENDINGS = "com|net|org|info|biz|edu|gov|top|xyz|site|online|shop|club|link|app|vip|[a-z]{2}"
_UNITS = "(?:pounds?|dollars?|euros?|usd|gbp|eur|[mb]illion)\\b|[元万亿千百折块]+"
_HAN_AMOUNT = "[零一二两三四五六七八九十百千万][零一二三四五六七八九十百千万亿元块折]+"
# What the spammer is paid for: links, addresses, phone numbers, codes and amounts.
_PAYLOAD = rf"""
    (?:https?|www)(?![a-z])[!-~]*
  | [a-z0-9._+-]{{1,64}}@[a-z0-9.-]+
  | (?:[a-z0-9-]{{1,63}}\.){{1,8}}(?:[a-z]{{2,12}}/[!-~]*|(?:{_ENDINGS})(?![a-z0-9]))
  | [a-z]*[0-9][a-z0-9]*(?:[ ]?(?:{_UNITS}))?
  | {_HAN_AMOUNT}
"""
# What tells a client that text is a reply, a quote or a signature block.
_FRAMING = r"""
    (?:re|fwd?|aw|from|sent|date|subject|wrote|writes|回复|答复|转发|发件人|发送时间)[ ]?[:：]
  | return-path: | dkim-signature: | received:[ ]*\(?(?:from|by|qmail)[ ] | 原始邮件
  | (?:original|forwarded)[ ]message | (?:begin|end)[ ]pgp[ ][a-z ]++ | [a-z0-9+/]{60,}+
"""
_LETTER = rf"[^\W\d_{HAN}]"
_TOKEN = re.compile(
    rf"(?=\w)(?:({_FRAMING}|{_PAYLOAD})|{_LETTER}+(?:['’]{_LETTER}+)?|(?:(?!{_HAN_AMOUNT})[{HAN}])+)",
    re.IGNORECASE | re.VERBOSE,
)


def word_spans(text: str) -> Iterator[tuple[int, int]]:
    for found in _TOKEN.finditer(text):
        if found.lastindex:
            continue
        start, end = found.span()
        if not is_han(text[start]):
            yield start, end
            continue
        # Chinese has no spaces: take the longest known word, or else one character.
        known = _chinese_words()
        while start < end:
            stops = range(min(start + 4, end), start + 1, -1)
            stop = next((each for each in stops if text[start:each] in known), start + 1)
            yield start, stop
            start = stop


def words(text: str) -> list[str]:
    return [text[start:end] for start, end in word_spans(text)]


def payload(text: str) -> set[str]:
    """The links, addresses, numbers and amounts in a text."""
    return set(_TOKEN.findall(text)) - {""}


def is_han(word: str) -> bool:
    return "\u3400" <= word[:1] <= "\u9fff"


def cased_like(original: str, replacement: str) -> str:
    if original.isupper() and len(original) > 1:
        return replacement.upper()
    if original[:1].isupper():
        return replacement[:1].upper() + replacement[1:]
    return replacement


@cache
def _chinese_words() -> frozenset[str]:
    return frozenset(words_by_language()["zh"])
