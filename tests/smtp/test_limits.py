import pytest

from gateway.smtp import server
from tests.support.gateway import mail
from tests.support.relay import BOB, CAT, SENDER
from tests.support.waiting import wait_for

STRANGERS = 'smtp.forwarders = []\nsmtp.domains = ["example.org"]\n'


def test_the_size_limit_is_exact_and_doubled_dots_do_not_count(start, hop):
    relay = start(hop, "limits.size = 1000")
    talk = relay.talk()
    assert talk.say(f"MAIL FROM:<{SENDER}> SIZE=1001").startswith("552 5.3.4")
    content = b"A: b\r\n\r\n" + b"..\r\n" * 330
    assert talk.send(content + b"\r\n").startswith("250")
    assert talk.send(content + b"x\r\n").startswith("552 5.3.4")
    assert [len(arrival.body) for arrival in hop.arrivals] == [1000 - len(b"A: b\r\n\r\n")]
    assert [entry.status for entry in relay.entries(2)] == ["delivered", "rejected"]


def test_data_without_line_ends_is_not_kept_past_the_limit(start, hop):
    relay = start(hop, "limits.size = 100000")
    talk = relay.talk()
    talk.begin()
    talk.say("DATA")
    for _ in range(40):
        talk.socket.sendall(b"x" * 1_000_000)
        (session,) = relay.server._sessions
        assert session.buffered + len(session._reader._buffer) < 1_000_000
    assert talk.say(b"\r\n.").startswith("552 5.3.4")
    assert talk.send(mail()).startswith("250")


def test_large_messages_wait_while_others_fill_the_memory_budget(relay, monkeypatch):
    monkeypatch.setattr(server, "MEMORY_BUDGET", 500_000)
    large = mail((b"x" * 70 + b"\r\n") * 15_000)
    first, second = relay.talk(), relay.talk()
    first.begin()
    first.say("DATA")
    first.socket.sendall(large)
    wait_for(lambda: sum(session.buffered for session in relay.server._sessions) > 500_000)
    assert second.send(large).startswith("452 4.3.1")
    assert second.send(mail()).startswith("250")
    assert first.say(".").startswith("250")
    assert second.send(large).startswith("250")


def test_a_message_past_a_reading_limit_is_refused_and_the_limit_named(start, hop):
    relay = start(hop, "limits.header_size = 450")
    reply = relay.talk().send(b"X-Filler: " + b"x" * 600 + b"\r\n" + mail())
    assert reply.startswith("552 5.3.4")
    assert "header size limit of 450 (id" in reply
    assert not hop.arrivals
    assert (relay.entries()[0].subject, relay.entries()[0].status) == ("Agenda", "rejected")


def test_recipients_past_the_limit_are_asked_to_come_again(start, hop):
    talk = start(hop, "smtp.max_recipients = 1").talk()
    assert [reply[:3] for reply in talk.begin(BOB, CAT)] == ["250", "452"]
    assert talk.data(mail()).startswith("250")


def test_one_client_cannot_take_every_connection(start, hop):
    relay = start(hop, STRANGERS + "smtp.max_connections_per_client = 2\nsmtp.max_connections = 3")
    talks = [relay.talk(source=f"127.0.0.{last}") for last in (2, 2, 2, 3, 4)]
    greetings = [talk.greeting[:9] for talk in talks]
    assert greetings == ["220 gatew", "220 gatew", "421 4.7.0", "220 gatew", "421 4.3.2"]
    talks[0].close()
    wait_for(lambda: relay.talk(source="127.0.0.2").greeting.startswith("220"))


def test_a_client_that_guesses_addresses_is_dropped(start, hop):
    hop.faults["rcpt"] = "550 5.1.1 No such user"
    talk = start(hop, STRANGERS + "smtp.max_errors = 3").talk()
    assert [reply[:3] for reply in talk.begin(BOB, CAT, "dan@example.org")] == ["550"] * 3
    assert talk.reply() == "421 4.7.0 Too many errors"
    assert talk.reply() == ""


def test_a_client_that_never_sends_mail_is_dropped(start, hop):
    talk = start(hop, "smtp.max_recipients = 1").talk()
    talk.socket.sendall(b"NOOP\r\n" * 300)
    assert list(iter(talk.reply, ""))[-1].startswith("421 4.7.0")


@pytest.mark.parametrize("stage", ["greeting", "half a command", "data"])
def test_a_silent_client_is_dropped(start, hop, stage):
    relay = start(hop, "smtp.idle_timeout = 0.5", still_clock=True)
    talk = relay.talk(hello=stage != "greeting")
    if stage == "data":
        talk.begin()
        talk.say("DATA")
    if stage != "greeting":
        talk.socket.sendall(b"MAIL")
    relay.skip(0.6)
    assert talk.reply() == "421 4.4.2 Timeout"


def test_a_slow_message_is_not_idle(start, hop):
    relay = start(hop, "smtp.idle_timeout = 1", still_clock=True)
    talk = relay.talk()
    talk.begin()
    talk.say("DATA")
    for line in mail().splitlines(keepends=True):
        relay.skip(0.3)
        talk.socket.sendall(line)
    assert talk.say(".").startswith("250")
