"""Reading a request: a command line, header lines, an empty line and the message."""

import asyncio
import io
import re
import zlib
from dataclasses import dataclass

from gateway.plug import BadRequest

_COMMAND = re.compile(rb"([A-Z_]+) (R?SPAMC)/(\d\.\d)\s*")
_MOST_HEADERS = 2000  # Exim sends one for each recipient


@dataclass(frozen=True, slots=True)
class Request:
    verb: str
    version: float
    # Exim's "variant=rspamd" speaks Rspamd's older dialect, which also carries the envelope.
    is_rspamc: bool
    headers: list[tuple[str, str]]  # names in lower case

    def header(self, name: str) -> str:
        return next((value for each, value in self.headers if each == name), "")


async def read_head(reader: asyncio.StreamReader) -> Request | None:
    """None if the client hangs up without a word, as a port check does."""
    if not (line := await _line(reader)):
        return None
    if not (command := _COMMAND.fullmatch(line)):
        raise BadRequest("not the spamd protocol")
    verb, version = command[1].decode(), float(command[3])
    request = Request(verb, version, command[2] == b"RSPAMC", [])
    # Version 1.0 has no headers, and these two commands need none.
    if version <= 1.0 or verb in ("PING", "SKIP"):
        return request
    while (line := await _line(reader)) not in (b"\r\n", b"\n"):
        name, colon, value = line.decode(errors="replace").partition(":")
        if not colon or len(request.headers) >= _MOST_HEADERS:
            raise BadRequest("bad header line")
        request.headers.append((name.strip().lower(), value.strip()))
    return request


async def read_message(reader: asyncio.StreamReader, request: Request, limit: int) -> bytes:
    """The message, or its first `limit` + 1 bytes: enough to know that it is too large."""
    length = request.header("content-length")
    if length and not re.fullmatch("[0-9]{1,15}", length):
        raise BadRequest("bad Content-length")
    wanted, received = min(int(length or limit + 1), limit + 1), io.BytesIO()
    # Unlike readexactly, this never copies the whole message in one step.
    while piece := await reader.read(wanted - received.tell()):
        received.write(piece)
    if length and received.tell() < wanted:
        raise BadRequest("the message is shorter than its Content-length")
    data = received.getvalue()
    if not (compression := request.header("compress")) or len(data) > limit:
        return data
    if compression.lower() != "zlib":
        raise BadRequest("only zlib compression is supported")
    return await asyncio.to_thread(_inflated, data, limit)


async def _line(reader: asyncio.StreamReader) -> bytes:
    try:
        return await reader.readline()
    except ValueError as error:
        raise BadRequest("line too long") from error


def _inflated(data: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj()
    try:
        message = stream.decompress(data, limit + 1)
    except zlib.error as error:
        raise BadRequest("bad zlib data") from error
    if not stream.eof and len(message) <= limit:
        raise BadRequest("the zlib data ends early")
    return message
