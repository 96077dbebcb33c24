"""The hold as an admin sees it: quarantined copies, and those that cannot be delivered yet."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Literal, Self

import sqlalchemy as sa
from pydantic import BaseModel, Field

from gateway.errors import HauberkError
from gateway.learning import Lesson, daily_batch, learn_many
from gateway.message import Channel
from gateway.store.audit import Actor, Audit
from gateway.store.history import history
from gateway.store.hold import Copy, Hold, State, held
from gateway.store.labels import ADMIN
from hauberk.admin.searching import Term, contains
from hauberk.site import Site

Shelf = Literal["quarantined", "undelivered"]
_STATES = {"quarantined": ("quarantined",), "undelivered": ("queued", "failed")}


class Filter(BaseModel):
    shelf: Shelf = "quarantined"
    text: Term = Field(default="", description="Part of the sender, the recipient or the subject.")
    offset: int = Field(default=0, ge=0, le=2**31)
    limit: int = Field(default=50, ge=1, le=10_000)


@dataclass(frozen=True, slots=True)
class Held:
    """One recipient's copy."""

    id: str
    history_id: str
    state: State
    channel: str
    sender: str
    recipient: str
    subject: str
    score: float | None
    reason: str
    created: datetime
    attempts: int
    reply: str

    @classmethod
    def of(cls, copy: Copy) -> Self:
        shared = {name: getattr(copy, name) for name in cls.__slots__ if name != "sender"}
        return cls(sender=copy.author or copy.envelope.sender, **shared)


@dataclass(frozen=True, slots=True)
class Listing:
    copies: list[Held]  # newest first
    total: int


@dataclass(frozen=True, slots=True)
class Handled:
    done: list[str]
    skipped: list[str]  # unknown, or dealt with already
    learned: int


def listing(site: Site, wanted: Filter) -> Listing:
    conditions: list[sa.ColumnElement[bool]] = [held.c.state.in_(_STATES[wanted.shelf])]
    if wanted.text:
        conditions.append(contains(wanted.text, *held.c["author", "recipient", "subject"]))
    hold = Hold(site.database)
    copies = hold.select(*conditions, limit=wanted.limit, offset=wanted.offset)
    return Listing([Held.of(each) for each in copies], hold.count(*conditions))


def counts(site: Site) -> dict[State, int]:
    hold = Hold(site.database)
    states: tuple[State, ...] = ("quarantined", "queued", "failed")
    return {state: hold.count(held.c.state == state) for state in states}


def find(site: Site, copy_id: str) -> Held:
    if copy := Hold(site.database).get(copy_id):
        return Held.of(copy)
    raise HauberkError("nothing is held under this id; it may have been deleted or have expired")


def content(site: Site, copy_id: str) -> tuple[bytes, Channel]:
    copy = find(site, copy_id)
    if (raw := Hold(site.database).body(copy_id)) is None:
        raise HauberkError("this message was delivered, and its body is no longer kept")
    return raw, "sms" if copy.channel == "sms" else "mail"


def release(
    site: Site, actor: Actor, ids: Sequence[str], *, as_ham: bool = False, reporter: str = ADMIN
) -> Handled:
    """Queue copies for `hauberk serve` to deliver. A copy can be released only once."""
    # First, since the body goes as soon as the copy is delivered.
    learned = _learn(site, actor, ids, False, reporter) if as_ham else 0
    done = Hold(site.database).release(ids)
    return _handled(site, actor, "released" + " and learned" * as_ham, ids, done, learned)


def delete(
    site: Site,
    actor: Actor,
    ids: Sequence[str],
    *,
    as_spam: bool = False,
    shelf: Shelf | None = None,
) -> Handled:
    """With `shelf`, only those still on it: an old list may show what was released since."""
    hold = Hold(site.database)
    is_there = held.c.state.in_(_STATES[shelf]) if shelf else held.c.state != "delivered"
    find_chosen = partial(hold.select, held.c.id.in_(ids), is_there, limit=len(ids))
    learned = _learn(site, actor, [c.id for c in find_chosen()], True, ADMIN) if as_spam else 0
    copies = find_chosen()  # afresh, since learning takes time
    hold.delete(done := [each.id for each in copies])
    _note_in_history(site, [each.history_id for each in copies])
    return _handled(site, actor, "deleted" + " and learned" * as_spam, ids, done, learned)


def _learn(site: Site, actor: Actor, ids: Sequence[str], spam: bool, reporter: str) -> int:
    learned = learn_many(
        site.database,
        site.reader,
        _lessons(Hold(site.database), ids, spam),
        batch=daily_batch(actor.via),
        via=actor.via,
        reporter=reporter,
        corrections=True,
        include_tagged=True,
    )
    return learned.ham + learned.spam


def _lessons(hold: Hold, ids: Sequence[str], spam: bool) -> Iterator[Lesson]:
    copies = hold.select(held.c.id.in_(ids), held.c.body_id.is_not(None), limit=len(ids))
    parties: dict[str, set[str]] = defaultdict(set)
    for copy in copies:
        parties[copy.history_id] |= {copy.envelope.sender, copy.recipient}
    for copy in {each.history_id: each for each in copies}.values():
        if (raw := hold.body(copy.id)) is not None:
            channel: Channel = "sms" if copy.channel == "sms" else "mail"
            yield Lesson(raw, channel, spam, frozenset(parties[copy.history_id]))


def _note_in_history(site: Site, entry_ids: Sequence[str]) -> None:
    """Or the history would go on saying that the message waits."""
    waits = sa.exists().where(held.c.history_id == history.c.id, held.c.state != "delivered")
    update = history.update().where(history.c.id.in_(entry_ids), ~waits)
    with site.database.engine.begin() as connection:
        connection.execute(update.values(reply="Deleted from the hold"))


def _handled(
    site: Site, actor: Actor, verb: str, ids: Sequence[str], done: list[str], learned: int
) -> Handled:
    if done or learned:
        Audit(site.database).record(actor, f"{verb} held mail", f"{len(done)}: {' '.join(done)}")
    return Handled(done, sorted(set(ids) - set(done)), learned)
