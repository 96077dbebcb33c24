import pytest

from tests.support.mime import attachment, html, multipart, part, read

OWN = "Did you really send this?"
SPAM = "Claim your prize today"
REPLY = "Subject: Re: prize"
LURE = (
    '<a href="http://prize.top/">www.paypal.com</a> http://8.8.8.8/ <img src="cid:1">'
    f'<input type="password"><p hidden>{"salt " * 200}</p>'
)
COPY = part(b"Subject: Winner\r\n" + part(SPAM), "message/rfc822")


def quoted(message):
    return "\n".join(view.text for view in message.views if view.kind == "quote")


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("In-Reply-To: <1@example.org>", True),
        ("References: <1@example.org>", True),
        ("Subject: RE: prize", True),
        ("Subject: [club] [ext] Fwd: prize", True),
        ("Subject: FW:prize", True),
        ("Subject: 回复：发票", True),
        ("Subject: =?utf-8?b?6L2s5Y+ROiDlj5Hnpag=?=", True),
        ("From: MAILER-DAEMON@example.org", True),
        ("From: MAILER-DAEMON <>", True),
        ("From: postmaster@example.org", True),
        ("Subject: Reward: prize", False),
        ("Subject: A prize, re: you", False),
        ("From: a@postmaster.example.org", False),
    ],
)
def test_headers_alone_decide_whether_mail_may_quote(header, expected):
    assert read(part(OWN), header).may_quote is expected
    message = read(part(f"{OWN}\n> {SPAM}"), header)
    assert quoted(message) == (f"> {SPAM}" if expected else "")


@pytest.mark.parametrize(
    "quote",
    [
        f"> {SPAM}\n>\n>> again",
        f"On 2 May 2025, Shop wrote:\n\n> {SPAM}",
        f"On Fri, 2 May 2025 at 09:00, Shop <\nshop@example.org> wrote:\n> {SPAM}",
        f"在 2025年5月2日，商店 写道：\n> {SPAM}",
        f"-----Original Message-----\n{SPAM}",
        f"---------- Forwarded message ---------\n{SPAM}",
        f"Begin forwarded message:\n\n{SPAM}",
        f"------------------ 原始邮件 ------------------\n{SPAM}",
        f"From: Shop\nSent: Friday\nTo: Me\n\n{SPAM}",
        f"发件人: 商店\n发送时间: 周五\n\n{SPAM}",
        f"Return-path: <shop@example.org>\nSubject: Winner\n\n{SPAM}",
        f"Received: from example.org\nSubject: Winner\n\n{SPAM}",
    ],
)
@pytest.mark.parametrize("as_html", [False, True])
def test_written_quotes_stand_apart(quote, as_html):
    text = f"{OWN}\n\n{quote}"
    body = html(text.replace("<", "&lt;").replace("\n", "<br>")) if as_html else part(text)
    message = read(body, REPLY)
    assert message.views[0].text == OWN
    assert quoted(message).split() == quote.split()
    assert message.text.split() == ["Re:", "prize", *text.split()]


@pytest.mark.parametrize(
    "container",
    [
        '<blockquote type="cite"><blockquote>Shop</blockquote>{}</blockquote>',
        '<div class="gmail_quote gmail_quote_container"><div>Shop</div>{}</div>',
        '<div class="moz-forward-container">{}</div>',
        '<hr><div id="divRplyFwdMsg"><b>Van:</b> Shop</div><div>{}</div>',
    ],
)
def test_links_and_signals_in_a_quote_are_not_the_senders(container):
    body = html(f"<div>{OWN}</div>{container.format(SPAM + LURE)}")
    whole, reply = read(body), read(body, REPLY)
    own, quote = reply.views
    assert (own.text, own.traits, reply.signals) == (OWN, (), ())
    assert SPAM in quote.text
    assert {"password-field", "much-hidden-text", "link-to-ip-address"} < set(whole.signals)
    assert "link:prize.top" in quote.traits
    assert (quote.traits, reply.links) == (whole.views[0].traits, whole.links)


@pytest.mark.parametrize("layout", ["{own}{quote}", "{quote}{own}"])
def test_a_senders_own_links_and_signals_stay_theirs(layout):
    own = f"<div>{OWN}{LURE}</div>"
    message = read(html(layout.format(own=own, quote=f"<blockquote>{SPAM}</blockquote>")), REPLY)
    alone = read(html(own), REPLY)
    assert (message.views[0], message.signals) == (alone.views[0], alone.signals)
    assert quoted(message) == SPAM


def test_answers_between_quotes_are_own_words():
    text = f"> -----Original Message-----\n> {SPAM}\n{OWN}\n> Act now\n>From here it looks false."
    assert read(part(text), REPLY).views[0].text == f"{OWN}\n>From here it looks false."


def test_prose_that_resembles_a_marker_is_not_one():
    text = f"{OWN}\nFrom: my desk\nThe original message was odd.\nReceived: two parcels\nThanks"
    assert [view.text for view in read(part(text), REPLY).views] == [text]


@pytest.mark.parametrize(
    "body",
    [
        part(f"> {SPAM}"),
        part(f"Look here\nOn 2 May 2025, a friend of yours wrote:\n> {SPAM}"),
        html(f"<p hidden>{OWN}</p><blockquote>{SPAM}{LURE}</blockquote>"),
        multipart("mixed", part(""), COPY),
        multipart("mixed", part(f"> {OWN}"), COPY),
        multipart("mixed", attachment(OWN, "text/plain", "a.txt"), COPY),
    ],
)
def test_a_wrapper_without_words_gains_nothing(body):
    reply, other = read(body, REPLY), read(body)
    assert (reply.views, reply.signals) == (other.views, other.signals)


def test_chinese_own_words_need_no_spaces():
    assert read(part(f"这是真的吗\n> {SPAM}"), REPLY).views[0].text == "这是真的吗"


def test_a_returned_copy_is_a_quote_with_its_defects_and_attachments():
    copy = multipart("mixed", part("lost", "multipart/mixed; boundary=x"), html(SPAM + LURE))
    copy = multipart("mixed", copy, attachment("a", "application/octet-stream", "a.exe"))
    parts = part("We could not deliver this."), part(copy, "message/rfc822")
    bounce = read(multipart("report", *parts, part("Subject: Winner", "text/rfc822-headers")))
    assert [view.kind for view in bounce.views] == ["plain", "quote", "quote", "quote"]
    assert bounce.signals == ()
    signals = read(multipart("mixed", *parts)).signals
    assert {"malformed-mime", "executable-attachment"} < set(signals)


def test_files_attached_to_a_reply_are_the_senders():
    files = attachment(f"{OWN}\n> {SPAM}", "text/plain", "a.txt"), attachment("a", "a/b", "a.exe")
    message = read(multipart("mixed", part(OWN), *files), REPLY)
    assert (quoted(message), message.signals) == ("", ("executable-attachment",))


def test_many_forwarded_messages_stay_quotes():
    copies = (part(part(f"{SPAM} {number}"), "message/rfc822") for number in range(60))
    message = read(multipart("mixed", part(OWN), *copies), REPLY)
    assert [view.kind for view in message.views] == ["plain"] + ["quote"] * 48
    assert (quoted(message).count(SPAM), message.signals) == (60, ())
