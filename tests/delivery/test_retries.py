"""Held copies are neither kept waiting by another destination nor sent twice after a clock jump."""

import asyncio
import threading
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from gateway.delivery import retries
from gateway.delivery.router import Router
from gateway.envelope import Envelope
from gateway.sms import onward
from gateway.sms.settings import Source
from gateway.smtp.settings import SmtpSettings
from gateway.store import claims
from gateway.store.claims import Claims
from gateway.store.hold import LONG_AGO, Copy, Hold, HoldSettings, held
from tests.support.gateway import mail
from tests.support.models import activate
from tests.support.next_hop import NextHop
from tests.support.relay import BOB, CAT, RunningRelay
from tests.support.waiting import wait_for

pytestmark = pytest.mark.both_engines

HOUR = timedelta(hours=1)
QUEUED = held.c.state == "queued"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def copy_for(recipient, state="queued"):
    # An old one, or the retries would wait for its row in the history.
    return Copy("id", state, Envelope("", (recipient,)), created=datetime.now(UTC) - HOUR)


def release_and_wait(hold, recipient):
    hold.add((mail(), [copy := copy_for(recipient, "quarantined")]))
    hold.release([copy.id])
    wait_for(lambda: hold.get(copy.id).state == "delivered")


def claimed(hold):
    return hold.count(held.c.claimed_until > datetime.now(UTC))


def recipients(*hops):
    return sorted(to for hop in hops for arrival in hop.arrivals for to in arrival.recipients)


@pytest.mark.parametrize(("stalled", "under_way"), [(1, 10), (5, 30 + 2)])
def test_stalled_next_hops_do_not_delay_another(database, stack, stalled, under_way):
    activate(database)
    healthy, *hops = (stack.enter_context(NextHop()) for _ in range(1 + stalled))
    hold, may_answer, config, owed = Hold(database), threading.Event(), "", []
    for number, hop in enumerate(hops):
        hop.faults["reply"] = lambda _: may_answer.wait(120) and None
        config += f'smtp.routes.".{number}.example" = "{hop.address}"\n'
        owed += [f"ann@branch{branch}.{number}.example" for branch in range(11)]
    hold.add((mail(), [copy_for(to) for to in owed]))

    with RunningRelay(database, config, healthy.address), ExitStack() as ending:
        ending.callback(may_answer.set)
        wait_for(lambda: len(recipients(*hops)) >= 10)
        release_and_wait(hold, BOB)
        assert claimed(hold) == under_way
        may_answer.set()
        wait_for(lambda: not hold.count(QUEUED))
    assert (recipients(healthy), recipients(*hops)) == ([BOB], sorted(owed))


async def test_a_stalled_webhook_does_not_delay_mail(database):
    hold, posts, may_answer = Hold(database), [], asyncio.Event()

    async def receive(reader, writer):
        posts.append(await reader.readuntil(b"}}"))  # the end of the post
        await may_answer.wait()
        writer.write(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
        writer.close()

    slip = onward.Slip("", "", {}, "deliver", "", (), None)
    for number in range(11):
        text = replace(copy_for(f"+1555555{number:04}"), destination=onward.destination("phone"))
        hold.add((b"Hello", [replace(text, envelope=slip.attached_to(text.envelope))]))
    router = Router(SmtpSettings(), database.state, "test")
    async with await asyncio.start_server(receive, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        sources = {"phone": Source(secret="0123456789abcdef", webhook=url)}
        async with (
            onward.text_senders(sources, router, "gateway.example") as senders,
            retries.Retries(database, HoldSettings(), router, "", senders),
        ):
            try:
                await asyncio.to_thread(wait_for, lambda: len(posts) >= 10)
                await asyncio.to_thread(release_and_wait, hold, BOB)
                assert (len(posts), claimed(hold)) == (10, 10)
            finally:
                may_answer.set()


@pytest.fixture
def jump(monkeypatch):
    """Moves the time of day that claims go by, and not the monotonic clock."""

    def jump(by):
        class Clock(datetime):
            @classmethod
            def now(cls, zone):
                return datetime.now(zone) + by

        monkeypatch.setattr(claims, "datetime", Clock)

    return jump


def test_a_jump_of_the_clock_does_not_repeat_what_a_door_is_sending(database, stack, jump):
    activate(database)
    hop, may_answer = stack.enter_context(NextHop(lmtp=True)), threading.Event()
    hop.faults["reply"] = lambda to: to == BOB and may_answer.wait(120) and None
    config = 'smtp.upstream.protocol = "lmtp"'
    with RunningRelay(database, config, hop.address) as relay, ExitStack() as ending:
        ending.callback(may_answer.set)
        release_and_wait(relay.hold, "before@example.org")  # so the retries have seen the clock
        talk = relay.talk()
        talk.begin(BOB, CAT)
        talk.say("DATA")
        talk.socket.sendall(mail() + b".\r\n")
        hop.wait(2)
        jump(HOUR)
        release_and_wait(relay.hold, "after@example.org")
        may_answer.set()
        assert talk.reply().startswith("250")
    assert recipients(hop) == ["after@example.org", "before@example.org", BOB, CAT]


def test_after_a_jump_a_claim_still_ends_if_its_holder_dies_or_hangs(database, jump, monkeypatch):
    monkeypatch.setattr("gateway.store.engines.postgresql._GRACE_SECONDS", 0)
    hold, other = Hold(database), Claims(database, "other")
    hold.add((mail(), [hung := Claims(database, "").reserved(copy_for(BOB))]))
    with database.backend.new_sign() as sign:
        hold.add((mail(), [dead := Claims(database, sign.name).reserved(copy_for(CAT))]))
        assert other.take(2) == []
        jump(HOUR)
        assert other.take(2) == []
    wait_for(lambda: other.end_those_of_the_dead() or hold.get(dead.id).claimed_until == LONG_AGO)
    assert [copy.id for copy in other.take(2)] == [dead.id]

    other.lease = timedelta(seconds=0.5)
    assert [copy.id for copy in wait_for(lambda: other.take(2, but_not=[dead.id]))] == [hung.id]


def test_a_claim_whose_commit_went_unanswered_is_taken_again(database, monkeypatch):
    hold, ours = Hold(database), Claims(database, "me")
    hold.add((mail(), [owed := copy_for(BOB), ours.reserved(copy_for(CAT))]))
    dialect = database.engine.dialect
    commit = dialect.do_commit

    def unanswered(connection):
        commit(connection)
        raise dialect.loaded_dbapi.OperationalError("the connection is lost")

    with monkeypatch.context() as patch, pytest.raises(sa.exc.OperationalError):
        patch.setattr(dialect, "do_commit", unanswered)
        ours.take(2)
    assert (claimed(hold), Claims(database, "other").take(2)) == (2, [])
    assert ours.waiting() == [(owed.destination, BOB)]
    assert [copy.id for copy in ours.take(2)] == [owed.id]
    assert ours.take(2) == []
