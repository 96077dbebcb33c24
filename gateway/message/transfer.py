"""Content-Transfer-Encoding (RFC 2045, section 6), as forgiving as mail clients are."""

import binascii
import re
import string
from contextlib import suppress

import pybase64

_ALPHABET = (string.ascii_letters + string.digits + "+/=").encode()
_NOT_BASE64 = bytes(set(range(256)) - set(_ALPHABET))
# Python would keep the first kind, and drop the whole line after the second.
_ODD_SOFT_BREAK = re.compile(rb"=(?:[ \t]++(?=\r?\n)|\r(?!\n))(?:\r?\n)?")
_UUENCODE = ("x-uuencode", "uuencode", "x-uue", "uue")


def decode_base64(data: bytes) -> bytes:
    """Skip stray characters, and read on after padding and up to a cut-off end."""
    letters = data.translate(None, _NOT_BASE64).rstrip(b"=")
    runs = letters.split(b"=") if b"=" in letters else [letters]
    return b"".join([_decode_run(run) for run in runs if run])


def _decode_run(run: bytes) -> bytes:
    odd = len(run) % 4
    return pybase64.b64decode(run[:-1] if odd == 1 else run + b"=" * (-odd % 4), validate=True)


def readings(body: bytes, encoding: str) -> list[bytes]:
    """The decoded body. Where the label looks wrong, first the body as it stands."""
    if encoding == "quoted-printable":
        return [binascii.a2b_qp(_ODD_SOFT_BREAK.sub(b"=\n", body))]
    if encoding == "base64":
        decoded = decode_base64(body)
        return [body, decoded] if _is_mislabelled(body, decoded) else [decoded]
    if encoding in _UUENCODE:
        return [_decode_uu(body) or body]
    return [body]


def _is_mislabelled(body: bytes, decoded: bytes) -> bool:
    """Whether over a tenth is not base64. Mostly too much was decoded for that."""
    tenth = len(body) / 10
    unused = len(body) - len(decoded) * 4 / 3
    return unused > tenth and len(body.translate(None, _ALPHABET + b"\r\n")) > tenth


def _decode_uu(body: bytes) -> bytes:
    decoded = bytearray()
    for line in body.partition(b"begin ")[2].splitlines()[1:]:
        if line.strip() == b"end":
            break
        with suppress(binascii.Error):
            decoded += binascii.a2b_uu(line) if line else b""
    return bytes(decoded)
