"""The SMTP commands of one client."""

import asyncio
import logging
from functools import cached_property
from typing import TYPE_CHECKING

from gateway.addresses import within
from gateway.envelope import Client, Envelope
from gateway.events import log_event
from gateway.reply import Refusal, Reply
from gateway.smtp.connection import GuardedSMTP
from gateway.smtp.forwarding import XFORWARD_ATTRIBUTES, forwarded, names_a_queue_id, safe_name
from gateway.smtp.paths import MAIL_PARAMETERS, RCPT_PARAMETERS, parse_path
from gateway.smtp.transaction import Transaction

if TYPE_CHECKING:
    from gateway.smtp.server import Relay

# After the queue, a message past the size limit is tagged. This much more is read before deferring.
_AFTER_QUEUE_ROOM = 200 * 1024 * 1024

log = logging.getLogger(__name__)


class Session(GuardedSMTP):
    def __init__(self, relay: "Relay") -> None:
        self.transaction: Transaction | None = None
        self._forwarded: Client | None = None
        self._is_queued = False
        super().__init__(relay)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        is_new = self._handler_coroutine is None  # and not the same one after STARTTLS
        super().connection_made(transport)
        if is_new and self._handler_coroutine:
            # connection_lost would miss a client that goes during the TLS handshake.
            self._handler_coroutine.add_done_callback(self._ended)

    async def smtp_HELO(self, hostname: str) -> None:
        self._greeted_by(hostname, extended=False)
        await self.push(f"250 {self.hostname}")

    async def smtp_EHLO(self, hostname: str) -> None:
        self._greeted_by(hostname, extended=True)
        lines = [self.hostname, "PIPELINING", "ENHANCEDSTATUSCODES", "HELP"]
        carried = dict(await self.relay.router.extensions())
        size = min(int(carried.pop("SIZE", self.relay.size_limit)), self.relay.size_limit)
        if self._may_be_queued:
            # Postfix would bounce a message that is over SIZE, or needs SMTPUTF8 and cannot get it.
            carried |= {"8BITMIME": "", "SMTPUTF8": ""}
        else:
            lines.append(f"SIZE {size}")
        lines += carried
        if self.relay.certificate and not self._tls_protocol:
            lines.append("STARTTLS")
        if self._is_forwarder:
            lines.append(f"XFORWARD {' '.join(XFORWARD_ATTRIBUTES)}")
        await self.push("".join(f"250-{line}\r\n" for line in lines[:-1]) + f"250 {lines[-1]}")

    async def smtp_STARTTLS(self, arg: str) -> None:
        if self._tls_protocol or self.has_closed_its_side or not self.relay.certificate:
            raise Refusal(502, "5.5.1 STARTTLS is not available")
        self.tls_context = self.relay.certificate.context()
        await super().smtp_STARTTLS(arg)

    async def smtp_XFORWARD(self, arg: str | None) -> None:
        if not self._is_forwarder:
            raise Refusal(550, "5.7.0 XFORWARD is not allowed from your address")
        if self.transaction:
            raise Refusal(503, "5.5.1 A message is in progress")
        so_far = self._forwarded or Client(via_trusted_hop=True, forwarded=True)
        self._forwarded = forwarded(so_far, arg or "")
        self._is_queued |= names_a_queue_id(arg or "")
        await self.send("250 2.0.0 OK", may_wait=True)

    async def smtp_MAIL(self, arg: str | None) -> None:
        assert self.session is not None
        if self.relay.closing:
            self.hang_up("4.3.2 Shutting down; try again")
            return
        if not self.session.host_name:
            raise Refusal(503, "5.5.1 Send EHLO first")
        if self.settings.require_tls and not self._tls_protocol:
            raise Refusal(530, "5.7.0 Send STARTTLS first")
        if self.transaction:
            raise Refusal(503, "5.5.1 A message is in progress")
        lenient = self._may_be_queued
        sender, parameters = parse_path(arg, "FROM:", MAIL_PARAMETERS, lenient=lenient)
        if lenient:
            parameters.pop("SIZE", None)
        elif int(parameters.get("SIZE", 0)) > self.relay.size_limit:
            raise self._too_big()
        client = self._forwarded or self._own_client(utf8="SMTPUTF8" in parameters)
        envelope = Envelope(sender, (), client, parameters)
        self.transaction = Transaction(self.relay, envelope, self._behind, self._forwarder_name)
        await self.send("250 2.1.0 OK", may_wait=True)

    async def smtp_RCPT(self, arg: str | None) -> None:
        if not (transaction := self.transaction):
            raise Refusal(503, "5.5.1 Send MAIL first")
        recipient, parameters = parse_path(arg, "TO:", RCPT_PARAMETERS, lenient=self._may_be_queued)
        if not recipient:
            raise Refusal(501, "5.1.3 Bad address syntax")
        self.stop_the_clock()
        reply = await transaction.add_recipient(recipient, parameters)
        if reply.ok:
            await self.send(str(reply), may_wait=True)
            return
        envelope = transaction.envelope
        facts = {"client": envelope.client.address, "sender": envelope.sender}
        log_event("recipient refused", logging.INFO, **facts, recipient=recipient, reply=str(reply))
        # Our own servers pass on whatever their users mistyped, and guess at nothing.
        await (self.send if self._is_forwarder else self.push)(str(reply))

    async def smtp_DATA(self, arg: str) -> None:
        if not (transaction := self.transaction) or not transaction.recipients:
            raise Refusal(503, "5.5.1 No valid recipients")
        if arg:
            raise Refusal(501, "5.5.4 Syntax: DATA")
        await self.push("354 End data with <CR><LF>.<CR><LF>")
        room = _AFTER_QUEUE_ROOM if self._may_be_queued else 0
        try:
            content = await self.read_message(self.relay.size_limit + room)
        except Refusal:
            self._set_post_data_state()
            raise
        # From here the delivery runs to its end, whatever becomes of the connection.
        self.transaction = None
        self._set_post_data_state()
        reply = await asyncio.shield(self.relay.run_to_its_end(self._finish(transaction, content)))
        if transaction.after_queue and self.settings.behind == "nothing":
            self.relay.note_queue(self._forwarder_name)
        self.end_message()
        await self.push(str(reply))

    async def smtp_RSET(self, arg: str) -> None:
        self._set_post_data_state()
        await self.send("250 2.0.0 OK", may_wait=True)

    async def smtp_NOOP(self, arg: str) -> None:
        await self.push("250 2.0.0 OK")

    async def smtp_VRFY(self, arg: str) -> None:
        await self.push("252 2.0.0 Send some mail and see")

    async def smtp_HELP(self, arg: str) -> None:
        await self.push("214 2.0.0 See RFC 5321")

    async def smtp_QUIT(self, arg: str) -> None:
        await self.push("221 2.0.0 Bye")
        self.hang_up()

    async def send(self, reply: str, *, may_wait: bool = False) -> None:
        if reply[0] == "5" and self._is_after_queue:
            reply = f"451 4{reply[5:]}"  # Postfix keeps the message, where a 5xx would bounce it
        await super().send(reply, may_wait=may_wait)

    def leave_if_idle(self) -> None:
        # The pause lets a client that has just had its 250 say QUIT.
        if self.transaction is None and self.silent_seconds > 0.3:
            self.hang_up("4.3.2 Shutting down; try again")

    async def _finish(self, transaction: Transaction, content: bytes | None) -> Reply:
        try:
            if content is None:
                raise self._too_big()
            return await transaction.finish(content)
        except Refusal as refusal:
            reply = refusal.reply
        except Exception:
            log.exception("a message could not be handled")
            reply = Reply(451, "4.3.0 Internal error; try again later")
        finally:
            transaction.abort()
        self.relay.pipeline.record_unjudged(transaction.envelope, "smtp", reply)
        return reply

    def _ended(self, _task: object) -> None:
        self.hang_up()
        if self._timeout_handle:
            self._timeout_handle.cancel()
        self._set_post_data_state()
        self.relay.leave(self)

    def _set_post_data_state(self) -> None:
        """aiosmtpd calls this wherever a transaction ends, STARTTLS included."""
        if self.transaction:
            self.transaction.abort()
        self.transaction = self._forwarded = None
        self._is_queued = False

    def _greeted_by(self, hostname: str | None, *, extended: bool) -> None:
        assert self.session is not None
        if not hostname:
            raise Refusal(501, "5.5.4 Give your host name")
        self._set_post_data_state()
        self.session.host_name, self.session.extended_smtp = safe_name(hostname), extended

    def _own_client(self, *, utf8: bool) -> Client:
        assert self.session is not None
        protocol = "UTF8SMTP" if utf8 else "ESMTP" if self.session.extended_smtp else "SMTP"
        protocol += "S" if self._tls_protocol and protocol != "SMTP" else ""
        is_ours = self._is_forwarder or within(self.settings.trusted_networks, self.peer_address)
        helo = self.session.host_name or ""
        return Client(
            self.peer_address, self.peer_port, "", helo, protocol, via_trusted_hop=is_ours
        )

    @cached_property
    def _is_forwarder(self) -> bool:
        return within(self.settings.forwarders, self.peer_address)

    @property
    def _forwarder_name(self) -> str:
        assert self.session is not None
        return (self._is_forwarder and self.session.host_name) or ""

    @property
    def _behind(self) -> str:
        if self._is_queued:  # whatever the settings say, for the admin may have forgotten it
            return "content_filter"
        return self.settings.behind if self._is_forwarder else "nothing"

    @property
    def _is_after_queue(self) -> bool:
        return self._behind == "content_filter"

    @property
    def _may_be_queued(self) -> bool:
        """Also true before this message shows it, if an earlier one from that forwarder did."""
        return self._is_after_queue or self._forwarder_name in self.relay.queueing_forwarders

    def _too_big(self) -> Refusal:
        return Refusal(552, f"5.3.4 The message is over the size limit of {self.relay.size_limit}")
