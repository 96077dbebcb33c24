"""Text that is not HTML: plain parts and calendar invitations."""

import re
from collections.abc import Mapping

# Only what has the shape of armour goes, so that words cannot hide between the marker lines.
_LABEL = (
    r"(?:PGP (?:(?:SIGNED )?MESSAGE|SIGNATURE|P(?:UBLIC|RIVATE) KEY BLOCK)|PKCS ?7|CMS"
    r"|CERTIFICATE(?: REQUEST)?|(?:[A-Z]{2,3} |OPENSSH |ENCRYPTED )?P(?:UBLIC|RIVATE) KEY)"
)
# Compiled when first met, to keep start-up short.
_ARMOUR = (
    rf"-----BEGIN {_LABEL}-----[> \t]*+\n?"
    r"(?:[> \t]*+(?:Version: GnuPG v[\d.]++(?: \([\w/]++\))?"
    r"|Hash: (?:SHA|MD|RIPEMD)\d++)(?=\s)[ \t]*+\n?)?"
    r"((?:[> \t]*+(?:Version|Comment|Charset): .{0,200}+\n){0,4})"
    # In HTML its lines may have run together, and in a quote its end may be cut off.
    r"(?:(?:[>\s]*+(?!=)[A-Za-z0-9+/=]{60,80}+(?!\S))++"
    rf"(?:(?:[>\s]++[A-Za-z0-9+/=]{{1,60}}+){{0,2}}[>\s]++-----END {_LABEL}-----)?)?"
)
_CALENDAR_TEXT = re.compile(
    r"^(SUMMARY|DESCRIPTION|LOCATION|COMMENT|URL|ATTACH|X-ALT-DESC)"
    r"""((?:;(?:[^:"\n]++|"[^"\n]*+")*+)?):(.*+)""",
    re.I | re.M,
)
_CALENDAR_FOLD = re.compile(rb"\r?\n[ \t]")
# Some calendars render these in a description.
_CALENDAR_MARKUP = re.compile(r"</(?:a|b|i|u|p|span|div)>|<br>", re.I)
_CALENDAR_ESCAPE = re.compile(r"\\(.)")


def plain_text(text: str, parameters: Mapping[str, str]) -> str:
    text = text.replace("\r\n", "\n")
    # RFC 3676: with DelSp, a line may be broken in the middle of a word.
    if parameters.get("delsp", "").lower() == "yes" and "format" in parameters:
        text = text.replace(" \n", "")
    return without_armour(text).strip()


def without_armour(text: str) -> str:
    return re.sub(_ARMOUR, r"\1", text) if "-----BEGIN " in text else text


def unfolded(calendar: bytes) -> bytes:
    """A fold may fall inside a character, so this comes before decoding."""
    return _CALENDAR_FOLD.sub(b"", calendar)


def calendar_text(source: str) -> tuple[str, str]:
    """What an invitation (RFC 5545) shows, as plain text and as HTML."""
    plain: list[str] = []
    html: list[str] = []
    for name, parameters, value in _CALENDAR_TEXT.findall(source.replace("\r\n", "\n")):
        if name.upper() != "ATTACH" or "BASE64" not in parameters.upper():
            text = _CALENDAR_ESCAPE.sub(lambda found: "\n" if found[1] in "nN" else found[1], value)
            if name.upper() != "X-ALT-DESC":
                plain.append(text)
            if name.upper() == "X-ALT-DESC" or _CALENDAR_MARKUP.search(text):
                html.append(text)
    return "\n".join(plain), "\n".join(html)
