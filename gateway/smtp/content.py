"""Message bytes off the wire and onto it, in blocks of whole lines, so that no step takes long.

Only CRLF.CRLF ends a message that we read, and no reading of what we send finds an earlier end,
even by a server that takes a bare CR or LF for a line end or skips NULs. That rules out SMTP
smuggling. Within that bound the bytes stay as they are: long lines, 8-bit text, NULs and a bare CR
in the body all pass, so signatures still verify.
"""

import io
import re
from collections.abc import Iterator

import numpy as np

BLOCK = 256 * 1024

_END = b"\r\n.\r\n"
_LENIENT_BLANK_LINE = re.compile(rb"\n\r?\r?\n")
# A line of one dot, to a lenient reader. We do not see it begin, so we would not stuff it.
_DISGUISED_ENDS = [re.compile(start + rb"\.[\0 \t]*+[\r\n]") for start in (rb"\r\0*+", rb"\n\0++")]

# The edits below are all bytes.replace. With millions of matches, re.sub takes gigabytes.


class Incoming:
    """What a client sends after DATA."""

    def __init__(self) -> None:
        self._message = io.BytesIO()  # which hands over its bytes without a copy
        self._lines = _SafeLines()
        # The last two bytes that were taken stay in front, since they may begin the end mark.
        self._rest = bytearray(b"\r\n")
        self.is_kept = True

    @property
    def size(self) -> int:
        """The bytes in memory. Doubled dots count only in the last block."""
        return self._message.tell() + len(self._rest)

    def add(self, piece: bytes) -> bytes | None:
        """Returns what follows the end mark, once that has come."""
        rest = self._rest
        searched = max(len(rest) - len(_END), 0)
        rest += piece
        # One byte is found much faster than five, and base64 has no dots.
        dot = rest.find(b".", searched)
        if dot >= 0 and (end := rest.find(_END, max(dot - 2, 0))) >= 0:
            after = bytes(rest[end + len(_END) :])
            self._take(end + 2)
            return after
        if not self.is_kept:
            del rest[: -len(_END)]
        elif len(rest) > BLOCK:
            self._take(rest.rfind(b"\n", searched) + 1)
        return None

    def drop(self) -> None:
        """Keep nothing, and only look for the end."""
        self._message, self.is_kept = io.BytesIO(), False

    def content(self) -> bytes:
        return self._message.getvalue()

    def _take(self, end: int) -> None:
        if end <= 2 or not self.is_kept:
            return
        block = bytes(memoryview(self._rest)[1:end])  # from the LF before its first line
        del self._rest[: end - 2]
        if b"." in block and b"\n." in block:
            # A client that ends lines with a bare LF may not stuff them, so only ".." loses a dot.
            is_lax = block.count(b"\n") - 1 > block.count(b"\r\n")
            block = block.replace(b"\n..", b"\n.") if is_lax else block.replace(b"\n.", b"\n")
        self._message.write(self._lines.made_safe(block[1:]))


def to_wire(content: bytes) -> Iterator[bytes]:
    """Stuffed and ended. Safe for any bytes, as the hold also has messages from other doors."""
    lines, start, is_last = _SafeLines(), 0, False
    while not is_last:
        end = content.find(b"\n", start + BLOCK) + 1 or len(content)
        block, start, is_last = content[start:end], end, end == len(content)
        block = lines.made_safe(block if block.endswith(b"\n") else block + b"\r\n")
        if b"." in block:
            block = (b"\n" + block).replace(b"\n.", b"\n..")[1:]
        yield block + b".\r\n" if is_last else block


def with_sound_start(content: bytes) -> bytes:
    """Make the first line safe to put fields above, in the way that Postfix does."""
    if content.startswith((b" ", b"\t")):  # it would continue our last field
        return b"\r\n" + content
    if content.startswith((b"From ", b">From ")) and not re.match(rb"From *:", content):
        return b"X-Mailbox-Line: " + content  # it would end the headers
    return content


class _SafeLines:
    """Takes the blocks of one message in turn."""

    def __init__(self) -> None:
        self._is_past_headers = False

    def made_safe(self, block: bytes) -> bytes:
        """Every line ends in CRLF, and only a line of one dot could be taken for one."""
        is_odd = b"\0" in block or _has_bare_line_end(block)
        if is_odd:
            block = _with_crlf(block)
        if not self._is_past_headers:
            blank = _LENIENT_BLANK_LINE.search(b"\n" + block)
            self._is_past_headers = bool(blank)
            if is_odd:
                # Some mail clients would start a field at a bare CR, which could forge one of ours.
                end = blank.end() - 1 if blank else len(block)
                head = block[:end].replace(b"\r\r\n", b"\r\n")
                block = _with_crlf(head, bare_cr=b" ") + block[end:]
        if is_odd and any(each.search(b"\n" + block) for each in _DISGUISED_ENDS):
            # This is no honest message. Make it read the same to everyone.
            block = _with_crlf(block.replace(b"\0", b""), bare_cr=b"\n")
        return block


def _has_bare_line_end(block: bytes) -> bool:
    """NumPy is many times quicker than bytes.count."""
    codes = np.frombuffer(block, np.uint8)
    is_cr, is_lf = codes[:-1] == ord("\r"), codes[1:] == ord("\n")
    return block.startswith(b"\n") or is_cr.tobytes() != is_lf.tobytes()


def _with_crlf(text: bytes, bare_cr: bytes = b"\r") -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", bare_cr).replace(b"\n", b"\r\n")
