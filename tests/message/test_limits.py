from contextlib import suppress

import pytest

from gateway.message import LimitExceeded, Limits, Reader
from tests.support.mime import html, multipart, part, read


def nested(depth):
    raw = part("offer")
    for level in range(depth):
        raw = multipart("mixed", raw) if level % 2 else part(raw, "message/rfc822")
    return raw


RULES = "".join(f"#a{number} b{{color:red}}" for number in range(1000))
ELEMENTS = "".join(f'<b id="a{number}"></b>' for number in range(1000))
PAST_A_LIMIT = {
    "header size": b"X: y\r\n" * 200_000 + part("offer"),
    "parts": multipart("mixed", *[part("a")] * 2001),
    "nesting": nested(60),
    "html nesting": html("<div>" * 5000),
    "html elements": html("<br>" * 1_000_010),
    "style matches": html(f"<style>{RULES}</style>{ELEMENTS}"),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_message_past_a_default_limit_is_refused_by_name(limit):
    with pytest.raises(LimitExceeded, match=f"over the {limit} limit"):
        read(PAST_A_LIMIT[limit])


@pytest.mark.parametrize("limit", ["size", "expansion", "text"])
def test_limits_can_be_lowered(limit):
    with pytest.raises(LimitExceeded, match=f"over the {limit} limit of 4"):
        read(nested(3), limits=Limits(**{limit: 4}))


@pytest.mark.parametrize(
    "before", ["<div hidden>" * 5000, "</p><body>" * 200, "<a hidden><!-- a"], ids=len
)
def test_a_page_leaves_nothing_behind_for_the_next(before):
    with suppress(LimitExceeded):
        read(html(before))
    assert read(html("<p>offer<b hidden>salt</b></p>")).text == "offer"


def test_an_sms_has_a_size_limit_too():
    with pytest.raises(LimitExceeded, match="size"):
        Reader(Limits(size=4)).read(b"offer", "sms")


def test_the_deepest_nesting_allowed_is_read():
    assert read(nested(100), limits=Limits(nesting=100)).text == "offer"


@pytest.mark.parametrize("wrong", [{"parts": 0}, {"nesting": 101}])
def test_a_limit_that_cannot_work_is_an_error(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Limits(**wrong)
