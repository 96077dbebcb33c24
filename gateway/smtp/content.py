"""Message bytes off the wire and onto it.

Only CRLF.CRLF ends a message that we read, and no reading of what we send finds an earlier end,
even by a server that takes a bare CR or LF for a line end or skips NULs. That rules out SMTP
smuggling. Within that bound the bytes stay as they are: long lines, 8-bit text, NULs and a bare CR
in the body all pass, so signatures still verify.
"""

import re

END = b"\r\n.\r\n"
LARGE = 1024 * 1024  # converting more than this belongs on a thread

_LENIENT_BLANK_LINE = re.compile(rb"\n\r?\r?\n")
# A line of one dot, to a lenient reader. We do not see it begin, so we would not stuff it.
_DISGUISED_ENDS = [re.compile(start + rb"\.[\0 \t]*+[\r\n]") for start in (rb"\r\0*+", rb"\n\0++")]

# The edits below are all bytes.replace. With millions of matches, re.sub takes gigabytes.


def from_wire(data: bytes | bytearray) -> bytes:
    """The message in `data`, which runs from the CRLF before it to the end of its last line."""
    if data.count(b"\n") == data.count(b"\r\n"):
        data = data.replace(b"\n.", b"\n")
    else:
        # A client that ends lines with a bare LF may not stuff them, so only ".." loses a dot.
        data = data.replace(b"\n..", b"\n.")
    return _with_safe_lines(bytes(memoryview(data)[2:]))


def _with_safe_lines(content: bytes) -> bytes:
    """Every line ends in CRLF, and nothing could be taken for a line of one dot but such a line."""
    line_ends = content.count(b"\r\n")
    has_bare_cr = content.count(b"\r") != line_ends
    if content.count(b"\n") != line_ends:
        content = _with_crlf(content)
    if has_bare_cr or b"\0" in content:
        content = _without_cr_in_headers(content)
        if any(end.search(b"\n" + content) for end in _DISGUISED_ENDS):
            # This is no honest message. Make it read the same to everyone.
            content = _with_crlf(content.replace(b"\0", b""), bare_cr=b"\n")
    return content


def _with_crlf(text: bytes, bare_cr: bytes = b"\r") -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", bare_cr).replace(b"\n", b"\r\n")


def _without_cr_in_headers(content: bytes) -> bytes:
    """Some mail clients would start a field there, which could forge one of ours."""
    blank = _LENIENT_BLANK_LINE.search(b"\n" + content)
    end = blank.end() - 1 if blank else len(content)
    return _with_crlf(content[:end].replace(b"\r\r\n", b"\r\n"), bare_cr=b" ") + content[end:]


def with_sound_start(content: bytes) -> bytes:
    """Make the first line safe to put fields above, in the way that Postfix does."""
    if content.startswith((b" ", b"\t")):  # it would continue our last field
        return b"\r\n" + content
    if content.startswith((b"From ", b">From ")) and not re.match(rb"From *:", content):
        return b"X-Mailbox-Line: " + content  # it would end the headers
    return content


def to_wire(content: bytes) -> bytes:
    """Stuffed and ended. Safe for any bytes, as the hold also has messages from other doors."""
    content = _with_safe_lines(content if content.endswith(b"\n") else content + b"\r\n")
    first = b"." if content.startswith(b".") else b""
    return b"".join((first, content.replace(b"\n.", b"\n.."), b".\r\n"))
