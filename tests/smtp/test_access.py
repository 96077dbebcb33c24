import struct

import pytest
from pydantic import ValidationError

from gateway.smtp.settings import SmtpSettings
from tests.support.gateway import mail
from tests.support.relay import BOB

GUARDED = """
smtp.domains = ["example.org", ".example.net", "bücher.example"]
smtp.trusted_networks = ["127.0.0.9", "10.0.0.0/8"]
smtp.forwarders = ["127.0.0.1"]
smtp.proxies = ["127.0.0.5"]
"""
OUTSIDE = "eve@elsewhere.example"
XFORWARD = "XFORWARD NAME ADDR PORT PROTO HELO"


def proxy_line(address):
    return f"PROXY TCP4 {address} 192.0.2.25 4000 25\r\n".encode()


def test_a_stranger_reaches_our_domains_and_no_other(start, hop):
    talk = start(hop, GUARDED + "smtp.max_errors = 99").talk(source="127.0.0.2")
    ours = ["Bob@EXAMPLE.org.", "a@b.example.net", "a@xn--bcher-kva.example", "postmaster"]
    assert [reply[:3] for reply in talk.begin(*ours)] == ["250"] * len(ours)
    for address in [
        OUTSIDE,
        "eve@sub.example.org",
        "eve@example.net",
        "eve@.example.net",
        "eve@notexample.org",
        "eve%elsewhere.example@example.org",
        "elsewhere.example!eve@example.org",
        "elsewhere.example!eve",
        '"eve@elsewhere.example"@example.org',
        '"eve@elsewhere.example"',
        "eve@elsewhere.example@example.org",
        "@example.org:eve@elsewhere.example",
        "eve@elsewhere.example(.example.net",
        "eve@elsewhere.example,.example.net",
        "eve@[192.0.2.1]",
        "eve",
    ]:
        assert talk.say(f"RCPT TO:<{address}>") == "554 5.7.1 Relay access denied", address
    talk.data(mail())
    assert hop.arrivals[0].recipients == ours


def test_a_source_route_is_dropped(start, hop):
    start(hop, GUARDED).talk().send(mail(), f"@elsewhere.example,@b.example:{BOB}")
    assert hop.arrivals[0].recipients == [BOB]


def test_only_trusted_networks_send_anywhere(start, hop):
    relay = start(hop, GUARDED)
    assert relay.talk(source="127.0.0.9").send(mail(), OUTSIDE).startswith("250")
    assert relay.talk(source="127.0.0.1").begin(OUTSIDE)[0].startswith("554")


def test_xforward_counts_for_one_message_and_only_from_a_forwarder(start, hop):
    relay = start(hop, GUARDED)
    stranger = relay.talk(source="127.0.0.2")
    assert not any("XFORWARD" in offer for offer in stranger.offers)
    assert stranger.say("XFORWARD ADDR=10.0.0.1").startswith("550 5.7.0")
    assert stranger.begin(OUTSIDE)[0].startswith("554")
    talk = relay.talk()
    talk.say("XFORWARD ADDR=10.0.0.1")
    assert talk.send(mail(), OUTSIDE).startswith("250")
    assert talk.begin(OUTSIDE)[0].startswith("554")


@pytest.mark.parametrize("address", ["192.0.2.7", "[UNAVAILABLE]"])
def test_a_forwarded_stranger_does_not_inherit_the_forwarders_trust(start, hop, address):
    talk = start(hop, 'smtp.trusted_networks = ["127.0.0.1"]').talk()
    talk.say(f"XFORWARD ADDR={address}")
    assert talk.begin(OUTSIDE)[0].startswith("554")


def test_a_proxied_client_is_judged_by_its_own_address(start, hop):
    relay = start(hop, GUARDED.replace('["127.0.0.1"]', '["127.0.0.5"]'))
    stranger = relay.talk(source="127.0.0.5", first=proxy_line("192.0.2.7"))
    assert stranger.say("XFORWARD ADDR=10.0.0.1").startswith("550")
    assert stranger.begin(OUTSIDE)[0].startswith("554")
    version_2 = b"\r\n\r\n\0\r\nQUIT\n\x21\x11" + struct.pack(
        "!H8BHH", 12, *[10, 0, 0, 1] * 2, 9, 25
    )
    assert relay.talk(source="127.0.0.5", first=version_2).send(mail(), OUTSIDE).startswith("250")
    assert "[10.0.0.1]" in hop.arrivals[0].header("Received")


def test_a_proxy_header_is_required_of_proxies_and_ignored_from_others(start, hop):
    relay = start(hop, GUARDED)
    assert relay.talk(source="127.0.0.5", first=b"EHLO a.example\r\n").greeting == ""
    talk = relay.talk(source="127.0.0.2", first=proxy_line("10.0.0.1"), hello=False)
    assert talk.reply().startswith("500")
    talk.say("EHLO a.example")
    assert talk.begin(OUTSIDE)[0].startswith("554")


def test_the_next_hop_learns_the_real_client_by_xforward(start, new_hop):
    hop = new_hop(extensions=["PIPELINING", XFORWARD])
    talk = start(hop).talk()
    talk.say("XFORWARD NAME=mx.sender.example ADDR=IPv6:2001:db8::1 PORT=4000")
    talk.say("XFORWARD HELO=a+0D+0Ab PROTO=ESMTP IDENT=1 SOURCE=REMOTE")
    talk.send(mail())
    talk.send(mail())
    first, second = (arrival.commands[-4] for arrival in hop.arrivals)
    assert first == (
        "XFORWARD HELO=a??b PROTO=ESMTP NAME=mx.sender.example PORT=4000 ADDR=IPV6:2001:db8::1"
    )
    assert "HELO=client.example PROTO=ESMTP NAME=[UNAVAILABLE]" in second
    assert "(mx.sender.example [IPv6:2001:db8::1])" in hop.arrivals[0].header("Received")


@pytest.mark.parametrize(
    ("way", "mark"), [("xclient", "ADDR=127.0.0.{}"), ("proxy", "PROXY TCP4 127.0.0.{} 127.0.0.1 ")]
)
def test_each_client_gets_its_own_onward_connection(start, new_hop, way, mark):
    hop = new_hop(extensions=["XCLIENT NAME ADDR HELO"], proxy=way == "proxy")
    relay = start(hop, f'smtp.upstream.client_info = "{way}"')
    for last, other in ((2, 3), (3, 2)):
        assert relay.talk(source=f"127.0.0.{last}").send(mail()).startswith("250")
        said = "\n".join(hop.arrivals[-1].commands)
        assert mark.format(last) in said
        assert mark.format(other) not in said


def test_mail_waits_if_xclient_is_wanted_and_not_offered(start, hop):
    (reply,) = start(hop, 'smtp.upstream.client_info = "xclient"').talk().begin()
    assert reply.startswith("451")
    assert "XCLIENT" in reply


@pytest.mark.parametrize(
    "trail",
    [b"Received: by a.example\r\n" * 100, b"Received: from a by gateway.example (Hauberk)\r\n" * 5],
)
def test_a_looping_message_is_refused(relay, hop, trail):
    talk = relay.talk()
    assert talk.send(trail + mail()).startswith("554 5.4.6")
    assert talk.send(trail.split(b"\n", 1)[1] + mail()).startswith("250")


def test_a_next_hop_that_is_ourselves_is_seen_at_its_greeting(relay, hop):
    hop.faults["connect"] = "220 gateway.example ESMTP Hauberk this-relay"
    assert "mail loop" in relay.talk().begin()[0]


@pytest.mark.parametrize(
    "given",
    [
        {"listen": "0.0.0.0:25"},
        {"listen": "[::]:25"},
        {"listen": "mail.example.org:25"},
        {"proxies": ["127.0.0.1"]},
        {"trusted_networks": ["0.0.0.0/0"]},
    ],
)
def test_settings_that_make_an_open_relay_are_refused(given):
    with pytest.raises(ValidationError, match="open relay"):
        SmtpSettings(**given)
