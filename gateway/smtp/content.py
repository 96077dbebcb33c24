"""Message bytes off the wire and onto it.

Only CRLF.CRLF ends a message that we read, and no reading of what we send finds an earlier end,
even by a server that takes a bare CR or LF for a line end or skips NULs. That rules out SMTP
smuggling. Within that bound the bytes stay as they are: long lines, 8-bit text, NULs and a bare CR
in the body all pass, so signatures still verify.
"""

import re

END = b"\r\n.\r\n"

_CRS_BEFORE_LF = re.compile(rb"\r\r++\n|(\r)\r*+(?!\n)")
_LENIENT_BLANK_LINE = re.compile(rb"\n\r*+\n")
# A line of one dot, to a lenient reader. Ours does not see it begin, so would not stuff it.
_DISGUISED_END = re.compile(rb"(?:(\r)\0*+|(?<![^\n])\0++)\.(?=[\0 \t]*+[\r\n])")
_STUFFING = re.compile(rb"\n\.(?:(?<=\r\n\.)(?!\r?\n)|(?=\.))")


def from_wire(data: bytes | bytearray) -> bytes:
    """The message in `data`, which runs from the CRLF before it to the end of its last line."""
    # A client that ends lines with a bare LF may not stuff them, so there only ".." loses a dot.
    return with_safe_lines(_STUFFING.sub(b"\n", data)[2:])


def with_safe_lines(content: bytes) -> bytes:
    """Every line ends in CRLF, and nothing could be taken for a line of one dot but such a line."""
    line_ends = content.count(b"\r\n")
    has_bare_cr = content.count(b"\r") != line_ends
    if content.count(b"\n") != line_ends:
        content = content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    if has_bare_cr or b"\0" in content:
        content = _without_cr_in_headers(content)
        content = _DISGUISED_END.sub(lambda m: b"\r\n." if m[1] else b".", content)
    return content


def _without_cr_in_headers(content: bytes) -> bytes:
    """Some mail clients would start a field there, which could forge one of ours."""
    blank = _LENIENT_BLANK_LINE.search(b"\n" + content)
    end = blank.end() - 1 if blank else len(content)
    head = _CRS_BEFORE_LF.sub(lambda m: b" " if m[1] else b"\r\n", content[:end])
    return head + content[end:]


def with_sound_start(content: bytes) -> bytes:
    """Make the first line safe to put fields above, in the way that Postfix does."""
    if content.startswith((b" ", b"\t")):  # it would continue our last field
        return b"\r\n" + content
    if content.startswith((b"From ", b">From ")) and not re.match(rb"From *:", content):
        return b"X-Mailbox-Line: " + content  # it would end the headers
    return content


def to_wire(content: bytes) -> bytes:
    """Stuffed and ended. Safe for any bytes, as the hold also has messages from other doors."""
    content = with_safe_lines(content if content.endswith(b"\n") else content + b"\r\n")
    first = b"." if content.startswith(b".") else b""
    return b"".join((first, content.replace(b"\n.", b"\n.."), b".\r\n"))
