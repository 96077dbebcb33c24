"""Header blocks (RFC 5322), split on bytes, and the rule for which headers say nothing."""

import binascii
import re
from itertools import groupby

from gateway.message.charsets import decode
from gateway.message.transfer import decode_base64

Field = tuple[bytes, bytes]

_BLANK_LINE = re.compile(rb"\n\r?\n")
_FIELD = re.compile(rb"^(([!-9;-~]++)[ \t]*+:.*+(?:\n[ \t].*+)*+\n?)", re.M)
_STARTS_AS_HEADER = re.compile(rb"[!-9;-~]++[ \t]*+:|>?From ")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"

# Filters, delivery and mailboxes add these.
_LOCAL_NAMES = frozenset(
    b"""status x-status x-keywords x-uid x-uidl x-imap x-imapbase x-label x-flags x-folder lines
    content-length x-gmail-labels x-gm-thrid delivered-to x-delivered-to x-original-to envelope-to
    x-envelope-to x-envelope-from return-path delivery-date x-account-key x-sieve x-tuid
    authentication-results received-spf x-received x-apparently-to x-resolved-to x-junk
    x-microsoft-antispam x-microsoft-antispam-message-info x-microsoft-antispam-mailbox-delivery
    x-forefront-antispam-report""".split()
)
_LOCAL_PREFIXES = tuple(
    b"""x-spam x-hauberk- x-rspamd- x-mozilla- x-evolution x-kmail- x-bogosity x-dspam- x-virus-
    x-amavis- x-mailscanner x-crm114- x-pyzor x-razor x-ms-exchange-organization- x-barracuda-
    x-proofpoint-""".split()
)
# Each of those prefixes starts with it.
_X = ord("x")
_OWN_RECEIVED = re.compile(rb"\(Hauberk\b")

_ENCODED_WORD = re.compile(r"=\?([^?\s]{1,60})\?([bq])\?([^?]*+)\?=", re.I)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f]")


def header_block(raw: bytes) -> bytes:
    """With its last line end."""
    if raw.startswith((b"\n", b"\r\n")):
        return b""
    blank = _BLANK_LINE.search(raw)
    return raw[: blank.start() + 1] if blank else raw


def split_message(raw: bytes) -> tuple[bytes, bytes]:
    """The header block, and the body without the empty line before it."""
    head = header_block(raw)
    return head, raw[raw.find(b"\n", len(head)) + 1 or len(raw) :]


def split_leniently(raw: bytes) -> tuple[bytes, bytes]:
    """Like split_message, but text that stands where headers should be counts as body."""
    head, body = split_message(raw.removeprefix(_BYTE_ORDER_MARK))
    if body and _STARTS_AS_HEADER.match(head):
        return head, body
    if body and re.search(rb"(?im)^(?:content-type|subject|from):", head):
        return head, body
    end = head.find(b"\n") + 1 if head.startswith(b"From ") else 0
    while field := _FIELD.match(head, end):
        end = field.end()
    return head[:end], b"\n".join(filter(None, (head[end:], body)))


def header_fields(head: bytes) -> list[Field]:
    """Each field as its lower-case name and its own bytes, folds and line end included.

    Lines that are not fields, such as an mbox "From " line, are left out.
    """
    return [(name.lower(), field) for field, name in _FIELD.findall(head)]


def sent_fields(fields: list[Field]) -> list[Field]:
    """The fields as they reached this site: no local ones, and no Received from ours upwards."""
    for index, (name, field) in enumerate(fields):
        if name == b"received" and _OWN_RECEIVED.search(field):
            above = [each for each in fields[:index] if each[0] != b"received"]
            fields = above + fields[index + 1 :]
            break
    return [
        (name, field)
        for name, field in fields
        if name not in _LOCAL_NAMES and not (name[0] == _X and name.startswith(_LOCAL_PREFIXES))
    ]


def field_text(field: bytes, charset: str = "") -> str:
    """A field's unfolded value. Raw 8-bit text is UTF-8 (RFC 6532), or else in `charset`."""
    value = field.partition(b":")[2]
    try:
        text = value.decode()
    except UnicodeDecodeError:
        text = decode(value, "" if charset.startswith(("utf-16", "utf-32")) else charset)
    if "\x1b$" in text:
        text = decode(value, "iso-2022-jp")
    return " ".join(text.split())


def decode_words(text: str) -> str:
    """Decode RFC 2047 words, giving one line without control characters."""
    if "=?" in text:
        text = " ".join(_join_words(_ENCODED_WORD.split(text)).split())
    return text if text.isprintable() else _CONTROLS.sub("", text)


def _join_words(split: list[str]) -> str:
    pieces: list[tuple[str, bytes]] = [("", split[0].encode())]
    for index in range(1, len(split), 4):
        charset, encoding, word, after = split[index : index + 4]
        data = word.encode()
        data = decode_base64(data) if encoding in "bB" else binascii.a2b_qp(data, header=True)
        pieces.append((charset.partition("*")[0].lower() or "utf-8", data))
        if after.strip():
            pieces.append(("", after.encode()))
    # Senders cut words in the middle of a character, so neighbours are decoded as one.
    return "".join(
        decode(b"".join(data for _, data in run), charset or "utf-8")
        for charset, run in groupby(pieces, key=lambda piece: piece[0])
    )
