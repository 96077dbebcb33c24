import pytest

from gateway.corrections import Corrections
from gateway.judge.verdicts import verdict_for
from gateway.learning import learn
from gateway.message import Reader
from gateway.store.labels import Labels
from tests.support.models import activate, mail
from tests.support.prose import prose, reworded

READER = Reader()
MISSED = prose("missed")
# The model flags this for one word, and it is long enough to hide a short spam in.
NEWS = "lottery " + prose("news", 400)
LINKS = " https://example.org/orders/17 https://bit.ly/ours call 020 7946 0000 by 2026-03-01"


@pytest.fixture
def is_spam(database):
    version = activate(database)

    def judge(raw, recipients=(), channel="mail"):
        verdict = verdict_for(READER, version, raw, channel, explain=False)
        return Corrections(Labels(database).overrides()).apply(raw, verdict, recipients).spam

    return judge


def html(words, target):
    return mail(f'<p>{words}</p><a href="{target}">Read on</a>', subtype="html")


def test_a_spam_correction_covers_near_duplicates_from_any_sender(database, is_spam):
    learn(database, READER, mail(MISSED + " ref 1234"), "mail", spam=True)
    assert is_spam(mail(reworded(MISSED, 5, 30) + " ref 98", sender="other@example.net"))
    assert not is_spam(mail(prose("unrelated")))


def test_a_chinese_sms_correction_covers_near_duplicates(database, is_spam):
    text = "尊敬的用户您好，本店周年庆全场商品{}折起，到店即送精美礼品一份，欢迎{}前来选购"
    learn(database, READER, text.format(5, "您").encode(), "sms", spam=True)
    assert is_spam(text.format(38, "你").encode(), channel="sms")
    assert not is_spam("今晚我们到店里吃饭，欢迎你来".encode(), channel="sms")


def test_a_spam_correction_spares_a_forward_that_quotes_it(database, is_spam):
    learn(database, READER, mail(MISSED), "mail", spam=True)
    assert not is_spam(mail("Is this real?\n> " + MISSED, subject="Fwd: Hello"))


def test_a_phish_correction_spares_the_mail_that_it_copied(database, is_spam):
    page = '<p>{}</p><a href="https://{}/login">https://madeup-bank.com/login</a>'
    phish, honest = (page.format(MISSED, host) for host in ("steal.madeup.net", "madeup-bank.com"))
    learn(database, READER, mail(phish, subtype="html"), "mail", spam=True)
    assert is_spam(mail(phish.replace("steal", "grab"), subtype="html"))
    assert not is_spam(mail(honest, subtype="html"))


@pytest.mark.parametrize("subject", ["", "Invoice attached"])
def test_a_message_with_few_words_corrects_only_itself(database, is_spam, subject):
    learn(database, READER, mail("1", subject), "mail", spam=True)
    assert is_spam(mail("1", subject))
    assert not is_spam(mail("2", subject))


def test_spam_in_another_part_does_not_ride_on_a_ham_correction(database, is_spam):
    def both(plain):
        parts = (
            f"--b\nContent-Type: text/{kind}\n\n{text}\n"
            for kind, text in (("plain", plain), ("html", NEWS))
        )
        return (
            f"Content-Type: multipart/alternative; boundary=b\n\n{''.join(parts)}--b--\n".encode()
        )

    learn(database, READER, both("See the HTML part"), "mail", spam=False)
    assert not is_spam(both("See our HTML part"))
    assert is_spam(both(MISSED))


def test_a_ham_correction_covers_the_senders_next_such_message(database, is_spam):
    learn(database, READER, mail(NEWS + LINKS), "mail", spam=False)
    assert not is_spam(mail(NEWS + LINKS))
    assert not is_spam(mail(reworded(NEWS, 9) + LINKS.replace("17", "18").replace("-03-", "-04-")))


@pytest.mark.parametrize(
    "raw",
    [
        pytest.param(mail(NEWS + LINKS + " send me your password today"), id="appended"),
        pytest.param(mail("send me your password today " + NEWS + LINKS), id="prepended"),
        pytest.param(mail(reworded(NEWS, *range(100, 120)) + LINKS), id="words replaced"),
        pytest.param(mail(NEWS + LINKS + " jackpot"), id="one spam word"),
        pytest.param(mail(NEWS + LINKS.replace("example.org", "example.net")), id="other host"),
        pytest.param(mail(NEWS + LINKS.replace("ours", "mine")), id="other short link"),
        pytest.param(mail(NEWS + LINKS.replace("17", "17?to=http://x.example")), id="redirect"),
        pytest.param(mail(NEWS + LINKS.replace("0000", "0999")), id="other phone"),
        pytest.param(mail(NEWS + LINKS + " pills.example"), id="bare domain"),
        pytest.param(mail(NEWS + LINKS, sender="eve@example.net"), id="other sender"),
    ],
)
def test_spam_cannot_ride_on_a_ham_correction(database, is_spam, raw):
    learn(database, READER, mail(NEWS + LINKS), "mail", spam=False)
    assert is_spam(raw)


def test_a_swapped_href_does_not_ride_on_a_ham_correction(database, is_spam):
    learn(database, READER, html(NEWS, "https://forms.example.net/d/ours"), "mail", spam=False)
    assert not is_spam(html(reworded(NEWS, 9), "https://forms.example.net/d/ours"))
    assert is_spam(html(NEWS, "https://forms.example.net/d/theirs"))


def test_a_users_correction_is_for_mail_to_that_user_alone(database, is_spam):
    learn(database, READER, mail(NEWS), "mail", spam=False, reporter="Bob@example.com")
    assert not is_spam(mail(NEWS), ["bob@EXAMPLE.com"])
    assert is_spam(mail(NEWS), ["cat@example.com"])
    assert is_spam(mail(NEWS), ["bob@example.com", "cat@example.com"])
    assert is_spam(mail(NEWS))
    learn(database, READER, mail(NEWS), "mail", spam=False, reporter="cat@example.com")
    assert not is_spam(mail(NEWS), ["bob@example.com", "cat@example.com"])


def test_the_admins_label_ends_a_users_correction(database, is_spam):
    learn(database, READER, mail(NEWS), "mail", spam=False, reporter="bob@example.com")
    learn(database, READER, mail(NEWS), "mail", spam=True)
    assert is_spam(mail(NEWS), ["bob@example.com"])


def test_a_correction_that_caught_good_mail_can_itself_be_corrected(database, is_spam):
    good = mail(reworded(MISSED, 5, 30))
    learn(database, READER, mail(MISSED), "mail", spam=True)
    learn(database, READER, good, "mail", spam=False)
    assert is_spam(mail(MISSED))
    assert not is_spam(good)


def test_undoing_a_correction_ends_it(database, is_spam):
    learn(database, READER, mail(MISSED), "mail", spam=True)
    Labels(database).undo(Labels(database).list()[0].id)
    assert not is_spam(mail(MISSED))
