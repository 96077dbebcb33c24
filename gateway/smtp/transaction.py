"""One message from MAIL to the reply after its last byte, apart from the dialogue's syntax."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from gateway.delivery.hop import Delivery, Hop
from gateway.envelope import Envelope
from gateway.message.headers import split_message
from gateway.pipeline import Assessment
from gateway.policy import Decision
from gateway.policy.headers import header_values
from gateway.reply import Refusal, Reply
from gateway.smtp.access import may_send
from gateway.smtp.content import with_sound_start
from gateway.smtp.splitting import Part
from gateway.smtp.trace import is_looping, queued_at, received, shows_login
from gateway.store.history import Status

if TYPE_CHECKING:
    from gateway.smtp.server import Relay

_HEADER_GLANCE = 256 * 1024
_LARGE = 1024 * 1024  # copying more than this belongs on a thread
_ACCEPTED = Reply(250, "2.1.5 OK")
_LOOP = "mail loop"


class Transaction:
    def __init__(self, relay: "Relay", envelope: Envelope, behind: str, forwarder: str) -> None:
        """`forwarder` is the HELO name of the machine that connected, if that is one."""
        self._relay = relay
        self._envelope = envelope
        self._forwarder = forwarder
        self.recipients: dict[str, Mapping[str, str]] = {}
        # A Postfix that uses us as its filter has refused relaying itself, and knows who logged in.
        self._checks_relaying = "nothing" in (behind, relay.settings.behind)
        # Postfix has queued the message, so it would bounce whatever we refuse.
        self.after_queue = behind == "content_filter"
        # Under speed_adjust, refusing one recipient would refuse the message for all.
        self._checks_recipients = behind not in ("content_filter", "speed_adjust")
        self._hop: Hop | None = None
        self._delivery: Delivery | None = None

    @property
    def envelope(self) -> Envelope:
        given = {to: parameters for to, parameters in self.recipients.items() if parameters}
        begun = self._envelope
        return Envelope(begun.sender, (*self.recipients,), begun.client, begun.parameters, given)

    async def add_recipient(self, recipient: str, parameters: Mapping[str, str]) -> Reply:
        settings = self._relay.settings
        if self._checks_relaying and not may_send(settings, self._envelope.client, recipient):
            return Reply(554, "5.7.1 Relay access denied")
        if recipient in self.recipients:
            return _ACCEPTED
        if len(self.recipients) >= settings.max_recipients:
            return Reply(452, "4.5.3 Too many recipients")
        reply = await self._check(recipient, parameters) if self._checks_recipients else _ACCEPTED
        if reply.ok:
            self.recipients[recipient] = parameters
        return reply

    async def finish(self, content: bytes) -> Reply:
        """Judge the message and dispose of it. 250 means that the next hop or the hold has it."""
        relay, envelope = self._relay, self.envelope
        content = with_sound_start(content)
        hops = header_values(split_message(content[:_HEADER_GLANCE])[0], "Received")
        # Whatever `behind` says: the admin may have forgotten it, and spam must never bounce.
        if (queue := queued_at(hops)) and (envelope.client.forwarded or queue == self._forwarder):
            self.after_queue = True
        looping = is_looping(hops, relay.settings.hostname)
        if looping and not self.after_queue:
            raise Refusal(554, "5.4.6 Mail loop: too many Received fields")
        if envelope.client.forwarded and shows_login(hops):
            envelope = replace(envelope, client=replace(envelope.client, authenticated=True))
        assessment = await relay.pipeline.assess(
            content, envelope, "smtp", can_refuse=not self.after_queue
        )
        if looping:
            stopped = Decision("quarantine", assessment.strictest.changes, _LOOP)
            assessment = replace(assessment, decisions=dict.fromkeys(self.recipients, stopped))
        status, reply = await self._dispose(assessment)
        relay.pipeline.record(assessment, status, str(reply))
        return reply

    def abort(self) -> None:
        if self._delivery:
            self._delivery.abort()

    async def _check(self, recipient: str, parameters: Mapping[str, str]) -> Reply:
        hop = self._relay.router.hop_for(recipient)
        if self._delivery is None or hop is not self._hop:
            if self.recipients:
                return Reply(452, "4.5.3 This recipient has another route; send it separately")
            self.abort()
            self._hop, self._delivery = hop, hop.begin(self._envelope)
        return await self._delivery.add_recipient(recipient, parameters)

    async def _dispose(self, assessment: Assessment) -> tuple[Status, Reply]:
        if refusal := assessment.refusal:
            return "rejected", refusal
        is_large = len(assessment.raw) > _LARGE
        parts = (
            await asyncio.to_thread(self._parts, assessment)
            if is_large
            else self._parts(assessment)
        )
        is_whole = len(parts) == 1 and not parts[0].quarantined
        if is_whole and self._delivery and self._has_one_reply() and not self.after_queue:
            reply = next(iter((await self._delivery.commit(parts[0].content)).values()))
            return "delivered" if reply.ok else "rejected" if reply.permanent else "deferred", reply
        self.abort()
        return await self._relay.splitter.deliver(
            assessment, parts, can_refuse=not self.after_queue
        )

    def _has_one_reply(self) -> bool:
        return len(self.recipients) == 1 or not (self._hop and self._hop.replies_per_recipient)

    def _parts(self, assessment: Assessment) -> list[Part]:
        """The recipients in groups that get the same bytes and the same treatment."""
        groups: dict[object, list[str]] = {}
        for to, decision in assessment.decisions.items():
            groups.setdefault((decision.changes, decision.action == "quarantine"), []).append(to)
        hostname = self._relay.settings.hostname
        trace = received(assessment.envelope, hostname, assessment.id, assessment.began)
        parts = []
        for recipients in groups.values():
            decision = assessment.decisions[recipients[0]]
            content = decision.outgoing_changes.apply(assessment.raw, trace)
            parts.append(Part(tuple(recipients), content, decision.action == "quarantine"))
        return parts
