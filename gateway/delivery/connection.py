"""One connection to a next hop: commands out, replies in. aiosmtplib has no LMTP or pipelining."""

import asyncio
import re
import ssl
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple, cast

_LINE = re.compile(rb"([2-5]\d\d)(?:([ -])([^\r\n]*))?\r?\n")
_MOST_BUFFERED = 1024 * 1024
_MOST_LINES = 200
# Small enough for a socket's buffers, so that neither side blocks on writing (RFC 2920 3.1).
_PIPELINE_DEPTH = 100


class HopFailure(Exception):
    """The next hop cannot be used just now. The text says why."""


class Answer(NamedTuple):
    code: int
    lines: list[str]

    def __str__(self) -> str:
        return f"{self.code} {' '.join(self.lines)}"


class Connection(asyncio.Protocol):
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.extensions: dict[str, str] = {}
        self.failure: str | None = None
        self.timed_out = False
        self._loop = asyncio.get_running_loop()
        self._buffer = b""
        self._lines: list[str] = []
        self._answers: list[Answer] = []
        self._wanted = 1  # the greeting
        self._waiter: asyncio.Future[None] | None = None
        self._is_congested = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._fail("it closed the connection")

    def pause_writing(self) -> None:
        self._is_congested = True

    def resume_writing(self) -> None:
        self._is_congested = False
        self._wake()

    def data_received(self, data: bytes) -> None:
        buffer, position, had = self._buffer + data, 0, len(self._answers)
        while line := _LINE.match(buffer, position):
            position = line.end()
            if len(self._lines) < _MOST_LINES:
                self._lines.append((line[3] or b"").decode(errors="replace"))
            if line[2] != b"-":
                self._answers.append(Answer(int(line[1]), self._lines))
                self._lines = []
        self._buffer = buffer[position:]
        if b"\n" in self._buffer or len(self._buffer) > _MOST_BUFFERED:
            self._fail("it does not speak SMTP")
        elif len(self._answers) > self._wanted:
            # A reply that nothing asked for must never be taken for the next command's.
            self._fail(f"it said, unasked: {self._answers[self._wanted]}")
            del self._answers[self._wanted :]
        elif had < len(self._answers) == self._wanted:
            # Once only: each waking starts a blocked write's time again.
            self._wake()

    async def answers(self, seconds: float) -> list[Answer]:
        """The replies that are due, or as many as came before the connection failed."""
        while len(self._answers) < self._wanted and not self.failure:
            await self._wait(seconds)
        answers, self._answers, self._wanted = self._answers[: self._wanted], [], 0
        return answers

    async def send(self, blocks: Iterable[bytes], replies: int, seconds: float) -> list[Answer]:
        """The time is for each block, so a slow link takes a large message (RFC 5321 4.5.3.2)."""
        self._wanted = replies
        try:
            for number, block in enumerate(blocks):
                if number:
                    await asyncio.sleep(0)  # for other mail
                while self._is_congested and not self.failure:
                    await self._wait(seconds)
                if self.failure or self.transport.is_closing():
                    self._fail("it closed the connection")
                    # What it did not get in full, it can only have refused.
                    return list(takewhile(lambda each: each.code >= 400, await self.answers(0)))
                self.transport.write(block)
        except BaseException:
            self._fail("we gave up sending")
            raise
        return await self.answers(seconds)

    async def ask(self, commands: Sequence[str]) -> list[Answer]:
        """One reply for each command, or HopFailure."""
        step = _PIPELINE_DEPTH if "PIPELINING" in self.extensions else 1
        answers: list[Answer] = []
        for start in range(0, len(commands), step):
            batch = commands[start : start + step]
            group = "\r\n".join((*batch, "")).encode()
            answers += await self.send((group,), len(batch), self.timeout)
            for answer in answers[start:]:
                if answer.code == 421:
                    self._fail("it is closing the connection")
                    raise HopFailure(f"it said: {answer}")
            if len(answers) < start + len(batch):
                raise HopFailure(self.failure)
        return answers

    async def start_tls(self, context: ssl.SSLContext, name: str) -> None:
        # Whatever came before the handshake could have been put there by anyone.
        if self._buffer or self._lines or self.failure:
            raise HopFailure("it sent more after agreeing to STARTTLS")
        secured = await self._loop.start_tls(
            self.transport, self, context, server_hostname=name, ssl_handshake_timeout=self.timeout
        )
        self.transport = cast(asyncio.Transport, secured)

    def quit(self) -> None:
        if not self.failure and not self.transport.is_closing():
            self.failure = "we closed the connection"
            self.transport.write(b"QUIT\r\n")
            self.transport.close()

    def abort(self) -> None:
        self._fail("we closed the connection")

    async def _wait(self, seconds: float) -> None:
        self._waiter = self._loop.create_future()
        timer = self._loop.call_later(seconds, self._time_out)
        try:
            await self._waiter
        except asyncio.CancelledError:
            self._fail("we gave up waiting")
            raise
        finally:
            timer.cancel()

    def _time_out(self) -> None:
        self.timed_out = True
        self._fail("it did not answer in time")

    def _fail(self, reason: str) -> None:
        if not self.failure:
            self.failure = reason
            self.transport.abort()
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
