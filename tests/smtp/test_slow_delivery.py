"""However long a delivery takes, the recipient gets one copy."""

import asyncio
import threading
import time
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from itertools import repeat

import pytest
from sqlalchemy.exc import OperationalError

from gateway.delivery.connection import Connection
from gateway.envelope import Envelope
from gateway.store.claims import Claims
from gateway.store.hold import Copy, Hold, held
from tests.support.clock import StillLoop
from tests.support.gateway import mail
from tests.support.leases import hasten_renewals, taken_past_the_lease
from tests.support.relay import BOB, CAT
from tests.support.waiting import wait_for

LMTP = 'smtp.upstream.protocol = "lmtp"\nhold.retry_seconds = 0.05\npolicy.quarantine_at = 10\n'
DAN = "dan@example.org"
SHORT_TIMEOUT = "smtp.upstream.timeout = 1\n"


@pytest.fixture
def hop(new_hop):
    return new_hop(lmtp=True)


def cannot_write(*_arguments):
    raise OperationalError("DELETE", {}, OSError("database is locked"))


def after(seconds):
    return lambda _: time.sleep(seconds)


def delivered(relay, hop, expected):
    """Who got a copy, once the hold has no more to send or has begun to repeat itself."""
    queued = held.c.state == "queued"
    wait_for(lambda: not relay.hold.count(queued) or len(hop.arrivals) > expected)
    return sorted(to for arrival in hop.arrivals for to in arrival.recipients)


def test_a_next_hop_that_is_slow_at_every_step_is_not_cut_off(start, hop, database):
    started = Future()
    steps = ("connect", "lhlo", "mail", "data", "reply")
    hop.faults = dict.fromkeys(steps, lambda _: started.result(60).skip(0.45))
    # An old one, or the retries would wait for its row in the history.
    created = datetime.now(UTC) - timedelta(hours=1)
    Hold(database).add((mail(), [Copy("id", "queued", Envelope("", (BOB,)), created=created)]))
    started.set_result(relay := start(hop, LMTP + SHORT_TIMEOUT, still_clock=True))
    assert delivered(relay, hop, 1) == [BOB]


def test_a_next_hop_that_stops_reading_and_drips_bytes_is_cut_off():
    async def drip(_reader, writer):
        writer.write(b"452 4.3.1 Full\r\n")
        while not writer.is_closing():
            await asyncio.get_running_loop().skip(0.02)
            writer.write(b"4")

    async def send():
        async with await asyncio.start_server(drip, "127.0.0.1", 0) as server:
            _, connection = await asyncio.get_running_loop().create_connection(
                lambda: Connection(0.3), *server.sockets[0].getsockname()
            )
            answers = await asyncio.wait_for(connection.send(repeat(bytes(2**20), 200), 1, 0.3), 30)
            return connection.timed_out, [each.code for each in answers]

    with asyncio.Runner(loop_factory=StillLoop) as runner:
        assert runner.run(send()) == (True, [452])


@pytest.mark.parametrize("claimant", ["named", ""])
def test_a_late_renewal_or_a_repeat_leaves_a_settled_copy_alone(database, claimant):
    hold, claims = Hold(database), Claims(database, claimant)
    hold.add((mail(), [Copy("id", "queued", Envelope("", (BOB,)))]))
    [copy] = claims.take(1)
    for _ in range(2):
        claims.settle((copy.id, "queued", "451", datetime.now(UTC)))
    claims.renew([copy.id])
    assert [each.attempts for each in claims.take(1)] == [1]


@pytest.mark.both_engines
def test_a_release_and_a_split_message_stay_claimed_while_they_are_sent(
    start, hop, database, monkeypatch
):
    hasten_renewals(monkeypatch)
    relay, may_answer = start(hop, LMTP), threading.Event()
    hop.faults["reply"] = lambda _: may_answer.wait(60) and None
    assert relay.talk().send(mail(b"lottery"), DAN).startswith("250")
    relay.hold.release([copy.id for copy in relay.hold.select()])
    talk = relay.talk()
    talk.begin(BOB, CAT)
    talk.say("DATA")
    talk.socket.sendall(mail() + b".\r\n")
    hop.wait(2)

    taken = taken_past_the_lease(database)
    may_answer.set()

    assert taken == []
    assert talk.reply().startswith("250")
    assert delivered(relay, hop, 3) == [BOB, CAT, DAN]


def test_a_sent_copy_stays_claimed_until_that_is_recorded(start, hop, database, monkeypatch):
    hasten_renewals(monkeypatch)
    relay = start(hop, LMTP)
    with monkeypatch.context() as patch:
        patch.setattr(Hold, "delete", cannot_write)
        assert relay.talk().send(mail(), BOB, CAT).startswith("250")
        assert taken_past_the_lease(database) == []
    assert delivered(relay, hop, 2) == [BOB, CAT]


@pytest.mark.acceptance
@pytest.mark.both_engines
def test_a_wait_for_the_store_does_not_use_up_the_claim(start, hop, database):
    relay = start(hop, LMTP + SHORT_TIMEOUT)
    hop.faults |= {"data": after(0.6), "reply": after(0.2)}
    with database.engine.connect() as other:
        other.exec_driver_sql("LOCK held_bodies" if database.is_shared else "BEGIN IMMEDIATE")
        threading.Timer(5.5, other.rollback).start()
        assert relay.talk().send(mail(), BOB, CAT).startswith("250")
    time.sleep(1.5)  # for a second sender to get through
    assert delivered(relay, hop, 2) == [BOB, CAT]
