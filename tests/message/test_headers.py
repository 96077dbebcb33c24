import pytest

from gateway.message import Reader
from gateway.message.headers import header_fields, split_message
from tests.support.mime import part, read

BODY = part("hello")


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("=?utf-8?q?caf=C3=A9_au?= lait", "café au lait"),
        ("=?UTF-8?B?Vmlh?=\r\n =?iso-8859-1?Q?gra?=", "Viagra"),
        ("=?utf-8?b?5L2g5Q==?= =?utf-8?b?pb0=?=", "你好"),
        ("=?gb2312?b?6UY?=", "镕"),
        ("=?nonsense*en?q?offer?=", "offer"),
        ("=?utf-8?q?a=0D=0ABcc:_b=1B?=", "a Bcc: b"),
        ("你好", "你好"),
    ],
)
def test_subjects_are_decoded(written, shown):
    assert read(BODY, f"Subject: {written}").subject == shown


def test_raw_header_bytes_take_the_charset_of_the_body():
    raw = "Subject: 发票\r\n".encode("gbk") + part("hello", "text/plain; charset=gb2312")
    assert Reader().read(raw).subject == "发票"


def test_a_second_subject_does_not_escape():
    message = read(BODY, "Subject: minutes", "Subject: offer")
    assert message.subject == "minutes offer"
    assert message.signals == ("repeated-from-or-subject",)


@pytest.mark.parametrize("tagged", ["[SPAM] Re: hi", "Re: [SPAM] hi", "[SPAM] Re: [SPAM] hi"])
def test_our_subject_tag_is_removed(tagged):
    assert read(BODY, f"Subject: {tagged}", subject_tags=("[SPAM] ",)) == read(
        BODY, "Subject: Re: hi"
    )


@pytest.mark.parametrize(
    ("written", "name", "address"),
    [
        ("a@example.org", "", "a@example.org"),
        ("a@example.org (Sales)", "Sales", "a@example.org"),
        ('"Sales, UK" <a@example.org>', "Sales, UK", "a@example.org"),
        ('"<b@example.net>" <a@example.org>', "<b@example.net>", "a@example.org"),
        ("=?utf-8?q?=3Cb=40example.net=3E?= <a@example.org>", "<b@example.net>", "a@example.org"),
        ("Mailer <>", "Mailer", ""),
    ],
)
def test_the_sender_is_the_real_address(written, name, address):
    message = read(BODY, f"From: {written}")
    assert (message.sender_name, message.sender) == (name, address)


SENT = (
    "Received: from out.shop.org ([192.0.2.7]) by mx.shop.org; Mon, 2 Nov 2026 10:00:00 +0000",
    "Message-ID: <1@mail.shop.org>",
    "List-Id: News <news.shop.org>",
    "X-Mailer: Mutt 2.1",
)


def test_routing_tokens_name_the_path_and_no_date():
    routing = set(read(BODY, *SENT).routing)
    assert {token for token in routing if not token.startswith("header:")} == {
        "received:shop.org",
        "received-network:192.0.2",
        "message-id:shop.org",
        "list-id:news.shop.org",
        "mailer:mutt",
    }


def test_headers_added_at_this_site_change_nothing():
    added = (
        "Return-Path: <a@shop.org>",
        "Delivered-To: b@site.org",
        "Received: from gateway.site.org ([10.0.0.2]) by imap.site.org",
        "Received: from mx.shop.org ([192.0.2.8])\r\n\tby gateway.site.org (Hauberk) with ESMTP",
        "X-Spam-Flag: YES",
        "X-Hauberk-Model: a",
        "X-Rspamd-Action: reject",
        "X-Gmail-Labels: Spam",
        "X-Mozilla-Status: 0001",
        "Status: RO",
    )
    assert read(BODY, *added, *SENT) == read(BODY, *SENT)


def test_the_splitter_keeps_each_field_byte_for_byte():
    head, body = split_message(b"A: 1\r\n\t2\r\nB-c : \xff\n\r\nD: 3\r\n")
    assert header_fields(head) == [(b"a", b"A: 1\r\n\t2\r\n"), (b"b-c", b"B-c : \xff\n")]
    assert body == b"D: 3\r\n"
