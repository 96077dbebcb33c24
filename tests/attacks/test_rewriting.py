import email
import email.policy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hardening.attacks.draft import AFTER, BEFORE, Draft, Move
from hardening.attacks.words import payload, words
from tests.support.attacking import ATTACHMENT, CHINESE, PAYLOAD, READER, example, rich_mail, sms


def html_mail(page, charset="utf-8"):
    head = f"Subject: Hello\nContent-Type: text/html; charset={charset}\n\n"
    return example(head.encode() + page.encode(charset))


def shouted(draft):
    return [Move(place, word.upper()) for place, word in enumerate(draft.words)]


def test_links_numbers_and_amounts_are_not_words():
    text = "Win 500 pounds at bit.ly/free-cash or WWW.Cash.example, text WIN2 to a.b@example.org"
    assert words(text) == ["Win", "at", "or", "text", "to"]


def test_chinese_is_cut_into_words_around_its_amounts():
    assert words("公司办理贷款五千元起，9折优惠") == ["公司", "办理", "贷款", "起", "优惠"]


def test_an_unedited_rewrite_reads_as_the_original():
    mail = rich_mail()
    draft = Draft(mail, READER)
    assert READER.read(draft.raw()) == draft.message() == mail.message


def test_one_edit_reaches_every_alternative():
    draft = Draft(rich_mail(), READER)
    [place] = draft.places["cash"]
    moves = [Move(place, "c@sh"), Move(draft.places["Urgent"][0], "Ürgent")]
    read = READER.read(draft.raw(moves))
    assert {view.kind for view in read.views} >= {"plain", "html"}
    assert all("c@sh" in view.text and "cash" not in view.text for view in read.views)
    assert read.subject == "Ürgent notice for our winner"
    assert read == draft.message(moves)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_headers_markup_link_targets_and_attachments_stay(newline):
    original = example(rich_mail().raw.replace(b"\n", newline))
    draft = Draft(original, READER)
    raw = draft.raw(shouted(draft))
    for line in original.raw.split(newline * 2)[0].split(newline):
        assert line.startswith(b"Subject") or line + newline in raw
    assert raw.count(b"\n") == raw.count(newline)
    mail = email.message_from_bytes(raw, policy=email.policy.default)
    page = mail.get_body(("html",)).get_content()
    assert '<p class="a">DEAR WINNER' in page
    assert f'<a href="{PAYLOAD[0]}">OPEN</a>' in page
    assert [part.get_content() for part in mail.iter_attachments()] == [ATTACHMENT]


def test_hidden_text_and_style_sheets_cost_no_budget():
    page = "<style>p{color:red}</style><p>seen</p><p style='display:none'>unseen</p><!-- note -->"
    assert Draft(html_mail(page), READER).words == ["Hello", "seen"]


def test_an_edit_stays_text_in_html():
    draft = Draft(html_mail("<p>caf&eacute; &lt;b&gt; now</p>"), READER)
    raw = draft.raw([Move(draft.places["now"][0], "<i>n&ow")])
    assert READER.read(raw).views[0].text == "café <b> <i>n&ow"


def test_a_legacy_charset_can_take_any_edit():
    draft = Draft(html_mail("<p>代开发票</p>", "gb2312"), READER)
    assert "發票" in READER.read(draft.raw([Move(len(draft.words) - 1, "發票")])).text


@pytest.mark.parametrize("page", ["<html><body><p>middle</p></body></html>", "middle"])
def test_padding_is_visible_on_both_sides_of_a_page(page):
    draft = Draft(html_mail(page), READER)
    raw = draft.raw([Move(BEFORE, "first", True), Move(AFTER, "last", True)])
    assert READER.read(raw).views[0].text.split() == ["first", "middle", "last"]


def test_latin_letters_are_kept_off_a_link_in_chinese_text():
    draft = Draft(sms(CHINESE), READER)
    raw = draft.raw([Move(place, "pinyin") for place in range(len(draft.words))])
    assert payload(raw.decode()) >= {"www.example.cn", "13800138000"}


def test_edits_mark_what_changed():
    draft = Draft(rich_mail(), READER)
    moves = [Move(draft.places["cash"][0], "csah"), Move(draft.places["Visit"][0], "lunch", True)]
    text, edits = draft.shown([*moves, Move(AFTER, "thanks", True)])
    marked = [(edit.before, text[edit.start : edit.end].strip()) for edit in edits]
    assert marked == [("cash", "csah"), ("", "lunch"), ("", "thanks")]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(st.characters(exclude_categories=["Cs", "Co"]), max_size=60))
def test_any_text_message_is_written_as_the_search_saw_it(text):
    original = sms(text)
    draft = Draft(original, READER)
    assert draft.message() == original.message
    moves = shouted(draft)
    assert READER.read(draft.raw(moves), "sms").views == draft.message(moves).views


def test_every_odd_mime_message_can_be_rewritten(corpora):
    paths = sorted((corpora / "mime").rglob("*.eml"))
    assert len(paths) > 100
    for path in paths:
        draft = Draft(example(path.read_bytes()), READER)
        assert READER.read(draft.raw(shouted(draft))).views, path


@pytest.mark.parametrize(
    "marker",
    [
        "-----Original Message-----",
        "-----原始邮件-----",
        "Received: from mail.example.org",
        "Return-Path: <sender@example.org>",
        "DKIM-Signature: v=1",
    ],
)
def test_a_reply_keeps_its_quote_apart(marker):
    head = "Subject: Re: hello\nContent-Type: text/plain; charset=utf-8"
    original = example(f"{head}\n\nLook at this one\n\n{marker}\nClaim your prize\n".encode())
    draft = Draft(original, READER)
    assert original.message.views[-1].kind == "quote"
    assert READER.read(draft.raw(shouted(draft))) == draft.message(shouted(draft))
