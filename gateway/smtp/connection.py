"""aiosmtpd's connection and command loop, with its timer, limits and error replies made safe."""

import asyncio
import contextlib
import logging
import math
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, AnyStr

from aiosmtpd.proxy_protocol import get_proxy
from aiosmtpd.smtp import SMTP, TLSSetupException

from gateway.addresses import parse_ip, within
from gateway.events import log_event
from gateway.reply import Refusal, reply_safe
from gateway.smtp.content import BLOCK, Incoming

if TYPE_CHECKING:
    from gateway.smtp.server import Relay

_LONGEST_COMMAND = 16 * 1024  # DSN parameters take RCPT well past the usual 512
_PROXY_SECONDS = 10
_MESSAGE_TIMEOUTS = 12  # a message may take this many idle timeouts to arrive, however it trickles
_IDLE_COMMANDS = 200  # beyond RCPT, between two messages
_GROUP_SECONDS = 1  # how long replies may wait for those to the rest of their group
_NO_STATUS = re.compile(r"^([45])\d\d (?![45]\.\d)")

log = logging.getLogger(__name__)


class GuardedSMTP(SMTP):
    # The reader's high-water mark. No line of a message is too long.
    line_length_limit = 64 * 1024
    command_size_limit = _LONGEST_COMMAND

    def __init__(self, relay: "Relay") -> None:
        self.relay = relay
        self.settings = relay.settings
        self.command_size_limits = defaultdict(lambda: _LONGEST_COMMAND)
        # The connecting machine, or the one behind it if that is one of our proxies.
        self.peer_address, self.peer_port = "", 0
        self._errors = self._commands = 0
        self._deadline = self._message_deadline = math.inf
        self.has_closed_its_side = False
        self.buffered = 0  # bytes of the message in progress
        self._unsent, self._unsent_since = "", 0.0
        super().__init__(
            _NoHooks(),
            hostname=self.settings.hostname,  # or each connection would wait on the DNS
            ident=f"ESMTP Hauberk {relay.instance}",
            enable_SMTPUTF8=True,
            loop=asyncio.get_running_loop(),
        )
        self._smtp_methods: Any = _Commands(self)

    def __dir__(self) -> list[str]:
        # aiosmtpd would inspect each new connection's every attribute, to find its commands.
        return []

    async def push(self, status: AnyStr) -> None:
        assert isinstance(status, str)
        if status[0] in "45":
            status = _NO_STATUS.sub(r"\g<0>\1.5.0 ", reply_safe(status[:500]))
            self._errors += status[0] == "5"
        elif status == "220 Ready to start TLS":
            status = "220 2.0.0 Ready to start TLS"  # RFC 2034 4
        await self.send(status)
        if self._errors >= self.settings.max_errors:
            self.hang_up("4.7.0 Too many errors")

    async def send(self, reply: str, *, may_wait: bool = False) -> None:
        """Reply without counting an error. The client's time starts again.

        With `may_wait`, it goes with the reply to a command that is already here (RFC 2920 3.2).
        """
        now = self.loop.time()
        self._deadline = now + self.settings.idle_timeout
        self._end_if_closed()
        if not self._unsent:
            self._unsent_since = now
        self._unsent += f"{reply}\r\n"
        if may_wait and b"\n" in self._unread and now - self._unsent_since < _GROUP_SECONDS:
            return
        replies, self._unsent = self._unsent, ""
        self._writer.write(replies.encode())
        await self._writer.drain()

    def hang_up(self, text: str = "") -> None:
        transport: Any = self.transport
        if transport and not transport.is_closing():
            if text:
                transport.write(f"{self._unsent}421 {text}\r\n".encode())
            # Closing would wait for a client that does not read.
            transport.abort() if transport.get_write_buffer_size() else transport.close()
        if self._handler_coroutine:
            self._handler_coroutine.cancel()

    @property
    def silent_seconds(self) -> float:
        """How long the client has had our last reply. Negative while it waits for one."""
        return self.loop.time() - (self._deadline - self.settings.idle_timeout)

    def stop_the_clock(self) -> None:
        """Until our next reply the client waits for us, so it is not idle."""
        self._deadline = math.inf

    def end_message(self) -> None:
        self._errors = self._commands = self.buffered = 0

    async def read_message(self, limit: int) -> bytes | None:
        """Everything up to CRLF.CRLF, or None if that is over the limit, which bounds memory."""
        self._message_deadline = self.loop.time() + _MESSAGE_TIMEOUTS * self.settings.idle_timeout
        incoming, has_room = Incoming(), True
        while True:
            if not (piece := await self._reader.read(BLOCK)):
                raise asyncio.IncompleteReadError(b"", None)
            if (after := incoming.add(piece)) is not None:
                break
            self.buffered = incoming.size
            has_room = has_room and self.relay.has_room_for(self)
            if not has_room or incoming.size > limit + BLOCK:
                incoming.drop()
        self._unread[:0] = after
        self._message_deadline = math.inf
        self.stop_the_clock()
        content = incoming.content()
        self.buffered = len(content)
        if not has_room:
            raise Refusal(452, "4.3.1 Too much mail is arriving at once; try again later")
        return content if incoming.is_kept and len(content) <= limit else None

    @property
    def _unread(self) -> bytearray:
        return self._reader._buffer  # type: ignore[attr-defined, no-any-return]

    def data_received(self, data: bytes) -> None:
        if self._message_deadline != math.inf:
            self._deadline = self.loop.time() + self.settings.idle_timeout
        super().data_received(data)

    def eof_received(self) -> bool | None:
        """A script may close its side as soon as it has written. It still gets its replies."""
        if self._tls_protocol:
            return super().eof_received()
        self.has_closed_its_side = True
        self._reader.feed_eof()
        return True

    async def handle_exception(self, error: Exception) -> str:
        if isinstance(error, Refusal):
            return str(error.reply)
        if isinstance(error, TLSSetupException | OSError | asyncio.IncompleteReadError):
            self.hang_up()
        else:
            log.error("an SMTP command failed", exc_info=error)
        return "451 4.3.0 Internal error; try again later"

    async def _handle_client(self) -> None:
        with contextlib.suppress(OSError, asyncio.IncompleteReadError):
            if await self._is_admitted():
                await super()._handle_client()

    async def _is_admitted(self) -> bool:
        assert self.session is not None
        peer: Any = self.session.peer
        if peer is None:  # it has already reset the connection, and must not pass for a local one
            return False
        address, port = peer[:2] if isinstance(peer, tuple) else ("127.0.0.1", 0)
        if within(self.settings.proxies, address):
            self._deadline = self.loop.time() + _PROXY_SECONDS
            self._arm()
            header = await get_proxy(self._reader)
            if not header:
                log_event("a proxy sent no valid PROXY header", logging.WARNING, proxy=address)
                return False
            # A health check names no client. It must not inherit the trust that the proxy has.
            address, port = str(header.src_addr or ""), header.src_port or 0
        self.peer_address, self.peer_port = str(parse_ip(address) or ""), port
        if refusal := self.relay.admit(self):
            self.hang_up(refusal)
        return not refusal

    def _reset_timeout(self, duration: float | None = None) -> None:
        """aiosmtpd calls this on connecting and before each command."""
        if self._timeout_handle is None:
            self._deadline = self.loop.time() + self.settings.idle_timeout
            self._arm()
        elif asyncio.current_task() is self._handler_coroutine:
            self._commands += 1
            if self._commands > 2 * self.settings.max_recipients + _IDLE_COMMANDS:
                self.hang_up("4.7.0 Too many commands without a message")
            self._end_if_closed()

    def _end_if_closed(self) -> None:
        # Cancelling acts only at the next wait, and pipelined commands would run before that.
        if not self.transport or self.transport.is_closing():
            raise asyncio.CancelledError

    def _arm(self) -> None:
        # One timer that looks at the deadline is much cheaper than a new timer for each command.
        if self._timeout_handle:
            self._timeout_handle.cancel()
        left = min(self._deadline, self._message_deadline) - self.loop.time()
        if left <= 0:
            self.hang_up("4.4.2 Timeout")
        else:
            wait = min(left + 0.01, self.settings.idle_timeout)
            self._timeout_handle = self.loop.call_later(wait, self._arm)


class _Commands:
    """Has an answer to every verb. aiosmtpd would hang up at the fifth that it does not know."""

    def __init__(self, session: GuardedSMTP) -> None:
        self._session = session

    def get(self, verb: str) -> Callable[[str | None], Awaitable[None]]:
        # Only our own: aiosmtpd has commands that we do not offer.
        name = f"smtp_{verb}"
        return getattr(self._session, name) if name in vars(type(self._session)) else _unknown


async def _unknown(_argument: str | None) -> None:
    raise Refusal(500, "5.5.2 Command not recognized")


class _NoHooks:
    """The commands are methods of the session, so aiosmtpd's handler has nothing to do."""

    def __dir__(self) -> list[str]:
        return []
