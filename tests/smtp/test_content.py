import re
from contextlib import closing
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.smtp import content as blocks
from gateway.smtp.content import Incoming, to_wire
from tests.support.gateway import mail

HEAD = b"Subject: x\r\n\r\n"
awkward = st.lists(st.sampled_from([b"\r", b"\n", b"\r\n", b".", b"\0", b" ", b"a"]), max_size=14)
block_sizes = st.sampled_from([1, 2, 3, 7, 1000])
lines = st.lists(st.sampled_from([b"", b".", b"..", b".a", b"a.", b"a\rb", b"a\0", b"\xff"]))


def received(wire, step):
    """The message, and what came after it."""
    incoming = Incoming()
    for start in range(0, len(wire), step):
        if (after := incoming.add(wire[start : start + step])) is not None:
            return incoming.content(), after + wire[start + step :]
    return None


@settings(derandomize=True, max_examples=1500, deadline=None)
@given(awkward, st.sampled_from([b"", HEAD]), block_sizes)
def test_no_lenient_server_finds_an_early_end_in_what_we_send(pieces, head, block):
    with patch.object(blocks, "BLOCK", block):
        wire = b"".join(to_wire(head + b"".join(pieces)))
    assert wire.endswith(b"\r\n.\r\n")
    for seen in (wire, wire.replace(b"\0", b"")):
        assert [line.rstrip() for line in re.split(rb"\r\n|\r|\n", seen)].count(b".") == 1


@settings(derandomize=True, max_examples=300, deadline=None)
@given(lines, block_sizes, block_sizes)
def test_sound_content_survives_the_wire_however_it_is_cut(body, block, step):
    content = HEAD + b"".join(line + b"\r\n" for line in body)
    with patch.object(blocks, "BLOCK", block):
        assert received(b"".join(to_wire(content)) + b"QUIT", step) == (content, b"QUIT")


@settings(derandomize=True, max_examples=500, deadline=None)
@given(awkward, block_sizes, block_sizes)
def test_what_is_judged_ends_at_the_first_end_mark_and_is_what_is_sent(pieces, block, step):
    wire = b"A: " + b"".join(pieces) + b"\r\n.\r\n"
    with patch.object(blocks, "BLOCK", block):
        content, after = received(wire, step)
    assert after == wire.partition(b"\r\n.\r\n")[2]
    assert b"".join(to_wire(content)) == content.replace(b"\n.", b"\n..") + b".\r\n"


@pytest.mark.parametrize(
    "end", [b"\n.\n", b"\n.\r\n", b"\r\n.\n", b"\r.\r", b"\r.\r\n", b"\r\n.\r", b"\r\n\0.\r\n"]
)
def test_a_smuggled_message_stays_text_in_the_first(relay, hop, end):
    second = b"MAIL FROM:<boss@example.org>\r\nRCPT TO:<cat@example.org>\r\nDATA\r\nPay\r\n"
    talk = relay.talk()
    assert talk.send(HEAD + b"Hello" + end + second).startswith("250")
    assert talk.say("NOOP") == "250 2.0.0 OK"
    (arrival,) = hop.arrivals
    assert arrival.body.endswith(second)
    assert b"." not in re.split(rb"\r\n|\r|\n", arrival.wire.replace(b"\0", b""))


@pytest.mark.parametrize(
    "body",
    [
        b"x" * 300_000 + b"\r\n",
        b".\r\n..\r\n.a\r\n" * 30_000,
        b"a bare\rcarriage return\r\r\nand a \0\r\n",
        "中文 é\r\n".encode("gb18030"),
        b"\r\n\r\n \r\n",
        b"",
    ],
    ids=["long line", "dots", "cr and nul", "8-bit", "blank lines", "empty"],
)
def test_a_body_arrives_unchanged(relay, hop, body):
    with closing(relay.connect()) as client:
        client.sendmail("a@example.org", "b@example.org", HEAD + body)
    assert hop.arrivals[0].body == body


@pytest.mark.parametrize("dots", [b"..a\n..\n", b".a\n.\n"], ids=["stuffed", "not stuffed"])
def test_bare_line_feeds_become_line_ends(relay, hop, dots):
    relay.talk().send(b"Subject: x\n\none\n" + dots + b"two\r\n")
    assert hop.arrivals[0].body == b"one\r\n.a\r\n.\r\ntwo\r\n"


def test_an_empty_message_is_relayed(relay, hop):
    assert relay.talk().send(b"").startswith("250")
    assert hop.arrivals[0].header("X-Spam-Status")


@pytest.mark.parametrize("forgery", [b"A: b\rX-Spam-Flag: NO\r\n", b" X-Spam-Flag: NO\r\n"])
def test_odd_header_lines_cannot_forge_or_extend_our_fields(relay, hop, forgery):
    relay.talk().send(forgery + mail(b"viagra"))
    head = hop.arrivals[0].content.partition(b"\r\n\r\n")[0]
    assert hop.arrivals[0].headers("X-Spam-Flag") == ["YES"]
    assert not re.search(rb"\r(?!\n)", head)


def test_an_mbox_separator_does_not_end_the_headers(relay, hop):
    relay.talk().send(b"From ann Mon Jan  1 00:00:00 2024\r\n" + mail())
    assert hop.arrivals[0].header("X-Mailbox-Line").startswith("From ann")


def test_awkward_corpus_mail_arrives_with_its_body_unchanged(relay, hop, corpora):
    files = [*corpora.glob("spamassassin/train/*/*.eml"), *corpora.glob("modern/train/*/*.eml")]
    messages = [
        raw.replace(b"\n", b"\r\n") for raw in (file.read_bytes() for file in sorted(files))
    ]
    chosen = [
        raw
        for raw in messages
        if raw.count(b"\r") > raw.count(b"\n")
        or b"\n.\r" in raw
        or max(map(len, raw.split(b"\n"))) > 999
    ]
    assert len(chosen) > 20
    with closing(relay.connect()) as client:
        for raw in chosen:
            client.sendmail("a@example.org", "b@example.org", raw)
            body = raw.partition(b"\r\n\r\n")[2]
            assert hop.arrivals[-1].body == (body if body.endswith(b"\n") else body + b"\r\n")
