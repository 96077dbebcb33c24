"""Text as chunks: the pieces between white space, with spaced-out letters kept together.

Whether two pieces share a chunk depends only on an unbroken run of lone characters around them.
So text added at either end can change no chunk but those that `without_open_edges` drops.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

import regex

from gateway.scoring.canonical.characters import END_OVERRIDE, OVERRIDE, left_to_right, overridden
from gateway.scoring.canonical.patterns import INVISIBLE, SYMBOL, lazy

# These show as a space, but Unicode does not class them as one.
_BLANKS = "\u2800\u3164\uffa0"
_SPACE, _NOT_SPACE = r"[\s\x1c-\x1f]", r"[^\s\x1c-\x1f]"  # as `str.split` sees it
_NO_WIDTH = rf"[\p{{M}}{INVISIBLE}]"
_LONE = (
    rf"{_NO_WIDTH}*+(?:{SYMBOL}{{0,2}}{_NOT_SPACE}{_NO_WIDTH}*+{SYMBOL}{{0,3}}+{_NO_WIDTH}*+)?"
    rf"(?<={_NOT_SPACE})(?!{_NOT_SPACE})"
)
_lone = lazy(_LONE)
_lone_run = lazy(rf"{_SPACE}(?![A-Za-z]{{2}})\K{_LONE}(?:{_SPACE}++{_LONE}){{2,1000}}")
_no_width, _space = lazy(rf"{_NO_WIDTH}+"), lazy(_SPACE)

# Encoding turns each character beyond ASCII into a question mark.
_KINDS = "".join(
    " " if c.isspace() else "a" if c.isalnum() or c == "?" else "." for c in map(chr, range(256))
).encode()
_ASCII = bytes(range(128))
_CONTROLS = bytes(code for code in (*range(32), 127) if not chr(code).isspace())
_LETTERS_APART = re.compile(rb" a +(?:\. +)?a ")
_TOO_LONG_TO_BE_LONE = b"a" * 7


def chunks(text: str) -> list[str]:
    """Like `text.split()`, but "f r e e" stays one chunk, and overrides are read as displayed."""
    text = _as_displayed(text)
    kinds = _kinds(text)
    if not _LETTERS_APART.search(kinds):
        return text.split()
    found, done, text = [], 0, f" {text} "
    # Where characters were left out, places in `kinds` are not those in the text.
    for start, end in _near_letters_apart(kinds) if len(kinds) == len(text) else [(0, len(text))]:
        for run in _lone_run().finditer(text, start, end):
            if _LETTERS_APART.search(_kinds(run[0])):
                found += text[done : run.start()].split()
                found.append(run[0])
                done = run.end()
    return found + text[done:].split()


def without_open_edges(text: str) -> str:
    """The text less whatever at either end could fuse with words put before or after it."""
    last = text.rfind(OVERRIDE)
    if last >= 0 and overridden().fullmatch(text, last):
        # An override that is still open would reach into what follows. Its whole chunk goes.
        text = "".join(_as_displayed(text[:last] + END_OVERRIDE).rsplit(None, 1)[:-1])
    else:
        text = _as_displayed(text)
    pieces = text.split()
    leading = len(list(takewhile(_lone().match, pieces)))
    if leading == len(pieces):
        return ""
    trailing = len(list(takewhile(_lone().match, reversed(pieces))))
    return text.split(None, leading)[-1].rsplit(None, trailing)[0].strip()


def _kinds(text: str) -> bytes:
    """Each character with a width as "a", "." or a space, and a space at either end.

    `_LETTERS_APART` is found in those of a text whenever it is in those of some pieces in a row.
    """
    if not text.isascii():
        unusual = text.encode(errors="replace").translate(None, _ASCII).decode()
        if _no_width().search(unusual):
            text = _no_width().sub("", text)
        for space in set(_space().findall(unusual)):
            text = text.replace(space, " ")
    return f" {text} ".encode("ascii", "replace").translate(_KINDS, _CONTROLS)


def _near_letters_apart(kinds: bytes) -> Iterator[tuple[int, int]]:
    """The stretches that are worth a search. No run of lone characters crosses their ends."""
    end = 0
    while apart := _LETTERS_APART.search(kinds, end):
        start = max(end, kinds.rfind(_TOO_LONG_TO_BE_LONE, end, apart.start()))
        after = kinds.find(_TOO_LONG_TO_BE_LONE, apart.end())
        end = len(kinds) if after < 0 else after + len(_TOO_LONG_TO_BE_LONE)
        yield start, end


def _as_displayed(text: str) -> str:
    if text.isascii():
        return text
    for blank in _BLANKS:
        text = text.replace(blank, " ")
    return overridden().sub(_both_readings, text) if OVERRIDE in text else text


def _both_readings(override: regex.Match[str]) -> str:
    """Read a reversed phrase as displayed and then as stored. A single word is left to `tokens`.

    Were the stored order dropped, an override put before a message could take its words away.
    """
    span = override[1]
    if not any(map(str.isspace, span)):
        return override[0]
    if not left_to_right().search(span):
        return END_OVERRIDE + span
    return f"{OVERRIDE}{END_OVERRIDE}{span[::-1]} {span}"
