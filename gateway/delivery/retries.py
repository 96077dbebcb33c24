"""Delivers what waits in the hold: released mail, and copies that failed before."""

import asyncio
import contextlib
import logging
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Self

from sqlalchemy.exc import SQLAlchemyError

from gateway.delivery.hop import Hop
from gateway.delivery.keeping import insist, keeping
from gateway.delivery.router import Router
from gateway.events import log_event
from gateway.reply import Reply
from gateway.store.alerts import Alerts
from gateway.store.claims import Addressee, Claims, Outcome
from gateway.store.database import Database
from gateway.store.history import History, Status
from gateway.store.hold import MAIL, Copy, Hold, HoldSettings
from gateway.store.threads import in_store_thread

# Delivers one copy to its destination, and sets its own timeouts. An exception is temporary.
Sender = Callable[[Copy, bytes], Awaitable[Reply]]
# Copies that stall together: those for one next hop, or for one destination other than mail.
_Lane = Hop | str

_POLL_SECONDS = 0.5
_HEAD_START_SECONDS = 2
_AT_ONCE_IN_A_LANE = 10
_AT_ONCE = 30  # in all, but an idle lane may always start one
_LONGEST_WAIT = 3600
_HISTORY_LAG = timedelta(seconds=5)
_ALERT = "hold"

log = logging.getLogger(__name__)


def outcome(copy: Copy, reply: Reply, settings: HoldSettings) -> Outcome:
    """What Claims.settle needs after an attempt."""
    now = datetime.now(UTC)
    if reply.ok:
        return copy.id, "delivered", str(reply), now
    if reply.permanent or now - (copy.released or copy.created) > timedelta(settings.retry_days):
        return copy.id, "failed", str(reply), now
    wait = min(settings.retry_seconds * 2 ** min(copy.attempts, 20), _LONGEST_WAIT)
    return copy.id, "queued", str(reply), now + timedelta(seconds=wait)


class Retries:
    """Use as `async with`. Any number may run on one store."""

    def __init__(
        self,
        database: Database,
        settings: HoldSettings,
        router: Router,
        claimant: str,
        senders: Mapping[str, Sender] | None = None,
    ) -> None:
        self._hold, self._history = Hold(database), History(database)
        self._database, self._alerts = database, Alerts(database)
        self._settings = settings
        self._router = router
        self._claims = Claims(database, claimant)
        self._senders = {MAIL: self._send_mail, **(senders or {})}
        self._attempts: dict[str, asyncio.Task[None]] = {}  # by the copy's id
        self._under_way: Counter[_Lane] = Counter()
        self._wake = asyncio.Event()
        self._closing = False
        self._stuck: int | None = None

    async def __aenter__(self) -> Self:
        self._running = asyncio.create_task(self._run())
        return self

    async def __aexit__(self, *_exception: object) -> None:
        self._closing = True
        self._wake.set()
        await self._running
        await asyncio.gather(*self._attempts.values())

    async def _run(self) -> None:
        in_touch = True
        while not self._closing:
            self._wake.clear()
            try:
                if not in_touch:
                    # Claims ran out meanwhile. Their holders get to record what they delivered.
                    await in_store_thread(self._write_anything)
                    await asyncio.sleep(_HEAD_START_SECONDS)
                await in_store_thread(self._update_alert)
                for lane, waiting in (await in_store_thread(self._waiting)).items():
                    await self._fill(lane, waiting)
                in_touch = True
            except Exception as error:
                if in_touch:
                    log_event("the hold cannot be used", logging.ERROR, error=str(error))
                in_touch = False
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), _POLL_SECONDS)

    async def _fill(self, lane: _Lane, waiting: list[Addressee]) -> None:
        busy = self._under_way[lane]
        spare = max(_AT_ONCE - self._under_way.total(), 0 if busy else 1)
        if not (room := min(_AT_ONCE_IN_A_LANE - busy, spare)):
            return
        take = partial(self._claims.take, room, but_not=list(self._attempts), only=waiting[:room])
        for copy in await in_store_thread(take):
            self._under_way[lane] += 1
            task = self._attempts[copy.id] = asyncio.create_task(self._attempt(copy))
            task.add_done_callback(partial(self._finished, copy.id, lane))

    def _finished(self, copy_id: str, lane: _Lane, _task: asyncio.Task[None]) -> None:
        del self._attempts[copy_id]
        self._under_way[lane] -= 1
        self._wake.set()

    def _write_anything(self) -> None:
        with self._database.changing("hold"):
            pass

    def _update_alert(self) -> None:
        if (stuck := self._hold.stuck()) != self._stuck:
            if stuck:
                text = f"{stuck} accepted message(s) cannot be delivered and wait in the hold."
                self._alerts.raise_(_ALERT, text)
            else:
                self._alerts.clear(_ALERT)
            self._stuck = stuck

    def _waiting(self) -> dict[_Lane, list[Addressee]]:
        self._claims.end_those_of_the_dead()
        lanes = defaultdict(list)
        for destination, recipient in self._claims.waiting():
            lane = self._router.hop_for(recipient) if destination == MAIL else destination
            lanes[lane].append((destination, recipient))
        return lanes

    async def _attempt(self, copy: Copy) -> None:
        with keeping(self._claims, [copy]):
            if (reply := await self._send(copy)) is None:
                return
            result = outcome(copy, reply, self._settings)
            await insist(partial(self._claims.settle, result))
        fields = {"id": copy.history_id, "recipient": copy.recipient, "reply": str(reply)}
        log_event("held copy", logging.INFO, state=result[1], **fields)
        with contextlib.suppress(SQLAlchemyError):
            while not await in_store_thread(self._update_history, copy, reply):
                # A door writes history in batches, so a quick delivery can be ahead of its row.
                if datetime.now(UTC) - copy.created > _HISTORY_LAG:
                    break
                await asyncio.sleep(0.1)

    async def _send(self, copy: Copy) -> Reply | None:
        """None if the copy was deleted since the claim."""
        try:
            raw = await in_store_thread(self._hold.body, copy.id)
            send = self._senders.get(copy.destination, _send_nowhere)
            return None if raw is None else await send(copy, raw)
        except Exception as error:
            log.exception("a held copy could not be sent")
            return Reply(451, f"4.3.0 Delivery failed with {type(error).__name__}")

    def _update_history(self, copy: Copy, reply: Reply) -> bool:
        waiting = self._hold.states_of(copy.history_id) - {"delivered"}
        status: Status = "held" if waiting - {"quarantined"} else "quarantined"
        return self._history.set_outcome(
            copy.history_id, status if waiting else "delivered", str(reply)
        )

    async def _send_mail(self, copy: Copy, raw: bytes) -> Reply:
        return (await self._router.send(copy.envelope, raw))[copy.recipient]


async def _send_nowhere(copy: Copy, _raw: bytes) -> Reply:
    return Reply(451, f"4.3.5 The destination {copy.destination} is no longer configured")
