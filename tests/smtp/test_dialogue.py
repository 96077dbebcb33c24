import socket
import threading

import pytest

from gateway.pipeline import Pipeline
from tests.support.gateway import GTUBE, mail
from tests.support.relay import BOB, CAT, SENDER
from tests.support.waiting import wait_for


def test_a_message_gains_our_headers_and_keeps_every_other_byte(relay, hop):
    reply = relay.talk().send(mail())
    (arrival,) = hop.arrivals
    assert reply == "250 2.0.0 Queued as Q1"
    assert (arrival.sender, arrival.recipients) == (SENDER, [BOB])
    assert arrival.content.endswith(b"\r\n" + mail())
    assert arrival.header("Received").startswith(
        "from client.example (unknown [127.0.0.1]) by gateway.example (Hauberk) with ESMTP id "
    )
    assert arrival.header("X-Spam-Status") == "No, score=0.0 required=5.0"
    assert arrival.header("X-Hauberk-Model").startswith("keyword-")
    assert arrival.header("X-Spam-Flag") is None


@pytest.mark.parametrize("body", [b"viagra", GTUBE])
def test_spam_is_tagged_and_delivered_whatever_headers_it_forges(relay, hop, body):
    forged = b"X-Spam-Flag: NO\r\nx-spam-status : No,\r\n score=-9\r\nX-Hauberk-Model: mine\r\n"
    assert relay.talk().send(forged + mail(body)).startswith("250")
    (arrival,) = hop.arrivals
    assert arrival.headers("X-Spam-Flag") == ["YES"]
    assert [status[:4] for status in arrival.headers("X-Spam-Status")] == ["Yes,"]
    assert b"mine" not in arrival.content


def test_without_a_next_hop_mail_goes_to_a_maildir(start, database):
    assert start().talk().send(mail(), BOB, CAT).startswith("250")
    (file,) = (database.state / "Maildir" / "new").iterdir()
    envelope = f"Return-Path: <{SENDER}>\r\nDelivered-To: {BOB}\r\nDelivered-To: {CAT}\r\n"
    assert file.read_bytes().startswith(envelope.encode())
    assert file.read_bytes().endswith(mail())


def test_a_maildir_that_cannot_be_written_defers(start, database):
    (database.state / "Maildir").write_text("in the way")
    assert start().talk().send(mail()).startswith("451 4.3.0")


def test_a_fault_of_our_own_defers_and_is_not_quoted(relay, hop, monkeypatch):
    async def fail(*_arguments, **_options):
        raise RuntimeError("secret detail")

    talk = relay.talk()
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "assess", fail)
        assert talk.send(mail()) == "451 4.3.0 Internal error; try again later"
    assert talk.send(mail()).startswith("250")
    assert len(hop.arrivals) == 1


def test_connecting_asks_the_dns_nothing(relay, monkeypatch):
    monkeypatch.setattr(socket, "getfqdn", lambda *_: pytest.fail("looked up a name"))
    assert relay.talk().greeting.startswith("220 gateway.example ESMTP")


def test_pipelined_commands_and_messages_get_their_replies_in_order(relay, hop):
    hop.faults["rcpt"] = lambda to: "550 5.1.1 No such user" if "cat" in to else None
    talk = relay.talk()
    one = f"MAIL FROM:<{SENDER}>\r\nRCPT TO:<{CAT}>\r\nRCPT TO:<{BOB}>\r\nDATA\r\n".encode()
    talk.socket.sendall((one + mail() + b".\r\n") * 2 + b"QUIT\r\n")
    codes = [talk.reply()[:3] for _ in range(11)]
    assert codes == ["250", "550", "250", "354", "250"] * 2 + ["221"]
    assert [arrival.recipients for arrival in hop.arrivals] == [[BOB], [BOB]]


def test_a_script_that_closes_its_side_at_once_still_gets_its_replies(relay, hop):
    talk = relay.talk()
    commands = f"MAIL FROM:<{SENDER}>\r\nRCPT TO:<{BOB}>\r\nDATA\r\n".encode()
    talk.socket.sendall(commands + mail() + b".\r\nNOOP")
    talk.socket.shutdown(socket.SHUT_WR)
    assert [reply[:3] for reply in iter(talk.reply, "")] == ["250", "250", "354", "250"]
    assert len(hop.arrivals) == 1


def test_the_null_sender_and_dsn_parameters_are_passed_on_unchanged(relay, hop):
    talk = relay.talk()
    mail_from = "MAIL FROM:<> BODY=8BITMIME RET=HDRS ENVID=Ab+2Bc"
    rcpt = f"RCPT TO:<Bob@Example.org> NOTIFY=SUCCESS,DELAY ORCPT=rfc822;{'b' * 480}@example.org"
    assert [talk.say(mail_from)[:3], talk.say(rcpt)[:3], talk.data(mail())[:3]] == ["250"] * 3
    assert hop.arrivals[0].commands[-3:-1] == [mail_from, rcpt]


def test_international_addresses_pass_with_smtputf8(relay, hop):
    talk = relay.talk()
    talk.say("MAIL FROM:<张三@例子.example> SMTPUTF8")
    rcpt = "RCPT TO:<josé@example.org> ORCPT=utf-8;李\u3000四@例子.example"
    talk.say(rcpt)
    assert talk.data(mail()).startswith("250")
    (arrival,) = hop.arrivals
    assert rcpt in arrival.commands
    assert "MAIL FROM:<张三@例子.example> SMTPUTF8" in arrival.commands
    assert arrival.recipients == ["josé@example.org"]
    assert "with UTF8SMTP" in arrival.header("Received")


def test_only_what_the_next_hop_can_carry_is_offered(start, new_hop):
    full = start(new_hop()).talk().offers
    assert {"PIPELINING", "8BITMIME", "SMTPUTF8", "DSN", "SIZE 52428800"} < full
    plain = new_hop(extensions=["SIZE 9000"])
    talk = start(plain).talk(source="127.0.0.1")
    assert {offer for offer in talk.offers if "XFORWARD" not in offer} == {
        "PIPELINING",
        "ENHANCEDSTATUSCODES",
        "HELP",
        "SIZE 9000",
    }
    talk.say(f"MAIL FROM:<{SENDER}> BODY=8BITMIME RET=FULL")
    assert talk.say("RCPT TO:<josé@example.org>").startswith("553 5.6.7")
    assert talk.say(f"RCPT TO:<{BOB}> NOTIFY=NEVER").startswith("250")
    assert talk.data(mail()).startswith("250")
    assert plain.arrivals[0].commands[-3:-1] == [f"MAIL FROM:<{SENDER}>", f"RCPT TO:<{BOB}>"]


@pytest.mark.parametrize(
    "address",
    [
        "=?utf-8?q?a=0D=0ARCPT_TO:=3Cx=40y=3E?=@example.org",
        '"two words"@example.org',
        "a..b.@example.org",
        "Postmaster",
    ],
)
def test_an_address_is_passed_on_exactly_and_never_decoded(relay, hop, address):
    assert relay.talk().send(mail(), address, sender=address).startswith("250")
    assert (hop.arrivals[0].sender, hop.arrivals[0].recipients) == (address, [address])


@pytest.mark.parametrize(
    ("command", "reply"),
    [
        (b"RCPT TO:<a\rRSET@example.org>", "501 5.1.3"),
        (b'RCPT TO:<"a\rb"@example.org>', "501 5.1.3"),
        (b"RCPT TO:<a\xff@example.org>", "501 5.1.3"),
        (b"RCPT TO:<a@example.org> ORCPT=rfc822;a\rb", "501 5.1.3"),
        (b"RCPT TO:<a@example.org", "501 5.1.3"),
        (b"RCPT TO:<>", "501 5.1.3"),
        (b"RCPT TO:<a@example.org> NOTIFY=SOON", "501 5.5.4"),
        (b"RCPT TO:<a@example.org> NOTIFY=NEVER notify=SUCCESS", "501 5.5.4"),
        (b"RCPT TO:<a@example.org> X=1", "555 5.5.4"),
        (b"RCPT", "501 5.5.4"),
        (b"MAIL FROM:<a@example.org>", "503 5.5.1"),
        (b"DATA", "503 5.5.1"),
        (b"AUTH PLAIN", "500 5.5.2"),
        (b"STARTTLS", "502 5.5.1"),
        (b"WHAT\r250", "500 5.5.2"),
        (b"NOOP " + b"x" * 200_000, "500 5.5.0"),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_a_bad_command_gets_one_clean_reply_and_the_session_goes_on(relay, command, reply):
    talk = relay.talk()
    talk.say(f"MAIL FROM:<{SENDER}>")
    answer = talk.say(command)
    assert answer.startswith(reply)
    assert answer.isprintable()
    assert talk.say(f"RCPT TO:<{BOB}>").startswith("250")


def test_unknown_commands_do_not_end_the_session(relay):
    talk = relay.talk()
    assert {talk.say("XWHAT")[:3] for _ in range(10)} == {"500"}
    assert talk.send(mail()).startswith("250")


def test_replies_to_a_group_go_together_and_none_waits_for_a_command_to_come(relay):
    talk = relay.talk()
    talk.socket.sendall(f"MAIL FROM:<{SENDER}>\r\nRCPT TO:<{BOB}>\r\nRCPT TO:".encode())
    assert talk.socket.recv(1000) == b"250 2.1.0 OK\r\n250 2.1.5 OK\r\n"


def test_smtputf8_is_not_offered_without_8bitmime(start, new_hop):
    assert "SMTPUTF8" not in start(new_hop(extensions=["SMTPUTF8"])).talk().offers


def test_an_original_recipient_is_put_in_ascii_for_a_hop_without_smtputf8(start, new_hop):
    hop = new_hop(extensions=["DSN"])
    talk = start(hop).talk()
    talk.say(f"MAIL FROM:<{SENDER}>")
    talk.say(f"RCPT TO:<{BOB}> ORCPT=utf-8;李é@example.org")
    talk.data(mail())
    assert hop.arrivals[0].commands[-2].endswith(r"ORCPT=utf-8;\x{674E}\x{E9}@example.org")


def test_a_hostile_helo_name_stays_inside_its_place_in_received(relay, hop):
    talk = relay.talk()
    talk.say(b"EHLO a\rX-Spam-Flag: NO (by b)")
    talk.send(mail())
    assert hop.arrivals[0].header("Received").startswith("from a?X-Spam-Flag:?NO??by?b? (unknown")


def test_rset_and_a_repeated_recipient_leave_nothing_behind(relay, hop):
    talk = relay.talk()
    talk.begin(CAT)
    talk.say("RSET")
    talk.send(mail(), BOB, BOB)
    assert [arrival.recipients for arrival in hop.arrivals] == [[BOB]]


def test_a_message_that_is_cut_off_goes_nowhere(relay, hop):
    talk = relay.talk()
    talk.begin()
    talk.say("DATA")
    talk.socket.sendall(mail())
    talk.close()
    wait_for(lambda: not relay.server.is_busy)
    assert not hop.arrivals


def test_a_delivery_outlives_the_idle_timer(start, hop):
    relay = start(hop, "smtp.idle_timeout = 0.5", still_clock=True)
    hop.faults["end"] = lambda _: relay.skip(1.5)
    assert relay.talk().send(mail()).startswith("250")


def test_a_delivery_outlives_its_client(relay, hop):
    talk = relay.talk()
    hop.faults["end"] = lambda _: (talk.close(), threading.Event().wait(0.2), None)[-1]
    talk.begin()
    talk.say("DATA")
    talk.socket.sendall(mail() + b".\r\n")
    assert relay.entries()[0].status == "delivered"


def test_history_has_the_facts_and_no_body(relay, hop):
    talk = relay.talk()
    talk.send(b"Message-ID: <one@sender.example>\r\n" + mail(b"lottery", "=?utf-8?b?5L2g5aW9?="))
    talk.send(mail())
    spam, ham = relay.entries(2)
    assert (spam.door, spam.channel, spam.client) == ("smtp", "mail", "127.0.0.1")
    assert (spam.sender, spam.recipients, spam.subject) == (SENDER, {BOB: "tag"}, "你好")
    assert "one@sender.example" in spam.message_id
    assert (spam.score, spam.status, spam.reply) == (12, "delivered", "250 2.0.0 Queued as Q1")
    assert ["word", "lottery", 12] in spam.evidence
    assert spam.id in hop.arrivals[0].header("Received")
    assert (ham.action, ham.evidence) == ("deliver", [])
    assert relay.history.body(spam.id) is None


def test_bodies_are_kept_when_the_admin_opts_in(start, hop):
    relay = start(hop, "history.body_days = 2")
    relay.talk().send(mail())
    assert relay.history.body(relay.entries()[0].id) == mail()
