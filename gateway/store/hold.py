"""Messages that were accepted and not yet delivered: the quarantine and the retry queue.

There is one row for each recipient's copy. A queued copy is delivered by whoever claims it: see
claims.py. A release only moves a copy from the quarantine to the queue, which can happen once.
"""

import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.exc import IntegrityError, OperationalError

from gateway.envelope import Envelope
from gateway.section import Section
from gateway.store.columns import Json, Key, Moment, Text
from gateway.store.database import Database
from gateway.store.schema import metadata

# "failed": refused for good, or retried for too long. It stays until the admin deals with it.
State = Literal["quarantined", "queued", "failed", "delivered"]
MAIL = "mail"  # the destination that goes by the SMTP routes
LONG_AGO = datetime.fromtimestamp(0, UTC)
ALERT_AFTER = 3  # attempts
_REMEMBER_DELIVERED = timedelta(7)  # long enough to know any sender's retry by its key


class HoldSettings(Section):
    quarantine_days: float = Field(
        default=30, gt=0, le=36500, description="Then quarantined mail is deleted."
    )
    retry_seconds: float = Field(
        default=60, gt=0, description="The wait before the first retry. It doubles, up to an hour."
    )
    retry_days: float = Field(
        default=5, gt=0, le=36500, description="Then a copy is marked failed, and kept."
    )


held_bodies = sa.Table(
    "held_bodies",
    metadata,
    sa.Column("id", Key, primary_key=True),
    sa.Column("raw", sa.LargeBinary, nullable=False),
)

held = sa.Table(
    "held",
    metadata,
    sa.Column("id", Key, primary_key=True),
    sa.Column("body_id", sa.ForeignKey(held_bodies.c.id), index=True),  # NULL once delivered
    sa.Column("history_id", Key, nullable=False, index=True),
    sa.Column("state", Key, nullable=False),
    sa.Column("destination", Text, nullable=False),
    sa.Column("key", Key, unique=True),
    sa.Column("channel", Text, nullable=False),
    sa.Column("envelope", Json, nullable=False),
    sa.Column("sender", Text, nullable=False),  # of the envelope, lower-cased
    sa.Column("author", Text, nullable=False),
    sa.Column("recipient", Key, nullable=False, index=True),  # lower-cased
    sa.Column("subject", Text, nullable=False),
    sa.Column("score", sa.Double),
    sa.Column("reason", Text, nullable=False),
    sa.Column("created", Moment, nullable=False),
    sa.Column("released", Moment),
    sa.Column("due", Moment, nullable=False),
    sa.Column("claimed_until", Moment, nullable=False),
    sa.Column("claimed_by", Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("reply", Text, nullable=False),
    sa.Index("held_by_due", "state", "due"),
    sa.Index("held_by_age", "state", "created"),
)


class MaybeStored(OperationalError):
    """The connection was lost during a commit, which may have been made or may yet be."""


@dataclass(frozen=True, slots=True)
class Copy:
    history_id: str
    state: State
    envelope: Envelope  # with this copy's recipient alone
    destination: str = MAIL
    key: str | None = None  # the sender's own id for the message, so that a retry is known
    channel: str = "mail"
    author: str = ""
    subject: str = ""
    score: float | None = None
    reason: str = ""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    created: datetime = field(default_factory=lambda: datetime.now(UTC))
    released: datetime | None = None
    due: datetime = LONG_AGO
    claimed_until: datetime = LONG_AGO
    claimed_by: str = ""
    attempts: int = 0
    reply: str = ""

    @property
    def recipient(self) -> str:
        return self.envelope.recipients[0] if self.envelope.recipients else ""


_FIELDS = tuple(each.name for each in fields(Copy))
COPIES = sa.select(*(held.c[name] for name in _FIELDS))


class Hold:
    def __init__(self, database: Database) -> None:
        self._engine, self._upsert = database.engine, database.upsert

    def add(self, *messages: tuple[bytes, Sequence[Copy]]) -> bool:
        """Store bodies with their copies durably, all or none. False if a key is already known."""
        is_committing = False
        try:
            with self._engine.begin() as connection:
                for raw, copies in messages:
                    body_id = uuid.uuid4().hex
                    connection.execute(held_bodies.insert(), {"id": body_id, "raw": raw})
                    connection.execute(held.insert(), [_row(copy, body_id) for copy in copies])
                is_committing = True
        except IntegrityError:
            keys = [copy.key for _, copies in messages for copy in copies if copy.key]
            if not self.count(held.c.key.in_(keys)):
                raise
            return False
        except OperationalError as error:
            if is_committing and error.connection_invalidated:
                raise MaybeStored(None, None, error.orig or error) from error
            raise
        return True

    def withdraw(self, copies: Sequence[Copy]) -> None:
        """Undo an `add` that raised MaybeStored, even one whose commit is still under way."""
        with self._engine.begin() as connection:
            # A delete would not see such rows. To add them again is to wait for the outcome.
            again = self._upsert(held).on_conflict_do_nothing()
            connection.execute(again, [_row(copy, None) for copy in copies])
            _delete(connection, held.c.id.in_([copy.id for copy in copies]))

    def get(self, copy_id: str) -> Copy | None:
        return next(iter(self.select(held.c.id == copy_id)), None)

    def select(
        self, *conditions: sa.ColumnElement[bool], limit: int = 50, offset: int = 0
    ) -> list[Copy]:
        """Newest first."""
        query = COPIES.where(*conditions).order_by(held.c.created.desc(), held.c.id)
        with self._engine.connect() as connection:
            return [copy_from(row) for row in connection.execute(query.limit(limit).offset(offset))]

    def count(self, *conditions: sa.ColumnElement[bool]) -> int:
        query = sa.select(sa.func.count()).select_from(held).where(*conditions)
        with self._engine.connect() as connection:
            return connection.execute(query).scalar_one()

    def states_of(self, history_id: str) -> set[State]:
        query = sa.select(held.c.state).where(held.c.history_id == history_id)
        with self._engine.connect() as connection:
            return set(connection.scalars(query))

    def stuck(self) -> int:
        """How many copies need the admin's attention."""
        failing = (held.c.state == "queued") & (held.c.attempts >= ALERT_AFTER)
        return self.count(failing | (held.c.state == "failed"))

    def body(self, copy_id: str) -> bytes | None:
        query = sa.select(held_bodies.c.raw).join(held).where(held.c.id == copy_id)
        with self._engine.connect() as connection:
            return connection.execute(query.execution_options(blobs=True)).scalar()

    def release(self, copy_ids: Collection[str]) -> list[str]:
        """Have these delivered now, if they still wait. Returns those that were moved."""
        now = datetime.now(UTC)
        backing_off = (held.c.state == "queued") & (held.c.attempts > 0)
        waiting = held.c.state.in_(("quarantined", "failed")) | backing_off
        chosen = sa.select(held.c.id).where(held.c.id.in_(copy_ids), waiting).order_by(held.c.id)
        update = held.update().where(held.c.id.in_(chosen.with_for_update()))
        update = update.values(state="queued", due=now, released=now, attempts=0)
        with self._engine.begin() as connection:
            return list(connection.scalars(update.returning(held.c.id)))

    def delete(self, copy_ids: Collection[str]) -> int:
        with self._engine.begin() as connection:
            return _delete(connection, held.c.id.in_(copy_ids))

    def expire(self, settings: HoldSettings) -> int:
        """Delete what has been in quarantine too long. Mail that is owed to someone never goes."""
        now = datetime.now(UTC)
        old = sa.or_(
            (held.c.state == "quarantined")
            & (held.c.created < now - timedelta(settings.quarantine_days)),
            (held.c.state == "delivered") & (held.c.due < now - _REMEMBER_DELIVERED),
        )
        total = 0
        while True:
            with self._engine.begin() as connection:
                ids = connection.scalars(sa.select(held.c.id).where(old).limit(200)).all()
                if not ids:
                    return total
                total += _delete(connection, held.c.id.in_(ids) & old)


def _row(copy: Copy, body_id: str | None) -> dict[str, Any]:
    row = {name: getattr(copy, name) for name in _FIELDS}
    people = {"sender": copy.envelope.sender.lower(), "recipient": copy.recipient.lower()}
    return {**row, **people, "envelope": copy.envelope.to_json(), "body_id": body_id}


def copy_from(row: Sequence[Any]) -> Copy:
    copy = Copy(*row)
    return replace(copy, envelope=Envelope.from_json(row[_FIELDS.index("envelope")]))


def _delete(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> int:
    with dropping_unused_bodies(connection, condition):
        return connection.execute(held.delete().where(condition)).rowcount


@contextmanager
def dropping_unused_bodies(
    connection: sa.Connection, copies: sa.ColumnElement[bool]
) -> Iterator[None]:
    """Around a change to these copies. Afterwards a body of theirs goes if no copy has it."""
    theirs = held_bodies.c.id.in_(sa.select(held.c.body_id).where(copies))
    query = sa.select(held_bodies.c.id).where(theirs).order_by(held_bodies.c.id)
    # Or two machines, each ending one of the last two copies, would both leave their body.
    body_ids = connection.scalars(query.with_for_update()).all()
    yield
    used = sa.exists().where(held.c.body_id == held_bodies.c.id)
    connection.execute(held_bodies.delete().where(held_bodies.c.id.in_(body_ids), ~used))
