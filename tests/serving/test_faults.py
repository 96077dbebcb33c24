"""Mail flows while everything around it fails. Senders retry, as mail servers do, until a 250."""

import contextlib
import itertools
import os
import random
import resource
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from gateway.store.alerts import Alerts
from gateway.store.hold import Hold, held
from gateway.store.models import Registry, activations, versions
from tests.support.gateway import Gateway, mail
from tests.support.models import POINTS, activate, keyword_version
from tests.support.next_hop import HANG_UP, STALL, NextHop
from tests.support.relay import Talk
from tests.support.waiting import wait_for

STAGES = ("connect", "ehlo", "lhlo", "mail", "rcpt", "data", "content", "end", "reply")
FAULTS = ("451 4.3.0 Not now", "421 4.3.2 Going down", HANG_UP, STALL)
TIMEOUT = 1.0
LATE = "may have the message, but it did not answer in time"
CONFIG = f"""
policy.quarantine_at = 10
policy.recipients."strict.example".quarantine_at = 6
hold.retry_seconds = 0.1
judge.poll_seconds = 0.1
smtp.upstream = {{ address = "%s", timeout = {TIMEOUT} }}
smtp.routes."lmtp.example" = {{ address = "%s", protocol = "lmtp", timeout = {TIMEOUT} }}
"""


def content(number):
    word = ("hello", "hello", "hello", "viagra", "lottery")[number % 5]
    return mail(f"{word} {number}\r\n.\r\n.déjà\r\n{'x' * (number % 1500)}".encode(), str(number))


def recipients(number):
    domains = (
        ["example.org"],
        ["example.org", "strict.example"],
        ["lmtp.example"],
        ["lmtp.example", "lmtp.example"],
    )[number % 4]
    return [f"{number}.{index}@{domain}" for index, domain in enumerate(domains)]


def number_of(recipient):
    return int(recipient.partition(".")[0])


class Storm:
    def __init__(self, gateway, database, hops, fault_share):
        self.gateway, self.database, self.fault_share = gateway, database, fault_share
        self.random = random.Random(0)
        self.acknowledged = set()
        self.injected, self.replies = Counter(), Counter()
        # By message: final replies that never reached the sender, or the gateway.
        self.lost_replies = Counter()
        # Messages whose reply came too late, or that a process was sending as it died.
        self.late, self.at_death = set(), set()
        self.over = threading.Event()
        self.next_fault = {stage: itertools.cycle(FAULTS) for stage in STAGES}
        for hop in hops:
            hop.faults = {stage: lambda word, s=stage: self.fault(s, word) for stage in STAGES}

    def fault(self, stage, argument):
        # Connections are rare, as they are pooled.
        share = 0.1 if stage in STAGES[:3] else self.fault_share
        if self.random.random() >= share or self.over.is_set():
            return None
        fault = next(self.next_fault[stage])
        self.injected[stage, fault] += 1
        if stage == "reply":
            self.lost_replies[number_of(argument)] += 1
        return fault

    def send(self, number):
        while number not in self.acknowledged and not self.over.is_set():
            reply = self.attempt(number)
            self.replies[reply[:9]] += 1
            assert not reply.startswith("5"), reply
            if LATE in reply:
                self.late.add(number)
            if reply.startswith("250"):
                self.acknowledged.add(number)
            else:
                time.sleep(0.05)

    def attempt(self, number):
        with contextlib.suppress(OSError), contextlib.closing(Talk(self.gateway.port())) as talk:
            commands = [
                "MAIL FROM:<a@b.example>",
                *(f"RCPT TO:<{to}>" for to in recipients(number)),
            ]
            for command in (*commands, "DATA"):
                if not (reply := talk.say(command)).startswith(("250", "354")):
                    return reply
            self.lost_replies[number] += 1
            reply = talk.say(content(number).replace(b"\n.", b"\n..") + b".")
            self.lost_replies[number] -= bool(reply)
            return reply
        return ""

    def swap_model(self):
        activate(self.database, keyword_version({**POINTS, "new": self.random.random()}))

    def corrupt_model(self):
        version = keyword_version({**POINTS, "damaged": self.random.random()})
        Registry(self.database).add(version)
        with self.database.engine.begin() as connection:
            connection.execute(versions.update().filter_by(name=version.name).values(weights=b"?"))
        with self.database.changing("models") as connection:
            pointer = activations.insert().values(name=version.name, reason="", by_gate=False)
            connection.execute(pointer.values(time=datetime.now(UTC)))
        wait_for(lambda: any(a.key == "model-unusable" for a in Alerts(self.database).list()))

    def kill_gateway(self):
        self.gateway.kill()
        self.note_claims()
        self.gateway.start()

    def kill_worker(self):
        self.note_claims()  # afterwards the admin process would be quick to end them
        os.kill(self.gateway.workers[0], signal.SIGKILL)

    def note_claims(self):
        """The next hop may have these, and no one has recorded it."""
        claimed = (held.c.state == "queued", held.c.claimed_until > datetime.now(UTC))
        copies = Hold(self.database).select(*claimed, limit=1000)
        self.at_death |= {number_of(copy.recipient) for copy in copies}

    def reload(self):
        assert self.gateway.reload(self.gateway.config.read_text())["event"] == "reloaded"

    def fill_disk(self):
        """No file can grow, or be written at all, until several messages have felt it."""
        processes, unlimited = (*self.gateway.workers, self.gateway.admin), resource.RLIM_INFINITY
        before = len(self.gateway.events("the hold cannot be written"))
        for pid in processes:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited))
        while len(self.gateway.events("the hold cannot be written")) < before + 10:
            assert self.attempt(4).startswith("4"), "this one needs the quarantine"
        for pid in processes:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))

    def may_repeat(self):
        """The messages for which some final reply was lost."""
        # A kill takes the last lines of the log along, so the senders have noted theirs too.
        lines = self.gateway.events("message") + self.gateway.events("held copy")
        late = {
            number_of(line.get("recipient") or next(iter(line["recipients"])))
            for line in lines
            if LATE in line["reply"]
        }
        return {*+self.lost_replies, *self.at_death, *self.late, *late}


@pytest.mark.parametrize(
    ("count", "rounds", "fault_share"),
    [(400, 1, 0.03), pytest.param(10_000, 4, 0.01, marks=pytest.mark.acceptance)],
)
@pytest.mark.timeout(1800)
def test_no_acknowledged_message_is_lost_or_altered(
    tmp_path, database, hop, count, rounds, fault_share
):
    with (
        NextHop(lmtp=True) as lmtp,
        Gateway(tmp_path, config=CONFIG % (hop.address, lmtp.address), workers=2) as gateway,
        ThreadPoolExecutor(12) as senders,
    ):
        storm = Storm(gateway, database, (hop, lmtp), fault_share)
        events = (storm.swap_model, storm.fill_disk, storm.corrupt_model, storm.kill_gateway)
        events = (*events, storm.reload, storm.kill_worker, storm.reload, storm.swap_model) * rounds
        try:
            # Each event strikes while its own batch of messages is under way.
            for index, event in enumerate(events):
                batch = range(index * count // len(events), (index + 1) * count // len(events))
                sending = senders.map(storm.send, batch)
                wait_for(
                    lambda batch=batch: len(storm.acknowledged) > batch.start + len(batch) // 5
                )
                event()
                list(sending)
        finally:
            storm.over.set()
        hold = Hold(database)
        quarantined = hold.select(held.c.state == "quarantined", limit=3 * count)
        hold.release([copy.id for copy in quarantined])
        wait_for(lambda: not hold.count(held.c.state != "delivered"), 600)
        assert gateway.stop() == 0

    arrivals = hop.arrivals + lmtp.arrivals
    copies = Counter(to for arrival in arrivals for to in arrival.recipients)
    repeated = {number_of(to) for to, times in copies.items() if times > 1}
    print(
        f"{count} messages, {len(copies)} copies, {len(quarantined)} through quarantine, "
        f"{storm.injected.total()} next-hop faults of {len(storm.injected)} kinds, "
        f"{storm.replies.total() - count} retries, {len(repeated)} messages repeated, "
        f"{len(storm.may_repeat())} with a lost reply"
    )
    assert len(storm.acknowledged) == count
    assert set(copies) == {to for number in range(count) for to in recipients(number)}
    for arrival in arrivals:
        assert arrival.content.endswith(b"\r\n" + content(number_of(arrival.recipients[0])))
    unexplained = {f"{number}.0@" for number in repeated - storm.may_repeat()}
    assert not unexplained, [e for e in gateway.log if any(to in str(e) for to in unexplained)]
    assert len({arrival.header("X-Hauberk-Model") for arrival in arrivals}) > 1
    assert {stage for stage, _ in storm.injected} >= set(STAGES[3:])
    assert not [
        line for line in gateway.log if "traceback" in line and "store" not in line["event"]
    ]
