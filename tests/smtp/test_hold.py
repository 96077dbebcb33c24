import time
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy.exc import OperationalError

from gateway.envelope import Envelope
from gateway.store.alerts import Alerts
from gateway.store.claims import Claims
from gateway.store.history import History
from gateway.store.hold import Copy, Hold
from tests.support.gateway import mail
from tests.support.next_hop import HANG_UP
from tests.support.relay import BOB, CAT
from tests.support.waiting import wait_for

LMTP = 'smtp.upstream.protocol = "lmtp"\nhold.retry_seconds = 0.05\n'
QUARANTINE = "policy.quarantine_at = 10\n"


@pytest.fixture(autouse=True)
def patient_with_the_store(monkeypatch):
    """Each of these gives up on a write after a few seconds, which a busy disk can take."""
    monkeypatch.setattr("gateway.smtp.splitting._TIDY_WAIT_SECONDS", 60)
    monkeypatch.setattr("gateway.delivery.retries._HISTORY_LAG", timedelta(seconds=60))


def disk_full(*_arguments):
    raise OperationalError("INSERT", {}, OSError("database or disk is full"))


def for_cat(fault):
    return lambda recipient: fault if "cat" in recipient else None


def held(relay):
    return sorted((copy.recipient, copy.state) for copy in relay.hold.select())


def delivered(hop):
    return sorted(to for arrival in hop.arrivals for to in arrival.recipients)


def test_quarantine_is_stored_before_the_250_and_a_release_delivers_once(start, hop):
    relay = start(hop, QUARANTINE + "policy.subject_tag_at = 5")
    talk = relay.talk()
    talk.say("MAIL FROM:<> ENVID=e1")
    talk.say(f"RCPT TO:<{BOB}> NOTIFY=NEVER")
    assert talk.data(mail(b"lottery")).startswith("250")
    (copy,) = relay.hold.select()
    assert (copy.state, copy.subject, copy.score) == ("quarantined", "Agenda", 12)
    assert relay.entries()[0].status == "quarantined"
    assert not hop.arrivals
    assert [relay.hold.release([copy.id]) for _ in range(2)] == [[copy.id], []]
    wait_for(lambda: relay.entries()[0].status == "delivered")
    assert relay.hold.release([copy.id]) == []
    (arrival,) = hop.arrivals
    assert arrival.content.endswith(mail(b"lottery"))
    assert arrival.commands[-3:-1] == ["MAIL FROM:<> ENVID=e1", f"RCPT TO:<{BOB}> NOTIFY=NEVER"]
    assert (arrival.header("X-Spam-Flag"), arrival.header("X-Spam-Level")) == (None, "")
    assert arrival.header("X-Spam-Status") == "No, score=12.0 required=5.0"
    assert relay.hold.body(copy.id) is None


def test_history_follows_a_delivery_that_was_quicker_than_its_row(start, hop, monkeypatch):
    add = History.add
    monkeypatch.setattr(History, "add", lambda *rows: (hop.wait(), time.sleep(0.3), add(*rows)))
    relay = start(hop, QUARANTINE)
    relay.talk().send(mail(b"lottery"))
    relay.hold.release([copy.id for copy in relay.hold.select()])
    assert wait_for(lambda: relay.entries()[0].status == "delivered")


def test_a_held_address_cannot_carry_a_second_command(relay, hop):
    envelope = Envelope("", (f"{BOB}>\r\nRCPT TO:<{CAT}",))
    # An old one, or the retries would wait for its row in the history.
    created = datetime.now(UTC) - timedelta(hours=1)
    relay.hold.add((mail(), [Copy("id", "queued", envelope, created=created)]))
    wait_for(lambda: relay.hold.select()[0].state == "failed")
    assert not hop.arrivals


def test_spam_is_refused_when_every_recipient_refuses_it(start, hop):
    relay = start(hop, "policy.reject_at = 10")
    talk = relay.talk()
    assert talk.send(mail(b"lottery"), BOB, CAT).startswith("550 5.7.1")
    assert talk.send(mail(), CAT).startswith("250")
    assert (delivered(hop), held(relay)) == ([CAT], [])


def test_where_policies_disagree_the_refusing_recipients_copy_is_quarantined(start, hop):
    relay = start(hop, f'policy.recipients."{CAT}".reject_at = 10')
    assert relay.talk().send(mail(b"lottery"), BOB, CAT).startswith("250")
    assert (delivered(hop), held(relay)) == ([BOB], [(CAT, "quarantined")])


def test_each_recipient_gets_the_copy_that_their_policy_makes(start, hop):
    relay = start(hop, f'policy.recipients."{CAT}".subject_tag_at = 5')
    assert relay.talk().send(mail(b"lottery"), BOB, CAT).startswith("250")
    subjects = sorted((*each.recipients, each.header("Subject")) for each in hop.arrivals)
    assert subjects == [(BOB, "Agenda"), (CAT, "[SPAM] Agenda")]
    assert held(relay) == []


def test_a_deferred_message_leaves_no_copy_in_quarantine(start, hop):
    relay = start(hop, f'policy.recipients."{CAT}".quarantine_at = 10')
    hop.faults["end"] = "452 4.3.1 Full"
    assert relay.talk().send(mail(b"lottery"), BOB, CAT) == "452 4.3.1 Full"
    assert held(relay) == []


@pytest.mark.parametrize("fault", ["452 4.2.2 Mailbox full", HANG_UP])
def test_a_recipient_that_lmtp_defers_is_retried_alone(start, new_hop, database, fault):
    hop = new_hop(lmtp=True)
    hop.faults["end"] = for_cat(fault)
    relay = start(hop, LMTP)
    assert relay.talk().send(mail(), BOB, CAT).startswith("250")
    assert (delivered(hop), held(relay)) == ([BOB], [(CAT, "queued")])
    wait_for(Alerts(database).list)
    hop.faults.clear()
    wait_for(lambda: held(relay) == [(CAT, "delivered")] and not Alerts(database).list())
    assert delivered(hop) == [BOB, CAT]
    assert hop.arrivals[0].content == hop.arrivals[1].content


def test_a_recipient_that_lmtp_refuses_is_kept_for_the_admin(start, new_hop, database):
    hop = new_hop(lmtp=True)
    hop.faults["end"] = for_cat("552 5.2.2 Over quota")
    relay = start(hop, LMTP)
    assert relay.talk().send(mail(), BOB, CAT).startswith("250")
    assert held(relay) == [(CAT, "failed")]
    assert "Over quota" in relay.entries()[0].reply
    assert wait_for(Alerts(database).list)[0].key == "hold"


def test_when_lmtp_takes_no_one_the_sender_keeps_the_message(start, new_hop):
    hop = new_hop(lmtp=True)
    hop.faults["end"] = lambda to: "550 5.2.1 Closed" if to == BOB else "452 4.2.2 Full"
    relay = start(hop, LMTP)
    assert relay.talk().send(mail(), BOB, CAT).startswith("452")
    assert held(relay) == []


def test_without_a_store_what_needs_it_waits_and_the_rest_flows(start, new_hop, monkeypatch):
    hop = new_hop(lmtp=True)
    relay = start(hop, LMTP + QUARANTINE)
    talk = relay.talk()
    with monkeypatch.context() as patch:
        patch.setattr(Hold, "add", disk_full)
        patch.setattr(History, "add", disk_full)
        assert talk.send(mail(b"lottery")).startswith("451")
        assert talk.send(mail(), BOB, CAT).startswith("451")
        assert talk.send(mail(), BOB).startswith("250")
    assert delivered(hop) == [BOB]
    assert [entry.status for entry in relay.entries(3)] == ["deferred", "deferred", "delivered"]


def test_a_disk_that_stays_full_past_a_lease_makes_no_second_copy(start, hop, monkeypatch):
    copy = Copy("id", "queued", Envelope("", (BOB,)), claimed_until=datetime.now(UTC))
    claim, is_full = Claims.waiting, True

    def claim_unless_full(*arguments, **options):
        refused.append(is_full)
        return disk_full() if is_full else claim(*arguments, **options)

    refused = []
    monkeypatch.setattr(Claims, "waiting", claim_unless_full)
    relay = start(hop, still_clock=True)
    wait_for(lambda: refused)
    relay.hold.add((mail(), [copy]))  # a worker has delivered it, and cannot say so
    is_full = False
    for _ in range(20):  # two turns of the retries
        relay.skip(0.05)
        time.sleep(0.02)  # for the store's threads
    relay.hold.delete([copy.id])
    wait_for(lambda: relay.skip(0.5) or False in refused)
    assert not hop.arrivals


class TestBehindPostfix:
    def test_speed_adjust_never_hears_of_one_recipient_being_refused(self, start, hop, new_hop):
        other = new_hop()
        hop.faults["rcpt"] = for_cat("550 5.1.1 No such user")
        config = f'smtp.behind = "speed_adjust"\nsmtp.routes."example.net" = "{other.address}"'
        relay = start(hop, config)
        assert relay.talk().send(mail(), BOB, CAT, "dan@example.net").startswith("250")
        assert (delivered(hop), delivered(other)) == ([BOB], ["dan@example.net"])
        assert held(relay) == [(CAT, "failed")]
        assert relay.talk().send(mail(), CAT).startswith("550 5.1.1")

    def test_postfix_decides_on_relaying_and_its_users_are_not_judged(self, start, hop):
        relay = start(hop, 'smtp.behind = "proxy_filter"\nsmtp.domains = ["example.org"]')
        talk = relay.talk()
        login = b"Received: from a\r\n\tby mx.example.org (Postfix) with ESMTPSA id 1\r\n"
        for trail in (login, login.replace(b"ESMTPSA", b"ESMTPS") + login):
            talk.say("XFORWARD ADDR=192.0.2.7")
            assert talk.send(trail + mail(b"lottery"), "eve@elsewhere.example").startswith("250")
        talk.send(login + mail(b"lottery"))
        assert [each.header("X-Spam-Flag") for each in hop.arrivals] == [None, "YES", "YES"]

    def test_a_queue_that_has_shown_itself_gets_no_refusal_before_the_content(self, start, hop):
        relay = start(hop, "limits.size = 5000")
        queued = b"Received: by client.example (Postfix)\r\n\tid 4F2A1\r\n"
        assert relay.talk().send(queued + mail()).startswith("250")
        talk = relay.talk()
        assert not any(offer.startswith("SIZE") for offer in talk.offers)
        assert talk.send(queued + mail(b"x" * 900_000), sender="a" * 700).startswith("250")
        assert hop.arrivals[1].header("X-Spam-Flag") == "YES"
        assert talk.send(mail(b"x" * 9000)).startswith("552"), "this one can be refused"
        assert "SIZE 5000" in talk.say("EHLO other.example")

    @pytest.fixture
    def after_queue(self, start, hop):
        return start(
            hop, 'smtp.behind = "content_filter"\npolicy.reject_at = 15\nlimits.size = 5000'
        )

    @pytest.mark.parametrize("content", [mail(b"jackpot"), b"Received: a\r\n" * 100 + mail()])
    def test_after_the_queue_a_refusal_becomes_quarantine(self, after_queue, content):
        assert after_queue.talk().send(content).startswith("250")
        assert held(after_queue) == [(BOB, "quarantined")]

    def test_after_the_queue_a_message_past_a_limit_is_tagged(self, after_queue, hop):
        talk = after_queue.talk()
        assert not any(offer.startswith("SIZE") for offer in talk.offers)
        assert talk.send(mail(b"x" * 9000)).startswith("250")
        assert hop.arrivals[0].header("X-Spam-Flag") == "YES"

    @pytest.mark.parametrize("stage", ["mail", "rcpt", "end"])
    def test_after_the_queue_what_the_next_hop_refuses_is_held(self, after_queue, hop, stage):
        hop.faults[stage] = "550 5.7.1 No"
        talk = after_queue.talk()
        assert talk.send(mail(), BOB).startswith("250")
        assert talk.send(mail(b"viagra"), CAT).startswith("250")
        assert held(after_queue) == [(BOB, "failed"), (CAT, "quarantined")]
        hop.faults[stage] = "450 4.7.1 Not now"
        assert talk.send(mail(), BOB).startswith("450")
        assert talk.say("MAIL FROM:<a").startswith("451 4.1.7")
