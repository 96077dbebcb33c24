"""Single messages that a mail client or a script reports. These calls block."""

from typing import Literal

from sqlalchemy import select

from gateway.errors import HauberkError
from gateway.learning import Lesson, daily_batch, learn_many
from gateway.message import Reader
from gateway.reading_apart import read_apart
from gateway.scoring.fingerprint import identity
from gateway.store.database import Database
from gateway.store.labels import Change, Labels, labels


def report(
    database: Database, reader: Reader, raw: bytes, *, spam: bool, reporter: str, via: str
) -> Change | Literal["tagged"]:
    """A client's own rule may move tagged mail to Junk, so such a report is "tagged": no label."""
    learned = learn_many(
        database,
        reader,
        [Lesson(raw, "mail", spam)],
        batch=daily_batch(via),
        via=via,
        reporter=reporter,
        corrections=True,
    )
    if learned.skipped["empty"]:
        raise HauberkError("the message is empty")
    if learned.skipped["past_limit"]:
        raise HauberkError("the message is past a limit, so it cannot be learned")
    return next(iter(learned.changes), "tagged")


def retract(database: Database, reader: Reader, raw: bytes, reporter: str) -> bool:
    """Delete what this person said of the message. False if they had said nothing."""
    theirs = select(labels.c.id).where(
        labels.c.identity == identity(raw, read_apart(reader, raw)),
        labels.c.reporter == reporter.lower(),
    )
    with database.engine.connect() as connection:
        ids = connection.scalars(theirs).all()
    return bool(ids and Labels(database).undo(*ids))
