"""A webhook that takes its time gets a text once, and one that never finishes is tried again."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta

from gateway.delivery.retries import Retries
from gateway.delivery.router import Router
from gateway.envelope import Envelope
from gateway.sms import onward
from gateway.sms.settings import Source
from gateway.smtp.settings import SmtpSettings
from gateway.store.hold import Copy, Hold, HoldSettings
from tests.support.leases import hasten_renewals, taken_past_the_lease
from tests.support.waiting import wait_for


@asynccontextmanager
async def forwarding(database, answer):
    """Queues a text for a webhook whose `answer` gets the connection's writer."""

    async def receive(reader, writer):
        await reader.readuntil(b"}}")  # the end of the post
        await answer(writer)
        await reader.read()
        writer.close()

    async with await asyncio.start_server(receive, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        sources = {"phone": Source(secret="0123456789abcdef", webhook=url)}
        router = Router(SmtpSettings(), database.state, "test")
        slip = onward.Slip("", "", {}, "deliver", "", (), None)
        text = Copy("id", "queued", slip.attached_to(Envelope("", ())), onward.destination("phone"))
        # An old one, or the retries would wait for its row in the history.
        Hold(database).add((b"Hello", [replace(text, created=text.created - timedelta(hours=1))]))
        with database.backend.own_sign() as sign:
            async with (
                onward.text_senders(sources, router, "gateway.example") as senders,
                Retries(database, HoldSettings(), router, sign.name, senders),
            ):
                yield


async def after_one_attempt(database):
    def tried():
        return [copy for copy in Hold(database).select() if copy.attempts]

    return (await asyncio.to_thread(wait_for, tried))[0]


async def test_a_text_stays_claimed_while_the_webhook_thinks(database, monkeypatch):
    hasten_renewals(monkeypatch)
    taken = []

    async def answer(writer):
        taken.append(await asyncio.to_thread(taken_past_the_lease, database))
        writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")

    async with forwarding(database, answer):
        assert (await after_one_attempt(database)).state == "delivered"
    assert taken == [[]]


async def test_a_webhook_that_never_finishes_its_answer_is_given_up(database, monkeypatch):
    monkeypatch.setattr(onward, "_WHOLE_POST_SECONDS", 0.3)

    async def answer(writer):
        writer.write(b"HTTP/1.1 2")

    async with forwarding(database, answer):
        text = await after_one_attempt(database)
    assert (text.state, text.reply.split()[-1]) == ("queued", "TimeoutError")
