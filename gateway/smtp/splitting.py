"""A message whose recipients may fare differently, while its sender gets only one reply.

Every copy is written to the hold before any is sent. So once one recipient has the message, we can
always say 250 and see to the rest ourselves; and if the write fails, no one has it yet and a 451
makes no duplicate.
"""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from gateway.delivery.keeping import insist, keeping
from gateway.delivery.retries import outcome
from gateway.delivery.router import Router
from gateway.events import log_event
from gateway.pipeline import Assessment
from gateway.reply import Reply
from gateway.store.claims import Claims
from gateway.store.history import Status
from gateway.store.hold import Copy, Hold, HoldSettings, MaybeStored, State
from gateway.store.threads import in_store_thread

_NO_HOLD = Reply(451, "4.3.0 The message cannot be stored just now")
_TIDY_WAIT_SECONDS = 2


class Part(NamedTuple):
    recipients: tuple[str, ...]
    content: bytes
    quarantined: bool


class Splitter:
    def __init__(self, router: Router, hold: Hold, settings: HoldSettings, claims: Claims) -> None:
        self._router = router
        self._hold = hold
        self._settings = settings
        self._claims = claims
        self.tidying: set[asyncio.Task[None]] = set()

    async def deliver(
        self, assessment: Assessment, parts: Sequence[Part], *, can_refuse: bool
    ) -> tuple[Status, Reply]:
        replies = None
        if len(assessment.decisions) == 1 and not parts[0].quarantined:
            # A lone recipient needs the hold only for a refusal that cannot be passed on.
            replies = await self._send(assessment, parts)
            if result := _one_result(replies, can_refuse):
                return result
        copies = await self._write_ahead(assessment, parts)
        if not copies:
            return "deferred", _NO_HOLD
        with keeping(self._claims, copies):
            replies = replies or await self._send(assessment, parts)
        result = _one_result(replies, can_refuse)
        if result and not result[1].ok:
            await self._tidy(copies, partial(self._hold.delete, [copy.id for copy in copies]))
            return result
        if replies:
            await self._tidy(copies, partial(self._settle, assessment, copies, replies))
        if result and len(replies) == len(copies):
            return result
        accepted = f"2.0.0 OK: queued as {assessment.id}"
        if failure := next((reply for reply in replies.values() if not reply.ok), None):
            return "held", Reply(250, f"{accepted}; a copy is held after: {failure}"[:450])
        # A spammer learns nothing from this reply.
        return "quarantined", Reply(250, accepted)

    async def _write_ahead(self, assessment: Assessment, parts: Sequence[Part]) -> list[Copy]:
        def copies_of(part: Part) -> list[Copy]:
            state: State = "quarantined" if part.quarantined else "queued"
            return [assessment.copy_for(to, state) for to in part.recipients]

        def add() -> None:
            # Here, so that the wait for a thread takes nothing from the lease.
            reserve = self._claims.reserved
            self._hold.add(*((raw, [reserve(each) for each in some]) for raw, some in messages))

        messages = [(part.content, copies_of(part)) for part in parts]
        copies = [each for _, some in messages for each in some]
        try:
            await in_store_thread(add)
        except Exception as error:
            log_event("the hold cannot be written", logging.ERROR, error=str(error))
            if isinstance(error, MaybeStored):  # the sender will bring the message again
                await self._tidy(copies, partial(self._hold.withdraw, copies))
            return []
        return copies

    async def _send(self, assessment: Assessment, parts: Sequence[Part]) -> dict[str, Reply]:
        sent = await asyncio.gather(
            *(
                self._router.send(assessment.envelope.only(*part.recipients), part.content)
                for part in parts
                if not part.quarantined
            )
        )
        return {to: reply for replies in sent for to, reply in replies.items()}

    def _settle(
        self, assessment: Assessment, copies: Sequence[Copy], replies: Mapping[str, Reply]
    ) -> None:
        sent = [(copy, replies[copy.recipient]) for copy in copies if copy.recipient in replies]
        if delivered := [copy.id for copy, reply in sent if reply.ok]:
            self._hold.delete(delivered)
        failed = []
        for copy, reply in sent:
            if not reply.ok:
                copy_id, state, text, due = outcome(copy, reply, self._settings)
                # Spam that the next hop refuses too is worth no alert, and may expire.
                is_junk = reply.permanent and assessment.decisions[copy.recipient].action == "tag"
                failed.append((copy_id, "quarantined" if is_junk else state, text, due))
        if failed:
            self._claims.settle(*failed)

    async def _tidy(self, copies: Sequence[Copy], write: Callable[[], object]) -> None:
        """The reply does not depend on this write, so it does not wait long for it."""

        async def record() -> None:
            with keeping(self._claims, copies):
                await insist(write)

        task = asyncio.create_task(record())
        self.tidying.add(task)
        task.add_done_callback(self.tidying.discard)
        await asyncio.wait([task], timeout=_TIDY_WAIT_SECONDS)


def _one_result(replies: Mapping[str, Reply], can_refuse: bool) -> tuple[Status, Reply] | None:
    """The reply that is true for every recipient who was tried, if there is one."""
    delivered = [reply for reply in replies.values() if reply.ok]
    if delivered:
        return ("delivered", delivered[0]) if len(delivered) == len(replies) else None
    if temporary := next((reply for reply in replies.values() if not reply.permanent), None):
        return "deferred", temporary
    return ("rejected", next(iter(replies.values()))) if replies and can_refuse else None
