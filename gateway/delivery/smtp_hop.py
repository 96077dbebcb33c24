"""A next hop that speaks SMTP or LMTP."""

import asyncio
import contextlib
import re
import time
from collections.abc import Mapping

from gateway.delivery.connection import Answer, HopFailure
from gateway.delivery.dialer import Dialer
from gateway.delivery.hop import EVERY_EXTENSION, Extensions
from gateway.delivery.pool import Line, Pool
from gateway.envelope import Client, Envelope
from gateway.reply import Refusal, Reply, reply_safe
from gateway.smtp.content import to_wire
from gateway.smtp.forwarding import client_commands
from gateway.smtp.settings import HopSettings

# The extension that each parameter belongs to. Without it the parameter is left out.
_NEEDS = {"SIZE": "SIZE", "BODY": "8BITMIME", "SMTPUTF8": "SMTPUTF8"} | dict.fromkeys(
    ("RET", "ENVID", "NOTIFY", "ORCPT"), "DSN"
)
_ENHANCED = re.compile(r"[245]\.(\d{1,3}\.\d{1,3})(?: |$)")
_BREAKS_A_COMMAND = re.compile(r"[\r\n\0\ud800-\udfff]")
_OFFER_SECONDS = 60
_PROBE_WAIT_SECONDS = 2


class SmtpHop:
    def __init__(self, settings: HopSettings, hostname: str, instance: str) -> None:
        self.replies_per_recipient = settings.protocol == "lmtp"
        self._settings = settings
        self._pool = Pool(settings, Dialer(settings, hostname, instance))
        self._probe: asyncio.Task[None] | None = None
        self._first_probe_until = 0.0

    def begin(self, envelope: Envelope) -> "_Delivery":
        return _Delivery(self._pool, self._settings, envelope)

    async def extensions(self) -> Extensions:
        now = time.monotonic()
        is_stale = self._pool.dialled_at < now - (_OFFER_SECONDS if self._pool.offers else 1)
        if is_stale and (self._probe is None or self._probe.done()):
            self._probe = asyncio.create_task(self._look())
            self._first_probe_until = now + _PROBE_WAIT_SECONDS
        if not self._pool.offers and self._probe and now < self._first_probe_until:
            await asyncio.wait([self._probe], timeout=self._first_probe_until - now)
        # A sender bounces what needs an extension that we lack. While unsure, it had better wait.
        return common_extensions(list(self._pool.offers.values()) or [EVERY_EXTENSION])

    def close(self) -> None:
        if self._probe:
            self._probe.cancel()
        self._pool.close()

    async def _look(self) -> None:
        with contextlib.suppress(HopFailure):
            self._pool.put(await self._pool.take(self, Client(), fresh=True))


def common_extensions(offers: list[Extensions]) -> Extensions:
    common = {name: "" for name in EVERY_EXTENSION if all(name in offer for offer in offers)}
    if "8BITMIME" not in common:
        common.pop("SMTPUTF8", None)  # RFC 6531 3.1
    sizes = [int(size) for offer in offers if (size := offer.get("SIZE", "")).isdecimal()]
    if any(sizes):
        common["SIZE"] = str(min(filter(None, sizes)))
    return common


class _Delivery:
    def __init__(self, pool: Pool, settings: HopSettings, envelope: Envelope) -> None:
        self._pool = pool
        self._settings = settings
        self._envelope = envelope
        given = envelope.recipient_parameters
        self._recipients = {to: given.get(to, {}) for to in envelope.recipients}
        self._line: Line | None = None
        self._replies: dict[str, Reply] = {}  # to the RCPTs of the transaction that is open

    async def add_recipient(self, recipient: str, parameters: Mapping[str, str]) -> Reply:
        self._recipients[recipient] = parameters
        try:
            self._pool.put(await self._catch_up())
            reply = self._replies[recipient]
        except Refusal as refusal:
            reply = refusal.reply
        if not reply.ok:
            del self._recipients[recipient]
            self._replies.pop(recipient, None)
        return reply

    async def commit(self, content: bytes, *, partly: bool = False) -> dict[str, Reply]:
        try:
            line = await self._catch_up(data="partly" if partly else "wholly")
        except Refusal as refusal:
            return dict.fromkeys(self._recipients, refusal.reply)
        replies = dict(self._replies)
        accepted = [to for to, reply in replies.items() if reply.ok]
        line.owner = None
        try:
            if accepted:
                replies.update(await self._send(line, accepted, content))
            return replies
        finally:
            self._pool.put(line)

    def abort(self) -> None:
        if self._line:
            self._pool.disown(self._line, self)

    async def _catch_up(self, data: str = "") -> Line:
        """A line on which every recipient has its reply and, with `data`, DATA has its 354."""
        fresh, tries_left = False, 2
        while True:
            try:
                line = await self._pool.take(self, self._envelope.client, fresh=fresh)
            except HopFailure as failure:
                raise Refusal(*_unavailable(failure)) from None
            try:
                await self._name_recipients(line)
                if data:
                    await self._start_data(line, partly=data == "partly")
                return line
            except BaseException as error:
                line.owner, line.shareable = None, False
                self._pool.put(line)
                if not isinstance(error, HopFailure):
                    raise
                # No content has gone yet, so another try can make no duplicate.
                was_stale = line.rested and not line.connection.timed_out
                if not (was_stale or self._pool.blame(line.endpoint, error)) or not tries_left:
                    raise Refusal(*_unavailable(error)) from None
                tries_left -= 1
                fresh = True

    async def _name_recipients(self, line: Line) -> None:
        offered = line.connection.extensions
        opening: list[str] = []
        if line.owner is not self:
            self._line, self._replies = line, {}
            opening = self._opening(line)
            line.owner, line.in_transaction = self, True
        new = [to for to in self._recipients if to not in self._replies]
        if "SMTPUTF8" not in offered:
            self._replies.update({to: _NEEDS_UTF8 for to in new if not to.isascii()})
            new = [to for to in new if to.isascii()]
        commands = [_command("RCPT TO", to, self._recipients[to], offered) for to in new]
        answers = await line.connection.ask(opening + commands)
        if opening:
            *preparations, mail = answers[: len(opening)]
            if refused := next((each for each in preparations if each.code != 250), None):
                raise HopFailure(f"it said: {refused}")
            if not (reply := _passed_on(mail)).ok:
                raise Refusal(*reply)
        for to, answer in zip(new, answers[len(opening) :], strict=True):
            reply = _passed_on(answer)
            # Old servers say 552 for too many recipients, which is temporary (RFC 5321 4.5.3.1.10).
            # To the first, it is about the size (RFC 1870 6.4).
            may_be_full = reply.code == 552 and reply.text.startswith(("5.0.0", "5.5.3"))
            if may_be_full and any(each.ok for each in self._replies.values()):
                reply = Reply(452, f"4.5.3{reply.text[5:]}")
            self._replies[to] = reply
            line.shareable &= reply.ok

    def _opening(self, line: Line) -> list[str]:
        offered, envelope = line.connection.extensions, self._envelope
        if not envelope.sender.isascii() and "SMTPUTF8" not in offered:
            raise Refusal(*_NEEDS_UTF8)
        commands = ["RSET"] if line.in_transaction else []
        if self._settings.client_info == "xforward" and "XFORWARD" in offered:
            commands += client_commands("XFORWARD", envelope.client, offered["XFORWARD"].split())
        return [*commands, _command("MAIL FROM", envelope.sender, envelope.parameters, offered)]

    async def _start_data(self, line: Line, *, partly: bool) -> None:
        refused = [reply for reply in self._replies.values() if not reply.ok]
        if refused and not partly:
            raise Refusal(451, f"4.4.0 The next hop no longer takes a recipient: {refused[0]}")
        if len(refused) < len(self._replies):
            (answer,) = await line.connection.ask(["DATA"])
            if answer.code >= 400:
                raise Refusal(*_passed_on(answer))
            if answer.code != 354:
                raise HopFailure(f"its reply to DATA was: {answer}")

    async def _send(self, line: Line, accepted: list[str], content: bytes) -> dict[str, Reply]:
        is_lmtp = self._settings.protocol == "lmtp"
        connection = line.connection
        answers = await connection.send(
            to_wire(content), len(accepted) if is_lmtp else 1, self._settings.timeout
        )
        replies = [_passed_on(answer) for answer in answers] * (1 if is_lmtp else len(accepted))
        lost = _temporary(f"4.4.2 The next hop may have the message, but {connection.failure}")
        replies += [lost] * (len(accepted) - len(replies))
        line.in_transaction = False
        line.shareable &= all(reply.ok for reply in replies)
        return dict(zip(accepted, replies, strict=True))


_NEEDS_UTF8 = Reply(553, "5.6.7 The next hop takes only ASCII addresses")


def _command(verb: str, address: str, parameters: Mapping[str, str], offered: Extensions) -> str:
    # Held mail may have come through another door, with an envelope that we did not parse.
    if _BREAKS_A_COMMAND.search(" ".join((address, *parameters.values()))):
        raise Refusal(553, "5.1.3 The address cannot be sent over SMTP")
    carried = (
        f" {name}={value}" if value else f" {name}"
        for name, value in parameters.items()
        if _NEEDS.get(name) in offered
    )
    words = "".join(carried)
    if not words.isascii() and "SMTPUTF8" not in offered:  # in ORCPT (RFC 6533 3)
        words = "".join(each if each.isascii() else f"\\x{{{ord(each):X}}}" for each in words)
    return f"{verb}:<{address}>{words}"


def _unavailable(why: object) -> Reply:
    return _temporary(f"4.4.1 The next hop is not available: {why}")


def _temporary(text: str) -> Reply:
    return Reply(451, reply_safe(text[:400]))


def _passed_on(answer: Answer) -> Reply:
    """The next hop's reply, fit to be ours."""
    enhanced = _ENHANCED.match(answer.lines[0])
    text = " ".join(_ENHANCED.sub("", line, count=1) if enhanced else line for line in answer.lines)
    code = answer.code
    # These speak of our own connection, commands or login, and say nothing about the message.
    if code in (221, 421, 502, 503, 530) or 300 <= code < 400:
        code = 451
    status = f"{code // 100}.{enhanced[1] if enhanced else '0.0'}"
    return Reply(code, f"{status} {reply_safe(text[:400])}")
