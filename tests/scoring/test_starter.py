"""What a new user's first tries should show. Every message here is model-written."""

from dataclasses import replace

import pytest

from gateway.message import Message, Reader, View
from gateway.scoring import starter as packaged
from gateway.scoring.calibration import SPAM_THRESHOLD
from tests.support.models import mail
from training.window.priors import SIGNAL_MARGINS

SCAM = (
    "Dear winner, you have been selected to receive $4,500,000 in our international lottery. "
    "To claim your prize, send your bank details and a processing fee today. Click here now!"
)
QUOTED = "\n".join(f"> {line}" for line in SCAM.split(". "))
MINUTES = (
    "We went through the build failures first. Most came from the old test fixture, which "
    "Priya will remove this week. Then we talked about the office move and who takes the "
    "window desks. I think the schedule still holds, but let's check again on Thursday.\n"
)
GOOD_MAIL = {
    "long": ("Minutes", MINUTES * 200),
    "angry": ("This is ridiculous", "I asked three times for the damn report. Fix it, you idiot."),
    "reply that quotes spam": (
        "Re: odd mail",
        f"Thanks, I think it's a scam, so I told the team to ignore it.\n\n{QUOTED}",
    ),
    "chinese": ("周五的会议", "小王你好，周五的会改到下午三点，请把上周的会议纪要带上，谢谢。"),
    "finnish": ("Kokous", "Hei, kokous siirtyy torstaille. Voitko tuoda raportin mukanasi? " * 5),
    "swahili": ("Mkutano", "Asante kwa ujumbe wako. Tutaonana ofisini saa nne asubuhi. " * 5),
    "russian": ("Встреча", "Привет! Встреча перенесена на четверг, захвати отчёт за май."),
}
SPAM_MAIL = {
    "lottery": ("You have won", SCAM),
    "friendly": (
        "hey you",
        "Hi dear, hope you are well! I found an easy way to earn money from home, I make $900 a "
        "day with no experience. Click here to join free, you will thank me: http://earn-fast.top",
    ),
    "chinese": ("代开发票", "您好！我司可代开各类增值税发票，点数优惠，验证后付款，加微信详谈。"),
}


def score(version, subject, body):
    return version.scores([Reader().read(mail(body, subject))])[0]


def test_it_is_hardened_and_small():
    assert packaged.load_starter().manifest.hardened
    assert packaged.WEIGHTS.stat().st_size < 15_000_000


@pytest.mark.parametrize("kind", GOOD_MAIL)
def test_good_mail_passes(starter, kind):
    assert score(starter, *GOOD_MAIL[kind]) < SPAM_THRESHOLD


@pytest.mark.parametrize("kind", SPAM_MAIL)
def test_spam_is_caught(starter, kind):
    assert score(starter, *SPAM_MAIL[kind]) >= SPAM_THRESHOLD


def test_a_bounce_of_spam_passes(starter):
    body = f"Your message could not be delivered: no such user here.\n\n{QUOTED}"
    bounce = mail(body, "Undelivered Mail Returned to Sender", "MAILER-DAEMON@example.org")
    assert starter.scores([Reader().read(bounce)])[0] < SPAM_THRESHOLD


@pytest.mark.parametrize(
    ("text", "spam"),
    [
        ("Running late, can you put the rice on? Home by 7", False),
        ("Your verification code is 482913. It expires in 10 minutes.", False),
        ("妈，我到学校了，晚上给你打电话", False),
        ("WINNER! You have won a £1000 prize. To claim call 09061701461 now", True),
        ("USPS: Your package is on hold. Update your address at https://usps-redeliver.top", True),
        ("本公司代开各类发票，点数低，可验证后付款，详询13800138000王经理", True),
    ],
)
def test_texts(starter, text, spam):
    assert (starter.scores([Message("sms", (View(text),))])[0] >= SPAM_THRESHOLD) == spam


def test_no_signal_or_added_part_lowers_a_score(starter, guard):
    messages = [each.message for each in guard[::10] if each.message.channel == "mail"]
    before = starter.scores(messages)
    changes = [lambda m: replace(m, views=(*m.views, View(MINUTES)))]
    changes += [lambda m, s=s: replace(m, signals=(*m.signals, s)) for s in SIGNAL_MARGINS]
    for change in changes:
        assert (starter.scores([change(each) for each in messages]) >= before).all()
