"""Numbers as tokens: the literal where it is short or round, and otherwise its shape."""

import re

from gateway.scoring.canonical.token import Token, token

NUMBER = r"[0-9]++(?:[.,:/-][0-9]++){0,7}"
_SHAPES = re.compile(
    r"""
    (?P<year>19[89]\d|20(?:0[1-9]|[1-4]\d))
    | (?P<time>\d\d?:\d\d(?::\d\d)?(?:-\d\d?:\d\d)?)
    | (?P<date>\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-](?:\d\d){1,2}|\d\d?/\d\d?)
    | (?P<price>[\d,]+\.\d\d|[\d.]+,\d\d)
    | (?P<decimal>\d+\.\d+)
    | (?P<range>\d{1,3}-\d{1,3})
    | (?P<version>\d{1,3}(?:\.\d{1,3}){2,})
    """,
    re.VERBOSE,
)
_GROUPED = re.compile(r"\d{1,3}(?:,\d{3})+|\d{1,3}(?:\.000)+")
_NO_SEPARATORS = str.maketrans("", "", ".,:/-")
_LONGEST = 14


def number_tokens(written: str) -> list[Token]:
    if len(written) > 2 * _LONGEST:
        return [token(f"<number:{_LONGEST}>")]
    if not _GROUPED.fullmatch(written) and (shape := _SHAPES.fullmatch(written)):
        return [token(f"<{shape.lastgroup}>")]
    digits = written.translate(_NO_SEPARATORS)
    if len(digits) <= 3 or (len(digits) <= 7 and len(digits.rstrip("0")) <= 2):
        return [token(digits)]
    found = [token(f"<number:{min(len(digits), _LONGEST)}>")]
    # The first digits of a phone number tell premium and free lines from private ones.
    if 10 <= len(digits) <= 12 and digits.startswith(("0", "400", "800", "1800", "1900")):
        found.append(token(f"<phone:{digits[:2]}>"))
    return found
