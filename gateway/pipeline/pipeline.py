"""A door calls `assess`, acts on the decisions, and then calls `record` once."""

import asyncio
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from gateway.envelope import Envelope
from gateway.events import log_event
from gateway.judge import Judge
from gateway.message import Channel
from gateway.message.headers import decode_words, field_text, header_block
from gateway.message.sender import parse_sender
from gateway.pipeline.assessment import Assessment
from gateway.pipeline.authorship import KeyLookup, has_one_author, signed_by_author, vouched_for
from gateway.pipeline.bridges import Bridge, find_bridge
from gateway.pipeline.recorder import Recorder
from gateway.policy import Decision, HeaderChanges, Origin, Policy
from gateway.policy.decision import BYPASSED
from gateway.policy.headers import header_values
from gateway.reply import Reply
from gateway.store.history import Status, new_id
from gateway.verdict import Verdict

_HEADER_GLANCE = 64 * 1024
# Threads of their own, or a slow DNS would hold up the writes that other mail waits for.
_PROVING = ThreadPoolExecutor(8)


@dataclass(frozen=True, slots=True)
class Pipeline:
    judge: Judge
    policy: Policy
    recorder: Recorder
    bridges: Sequence[Bridge] = ()
    trusted_hosts: Collection[str] = ()
    key_lookup: KeyLookup | None = None  # None asks the DNS

    async def assess(
        self,
        raw: bytes,
        envelope: Envelope,
        door: str,
        channel: Channel = "mail",
        *,
        can_refuse: bool = True,
        explain: bool = False,
    ) -> Assessment:
        """`can_refuse` is false where a refusal would lose the message or cause a bounce.

        An exception is a fault of our own, and the door should have the sender try again.
        """
        began = datetime.now(UTC)
        recipients = envelope.recipients or ("",)
        if envelope.client.authenticated and self.policy.settings.bypass_authenticated:
            verdict, decisions = None, dict.fromkeys(recipients, BYPASSED)
            summary = _summary(raw, channel, None)
        else:
            verdict = await self._judge(raw, channel, envelope, explain)
            summary = _summary(raw, channel, verdict)
            if self.bridges and channel == "mail":
                channel, verdict = await self._as_carried_text(verdict, envelope, explain)
            decisions = await self._decide(raw, verdict, envelope, summary[0], can_refuse)
        return Assessment(
            new_id(began), began, door, channel, raw, envelope, verdict, decisions, *summary
        )

    def record(self, assessment: Assessment, status: Status = "answered", reply: str = "") -> None:
        """Write the message's log line and its history row. Never blocks."""
        entry = assessment.entry(status, reply)
        self.recorder.add(entry, assessment.raw)
        log_event(
            "message",
            id=entry.id,
            door=entry.door,
            channel=entry.channel,
            client=entry.client,
            sender=entry.sender,
            recipients=entry.recipients,
            message_id=entry.message_id,
            size=entry.size,
            score=entry.score and round(entry.score, 2),
            action=entry.action,
            reason=entry.reason,
            model=entry.model,
            ms=round(entry.latency_ms, 1),
            status=status,
            reply=entry.reply,
        )

    def record_unjudged(self, envelope: Envelope, door: str, reply: Reply) -> None:
        """Record a message that was refused or deferred before it had a verdict."""
        now = datetime.now(UTC)
        decision = Decision(
            "reject" if reply.permanent else "deliver", HeaderChanges(), "not judged"
        )
        decisions = dict.fromkeys(envelope.recipients or ("",), decision)
        assessment = Assessment(new_id(now), now, door, "mail", b"", envelope, None, decisions)
        self.record(assessment, "rejected" if reply.permanent else "deferred", str(reply))

    async def _judge(
        self, raw: bytes, channel: Channel, envelope: Envelope, explain: bool
    ) -> Verdict:
        return await self.judge.judge(raw, channel, envelope.recipients, explain or "spam")

    async def _as_carried_text(
        self, as_mail: Verdict, envelope: Envelope, explain: bool
    ) -> tuple[Channel, Verdict]:
        message = as_mail.message
        if message is None or not (found := find_bridge(self.bridges, envelope, message.sender)):
            return "mail", as_mail
        bridge, also_mail = found
        texts = bridge.texts(message)
        verdicts = [await self._judge(text.encode(), "sms", envelope, explain) for text in texts]
        worst = max(verdicts, key=lambda verdict: verdict.score, default=None)
        # Adding a bridge to the recipients must not lower the score for the others.
        if worst is None or (also_mail and as_mail.score > worst.score):
            return "mail", as_mail
        return "sms", worst

    async def _decide(
        self, raw: bytes, verdict: Verdict, envelope: Envelope, author: str, can_refuse: bool
    ) -> dict[str, Decision]:
        recipients = envelope.recipients or ("",)

        def decide(*, proven: bool) -> dict[str, Decision]:
            origin = Origin(envelope.client.address, envelope.sender, author, proven)
            return self.policy.decide_all(verdict, recipients, origin, can_refuse=can_refuse)

        decisions = decide(proven=False)
        # Proof costs a DNS look-up, so it is sought only where it would change something.
        flagged = (to for to, each in decisions.items() if each.action != "deliver" or each.reason)
        allowed = any(self.policy.allows_author(author, to) for to in flagged)
        prove = partial(self._is_genuine, raw, author, envelope)
        if allowed and await asyncio.get_running_loop().run_in_executor(_PROVING, prove):
            return decide(proven=True)
        return decisions

    def _is_genuine(self, raw: bytes, author: str, envelope: Envelope) -> bool:
        head = header_block(raw)
        if not has_one_author(head):
            return False
        if envelope.client.via_trusted_hop and vouched_for(head, author, self.trusted_hosts):
            return True
        return signed_by_author(raw, head, author, self.key_lookup)


def _summary(raw: bytes, channel: Channel, verdict: Verdict | None) -> tuple[str, str, str]:
    """The author, subject and Message-ID, also of a message that was not read."""
    if verdict and (message := verdict.message):
        return message.sender, message.subject, message.message_id
    head = header_block(raw[:_HEADER_GLANCE]) if channel == "mail" else b""
    author, subject, message_id = (
        field_text(b":" + next(iter(header_values(head, name)), b""))
        for name in ("From", "Subject", "Message-ID")
    )
    return parse_sender(author).address, decode_words(subject), message_id
