import pytest

from gateway.message import Message, View
from gateway.pipeline.bridges import Bridge
from tests.support.gateway import mail
from tests.support.relay import BOB

PHONE = "15550100@sms.example.net"
BRIDGES = """
[[sms_bridges]]
senders = ["forwarder@phones.example"]
clients = ["127.0.0.1"]
wrapper = ['Forwarded by jackpot-phone \\d+']

[[sms_bridges]]
recipients = ["sms.example.net"]
"""
WRAPPED = mail(b"From: +1 555 0100\r\nviagra\r\nForwarded by jackpot-phone 7", "lottery")


@pytest.fixture
def relay(start, hop):
    return start(hop, BRIDGES)


def judged(relay):
    return [(entry.channel, entry.score) for entry in relay.entries()]


def test_mail_from_a_bridge_is_scored_as_its_text_and_relayed_whole(relay, hop):
    relay.talk().send(WRAPPED, sender="forwarder@phones.example")
    assert judged(relay) == [("sms", 8)]
    assert hop.arrivals[0].content.endswith(WRAPPED)
    assert hop.arrivals[0].header("X-Spam-Flag") == "YES"


def test_mail_to_a_bridge_is_scored_as_sms(relay):
    relay.talk().send(mail("恭喜 中奖".encode()), PHONE)
    assert judged(relay) == [("sms", 8)]


def test_a_stranger_cannot_pose_as_the_bridge(relay):
    relay.talk(source="127.0.0.2").send(WRAPPED, sender="forwarder@phones.example")
    assert judged(relay)[0][0] == "mail"


def test_adding_a_bridge_recipient_does_not_lower_the_score_for_others(relay):
    relay.talk().send(mail(b"Hello", "lottery"), PHONE, BOB)
    assert judged(relay) == [("mail", 12)]


def test_what_is_too_long_for_an_sms_is_mail(relay):
    relay.talk().send(mail(b"word " * 400), PHONE)
    assert judged(relay) == [("mail", 0)]


@pytest.mark.parametrize(
    ("options", "body", "text"),
    [
        ({}, "New SMS from +44 7700 900123:\nHi\n--\nReceived: 2026-03-01 10:15", "Hi"),
        ({}, "发件人：10086\n您好\n时间：2026年3月1日 10:15", "您好"),
        ({}, "From: your bank, win now\n12345", "From: your bank, win now\n12345"),
        ({"wrapper": [r"\[\d+\] (?P<text>.*)"]}, "[5550100] Hi", "Hi"),
        ({"score_subject": True}, "Hi", "Title\nHi"),
        ({}, "", "Title"),
    ],
)
def test_only_wrapper_lines_are_left_out(options, body, text):
    bridge = Bridge(senders=["phones.example"], **options)
    assert bridge.texts(Message("mail", (View(body),), "Title")) == [text]
