"""Who is sending which queued copy, so that no one else does.

A claim ends when its holder settles it or dies, on whichever machine that ran. It also has a lease,
for a holder that hangs. One that is at work renews the lease, so it sets no limit to a delivery.
"""

import math
import time
from collections import deque
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.exc import OperationalError

from gateway.store.columns import StoreTime
from gateway.store.database import Database
from gateway.store.hold import (
    COPIES,
    LONG_AGO,
    Copy,
    State,
    copy_from,
    dropping_unused_bodies,
    held,
)

# A copy's id, its new state, the reply and when it is due.
Outcome = tuple[str, State, str, datetime]
# A copy's destination, and its recipient in lower case.
Addressee = tuple[str, str]

_ADDRESSEE = (held.c.destination, held.c.recipient)
_QUEUED = held.c.state == "queued"
_NO_ONE = "-"  # not "", which is the name of a process that could make no Sign


class Claims:
    # Far longer than any wait for the store, or a claim could be over by the time it is written.
    lease = timedelta(minutes=30)

    def __init__(self, database: Database, claimant: str) -> None:
        """`claimant` is the name of this process's Sign."""
        self._engine, self._backend = database.engine, database.backend
        self._claimant = claimant
        self._last_look: datetime | None = None
        self._trusted_time = LONG_AGO
        self._jumped_at = -math.inf
        self._unanswered: deque[datetime] = deque(maxlen=100)  # claims, known by when they end

    def waiting(self) -> list[Addressee]:
        """Who has a copy that can be taken, from the longest wait to the shortest."""
        query = sa.select(*_ADDRESSEE).where(self._free()).group_by(*_ADDRESSEE)
        with self._engine.connect() as connection:
            rows = connection.execute(query.order_by(sa.func.min(held.c.due)))
            return [(destination, recipient) for destination, recipient in rows]

    def take(
        self, limit: int, but_not: Collection[str] = (), only: Collection[Addressee] | None = None
    ) -> list[Copy]:
        """Claim queued copies that are due."""
        free = [self._free(), held.c.id.not_in(but_not)]
        if only is not None:
            free.append(sa.tuple_(*_ADDRESSEE).in_(only))
        with self._engine.connect() as connection:
            query = sa.select(held.c.id).where(*free).order_by(held.c.due).limit(limit)
            if not (ids := connection.scalars(query).all()):
                return []
        # Asked again under a lock. A copy that another machine is taking is passed over.
        still_free = sa.select(held.c.id).where(held.c.id.in_(ids), *free)
        update = held.update().where(held.c.id.in_(still_free.with_for_update(skip_locked=True)))
        until = datetime.now(UTC) + self.lease
        update = update.values(claimed_until=until, claimed_by=self._claimant)
        try:
            with self._engine.begin() as connection:
                rows = connection.execute(update.returning(*COPIES.selected_columns))
                return [copy_from(row) for row in rows]
        except OperationalError:
            # It may be committed all the same, and then no one else will take these copies.
            self._unanswered.append(until)
            raise

    def reserved(self, copy: Copy) -> Copy:
        """A new copy that, if it is queued, is ours from the moment that the hold has it."""
        if copy.state != "queued":
            return copy
        until = datetime.now(UTC) + self.lease
        return replace(copy, claimed_until=until, claimed_by=self._claimant)

    def renew(self, copy_ids: Collection[str]) -> None:
        """Start the lease again, even one that is over, unless another has taken the copy."""
        ours = (held.c.id.in_(copy_ids), _QUEUED, held.c.claimed_by == self._claimant)
        # Whoever has locked a copy is ending its claim, and to wait for them could deadlock.
        chosen = sa.select(held.c.id).where(*ours).with_for_update(skip_locked=True)
        update = held.update().where(held.c.id.in_(chosen))
        with self._engine.begin() as connection:
            connection.execute(update.values(claimed_until=datetime.now(UTC) + self.lease))

    def settle(self, *outcomes: Outcome) -> None:
        """End claims. A failure counts for nothing once another has the copy, and may send it."""
        these = held.c.id.in_([outcome[0] for outcome in outcomes])
        with self._engine.begin() as connection, dropping_unused_bodies(connection, these):
            for copy_id, state, reply, due in outcomes:
                update = held.update().where(held.c.id == copy_id, held.c.state != "delivered")
                update = update.values(state=state, reply=reply, due=due)
                # Without our name on it, a renewal or a repeat that comes late leaves it alone.
                update = update.values(claimed_until=LONG_AGO, claimed_by=_NO_ONE)
                if state == "delivered":
                    update = update.values(body_id=None)
                else:
                    update = update.where(held.c.claimed_by == self._claimant)
                connection.execute(update.values(attempts=held.c.attempts + 1))

    def end_those_of_the_dead(self) -> None:
        """A claim without a name can only run its time."""
        claimed = (_QUEUED, ~self._unclaimed())
        query = sa.select(held.c.claimed_by).where(*claimed, held.c.claimed_by != "").distinct()
        with self._engine.connect() as connection:
            names = connection.scalars(query).all()
        if dead := self._backend.gone(names):
            update = held.update().where(*claimed, held.c.claimed_by.in_(dead))
            with self._engine.begin() as connection:
                connection.execute(update.values(claimed_until=LONG_AGO))

    def _free(self) -> sa.ColumnElement[bool]:
        ours = held.c.claimed_by == self._claimant
        never_begun = ours & held.c.claimed_until.in_(list(self._unanswered))
        return _QUEUED & (held.c.due <= datetime.now(UTC)) & (self._unclaimed() | never_begun)

    def _unclaimed(self) -> sa.ColumnElement[bool]:
        """After a jump of the store's clock no lease runs out until its holder could renew it."""
        now, leeway = datetime.now(UTC) + self._backend.skew(), self.lease / 2
        if self._last_look and now - self._last_look > leeway:
            self._jumped_at = time.monotonic()
        self._last_look = now
        if time.monotonic() - self._jumped_at > leeway.total_seconds():
            self._trusted_time = now
        return held.c.claimed_until <= sa.literal(min(self._trusted_time, now), StoreTime)
