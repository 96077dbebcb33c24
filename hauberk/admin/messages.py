"""Where a message went, and why."""

import time
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from gateway.errors import HauberkError
from gateway.learning import learn
from gateway.message import Channel
from gateway.policy import ACTIONS, Action
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.store.audit import Actor, Audit
from gateway.store.history import Entry, History, Status, history, history_addresses
from gateway.store.hold import Hold, held
from gateway.store.labels import Change
from hauberk.admin.quarantine import Held
from hauberk.admin.searching import Term, contains, is_whole_address
from hauberk.site import Site

# No index serves a search for part of a text, so history is read a slice at a time.
_SLICE = 20_000
PAGE_SECONDS = 0.12


class Search(BaseModel):
    sender: Term = Field(
        default="", description="An address of the envelope or of From, or part of one."
    )
    recipient: Term = Field(default="", description="An address, or part of one.")
    subject: Term = Field(default="", description="Part of the subject.")
    message_id: Term = Field(default="", description="A Message-ID, or Hauberk's own id.")
    verdict: Literal["", "spam", "ham", Action] = ""
    status: Literal["", Status] = ""
    channel: Literal["", Channel] = ""
    before: Term = Field(default="", description="The `older` of the page before.")
    limit: int = Field(default=50, ge=1, le=10_000)


@dataclass(frozen=True, slots=True)
class Results:
    messages: list[Entry]  # newest first
    older: str | None = None  # where to go on from, unless all of history was searched
    searched_to: datetime | None = None


@dataclass(frozen=True, slots=True)
class Story:
    message: Entry
    copies: list[Held]
    has_body: bool


def search(site: Site, wanted: Search, seconds: float = float("inf")) -> Results:
    """Stops at `wanted.limit` messages, or after the slice in which `seconds` are up."""
    store, deadline = History(site.database), time.monotonic() + seconds
    found: list[Entry] = []
    before = wanted.before
    while True:
        floor = _slice_floor(site, wanted, before)
        conditions = _conditions(wanted, floor.id if floor else "", before)
        found += store.select(*conditions, limit=wanted.limit + 1 - len(found))
        if len(found) > wanted.limit:
            last = found[wanted.limit - 1]
            return Results(found[: wanted.limit], last.id, last.time)
        if floor is None:
            return Results(found)
        if time.monotonic() > deadline:
            return Results(found, floor.id, floor.time)
        before = floor.id


def story(site: Site, entry_id: str) -> Story:
    copies = Hold(site.database).select(held.c.history_id == entry_id, limit=1000)
    entry = _entry(site, entry_id)
    return Story(entry, [Held.of(each) for each in copies], _body(site, entry_id) is not None)


def content(site: Site, entry_id: str) -> tuple[bytes, Channel]:
    entry = _entry(site, entry_id)
    if (raw := _body(site, entry_id)) is None:
        raise HauberkError("this message's body is not kept; history.body_days keeps later ones")
    return raw, "sms" if entry.channel == "sms" else "mail"


def correct(site: Site, actor: Actor, entry_id: str, spam: bool) -> Change:
    """Label a message whose body was kept."""
    entry, (raw, channel) = _entry(site, entry_id), content(site, entry_id)
    parties = (entry.sender, *entry.recipients)
    change = learn(site.database, site.reader, raw, channel, spam, via=actor.via, parties=parties)
    action = f"labelled a message {'spam' if spam else 'ham'}"
    Audit(site.database).record(actor, action, entry_id)
    return change


def _entry(site: Site, entry_id: str) -> Entry:
    if entry := History(site.database).get(entry_id):
        return entry
    raise HauberkError("no message in the history has this id; it may have expired")


def _body(site: Site, entry_id: str) -> bytes | None:
    if (raw := History(site.database).body(entry_id)) is not None:
        return raw
    hold = Hold(site.database)
    for copy in hold.select(held.c.history_id == entry_id, held.c.body_id.is_not(None), limit=1):
        return hold.body(copy.id)
    return None


def _slice_floor(site: Site, wanted: Search, before: str) -> sa.Row[str, datetime] | None:
    """The oldest row of the next slice, or None if the slice takes all that is left."""
    table, narrowing = _best_index(wanted)
    ids = sa.select(table.c.id).where(*narrowing, *_between(table, "", before)).correlate(None)
    last = ids.order_by(table.c.id.desc()).offset(_SLICE - 1).limit(1)
    query = sa.select(history.c.id, history.c.time).where(history.c.id == last.scalar_subquery())
    with site.database.engine.connect() as connection:
        return connection.execute(query).first()


def _best_index(wanted: Search) -> tuple[sa.Table, list[sa.ColumnElement[bool]]]:
    """A slice counts only the rows that this lets through, so most searches need just one."""
    if wanted.message_id:
        return history, [_is_named(wanted.message_id)]
    for role, text in _people(wanted):
        if is_whole_address(text):
            return history_addresses, _is_person(role, text)
    if wanted.verdict in ACTIONS:
        return history, [history.c.action == wanted.verdict]
    return history, [history.c.status == wanted.status] if wanted.status else []


def _conditions(wanted: Search, floor: str, before: str) -> list[sa.ColumnElement[bool]]:
    row, found = history.c, _between(history, floor, before)
    for role, text in _people(wanted):
        in_slice = _between(history_addresses, floor, before)
        ids = sa.select(history_addresses.c.id).where(*_is_person(role, text), *in_slice)
        found.append(row.id.in_(ids))
    if wanted.subject:
        found.append(contains(wanted.subject, row.subject))
    if wanted.message_id:
        found.append(_is_named(wanted.message_id))
    if wanted.verdict in ("spam", "ham"):
        is_spam = row.score >= SPAM_THRESHOLD
        found.append(is_spam if wanted.verdict == "spam" else ~is_spam)
    elif wanted.verdict:
        found.append(row.action == wanted.verdict)
    exact = {row.status: wanted.status, row.channel: wanted.channel}
    return found + [column == value for column, value in exact.items() if value]


def _between(table: sa.Table, floor: str, before: str) -> list[sa.ColumnElement[bool]]:
    return [table.c.id >= floor, *([table.c.id < before] if before else [])]


def _people(wanted: Search) -> list[tuple[str, str]]:
    given = (("from", wanted.sender), ("to", wanted.recipient))
    return [(role, text.strip("<>").lower()) for role, text in given if text]


def _is_person(role: str, text: str) -> list[sa.ColumnElement[bool]]:
    address = history_addresses.c.address
    matches = address == text if is_whole_address(text) else contains(text, address)
    return [matches, history_addresses.c.role == role]


def _is_named(text: str) -> sa.ColumnElement[bool]:
    row, bare = history.alias("named").c, text.strip("<>") or text
    named = row.message_id.in_((bare, f"<{bare}>")) | (row.id == bare.upper())
    return history.c.id.in_(sa.select(row.id).where(named))
