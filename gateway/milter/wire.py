"""Milter packets, version 6: a length, a command byte, then data. Strings end in NUL. Pure."""

import struct
from collections.abc import Sequence

from gateway.plug import BadRequest
from gateway.policy import HeaderChanges
from gateway.policy.headers import tag_subject
from gateway.reply import Reply

Header = tuple[bytes, bytes]

_VERSION = 6
_LONGEST_PACKET = 2 << 20
_START = struct.Struct("!Ic")
_ADD_HEADERS, _DELETE_RECIPIENTS, _CHANGE_HEADERS = 0x01, 0x08, 0x10
_ACTIONS = _ADD_HEADERS | _DELETE_RECIPIENTS | _CHANGE_HEADERS
# The end of the headers, unknown SMTP commands and DATA tell us nothing.
_UNWANTED_STEPS = 0x40 | 0x100 | 0x200
# Header values keep their leading space, so that a signed message can be put together exactly.
_LEADING_SPACE = 0x100000
# For each step, the flag by which the mail server agrees not to wait for a reply.
_NO_REPLY = {
    b"L": 0x80,
    b"C": 0x1000,
    b"H": 0x2000,
    b"M": 0x4000,
    b"R": 0x8000,
    b"T": 0x10000,
    b"U": 0x20000,
    b"N": 0x40000,
    b"B": 0x80000,
}


def packet(command: bytes, data: bytes = b"") -> bytes:
    return (len(data) + 1).to_bytes(4) + command + data


CONTINUE, DISCARD = packet(b"c"), packet(b"d")


def split_packets(data: bytes) -> tuple[list[tuple[bytes, bytes]], bytes]:
    """Each whole packet as its command and its data, and what is left."""
    packets, start, size = [], 0, len(data)
    while start + _START.size <= size:
        length, command = _START.unpack_from(data, start)
        if not 0 < length <= _LONGEST_PACKET:
            raise BadRequest("not the milter protocol")
        if (end := start + 4 + length) > size:
            break
        packets.append((command, data[start + _START.size : end]))
        start = end
    return packets, data[start:]


class Terms:
    """What was agreed at the start of a connection."""

    def __init__(self, offer: bytes) -> None:
        if len(offer) < 12:
            raise BadRequest("not the milter protocol")
        version, actions, offered = struct.unpack_from("!III", offer)
        if version < 2 or actions & _ACTIONS != _ACTIONS:
            raise BadRequest("the mail server does not let a milter change headers and recipients")
        flags = offered & (_UNWANTED_STEPS | _LEADING_SPACE | sum(_NO_REPLY.values()))
        self.reply = packet(b"O", struct.pack("!III", min(version, _VERSION), _ACTIONS, flags))
        self.answered_steps = {step for step, flag in _NO_REPLY.items() if not flags & flag}
        self.keeps_space = bool(flags & _LEADING_SPACE)

    def header_edits(self, changes: HeaderChanges, headers: Sequence[Header]) -> bytes:
        space = b" " if self.keeps_space else b""
        edits, names = [], [name.rstrip().lower() for name, _ in headers]
        for name in map(str.encode, changes.remove):
            # The last goes first, as mail servers differ on whether a deleted field still counts.
            count = names.count(name.lower())
            edits += [_edit(b"m", number, name, b"") for number in range(count, 0, -1)]
        added = [(name.encode(), value.encode()) for name, value in changes.add]
        if tag := changes.subject_tag:
            subjects = [
                each[1] for name, each in zip(names, headers, strict=True) if name == b"subject"
            ]
            for number, subject in enumerate(subjects, 1):
                tagged = tag_subject(subject.lstrip(b" \t"), tag)
                edits.append(_edit(b"m", number, b"Subject", space + tagged))
            if not subjects:
                added.append((b"Subject", tag_subject(b"", tag).strip()))
        edits += [_edit(b"i", 0, name, space + value) for name, value in reversed(added)]
        return b"".join(edits)


def delete_recipient(as_given: bytes) -> bytes:
    return packet(b"-", as_given + b"\0")


def refuse(reply: Reply) -> bytes:
    # The text is a format string to the mail server.
    return packet(b"y", str(reply).replace("%", "%%").encode("ascii", "replace") + b"\0")


def _edit(command: bytes, index: int, name: bytes, value: bytes) -> bytes:
    return packet(command, index.to_bytes(4) + name + b"\0" + value + b"\0")
