"""The alphabets of SMS, which Python's codecs lack or know by other names."""

import codecs

# 3GPP TS 23.038 6.2.1, one septet to a byte. No septet reaches the upper half.
_GSM = (
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞ\x1bÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
) + bytes(range(128, 256)).decode("latin-1")
_GSM_ESCAPED = dict(zip("\nΛ()/<=>¡e", "\f^{}\\[~]|€", strict=True))
# Phones put UTF-16 where the standard says UCS-2. Latin-1 keeps every byte of binary data.
_NAMES = {"ucs-2": "utf-16-be", "ucs2": "utf-16-be", "binary": "latin-1", "8-bit": "latin-1"}
# SMPP 3.4 section 5.2.19.
_SMPP = {
    1: "latin-1",
    2: "binary",
    3: "latin-1",
    4: "binary",
    5: "shift_jis",
    6: "iso-8859-5",
    7: "iso-8859-8",
    8: "ucs-2",
    10: "iso-2022-jp",
    13: "euc-jp",
    14: "euc-kr",
}


def decode_text(data: bytes, charset: str) -> str:
    """Raises ValueError for a charset that does not exist."""
    charset = charset.lower()
    if charset == "gsm":
        first, *escaped = codecs.charmap_decode(data, "strict", _GSM)[0].split("\x1b")
        return first + "".join(_GSM_ESCAPED.get(run[:1], run[:1]) + run[1:] for run in escaped)
    try:
        return data.decode(_NAMES.get(charset, charset), "replace")
    except (LookupError, ValueError) as error:
        raise ValueError(f"{charset[:40]!r} is not a known charset") from error


def smpp_charset(coding: bytes) -> str | None:
    """None stands for the carrier's default. Jasmin sends the byte itself, others its number."""
    number = int(coding) if coding.isdigit() and len(coding) <= 3 else int.from_bytes(coding[:1])
    # Higher values are GSM's own coding groups (3GPP TS 23.038 section 4).
    if number >> 4 == 0xE or (number >> 4 == 1 and number & 0x0C == 0x08):
        return "ucs-2"
    if number >> 4 in (0x1, 0xF) and number & 0x04:
        return "binary"
    return _SMPP.get(number)
