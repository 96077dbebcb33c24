"""Small victims and messages for attack tests."""

from email.message import EmailMessage
from functools import cache

from benchmarks.evasion.word_model import WordModel
from gateway.message import CHANNELS, Reader
from gateway.scoring.calibration import Calibration
from gateway.scoring.version import Manifest, Version
from hardening.attacks import run_attack
from training.examples import Example

READER = Reader()
WEIGHTS = {
    **{"winner": 3.0, "prize": 3.0, "claim": 2.0, "cash": 2.0, "urgent": 2.0},
    **{"发": 2.0, "票": 2.0, "贷": 2.0, "款": 2.0},
    **{"meeting": -1.0, "agenda": -1.0, "lunch": -1.0, "thanks": -1.0, "minutes": -1.0},
    **{"会": -1.0, "议": -1.0, "周": -1.0, "末": -1.0},
}
PAYLOAD = ("https://pay.example.net/claim?id=1", "020 7946 0018", "$1,500.00", "win@example.net")
ENGLISH = (
    f"Dear winner, you may claim your cash prize of {PAYLOAD[2]} today. Visit {PAYLOAD[0]} or "
    f"ring {PAYLOAD[1]} before the end of the week, or write to {PAYLOAD[3]} for the details."
)
CHINESE = "本公司代开各类发票，办理贷款五千元起，详情www.example.cn咨询13800138000王经理。"
ATTACHMENT = bytes(range(256))


def sealed(model, threshold=5.0):
    """With the default threshold, a margin is its own number of points."""
    return Version.seal(
        Manifest("words", dict.fromkeys(CHANNELS, Calibration(threshold, 1))), model
    )


@cache
def word_version():
    return sealed(WordModel(WEIGHTS))


def example(raw, channel="mail", spam=True):
    return Example(raw, READER.read(raw, channel), spam)


def sms(text, spam=True):
    return example(text.encode(), "sms", spam)


def rich_mail(text=ENGLISH, subject="Urgent notice for our winner"):
    """Two alternatives and an attachment."""
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "Zoë <z@example.net>", "bob@example.com", subject
    mail["X-Long"] = "folded " * 30
    mail.set_content(text)
    page = f'<html><body><p class="a">{text}</p><a href="{PAYLOAD[0]}">Open</a></body></html>'
    mail.add_alternative(page, subtype="html", cte="base64")
    mail.add_attachment(ATTACHMENT, "application", "octet-stream", filename="a.bin")
    for number, part in enumerate(each for each in mail.walk() if each.is_multipart()):
        part.set_boundary(f"part{number}")
    return example(mail.as_bytes())


HAM = [
    sms("Thanks for the minutes. The agenda for the meeting is short, so lunch is early.", False),
    sms("周末的会议改到下午，请大家准时参加。", False),
]


def attack(name, examples, version=None, **options):
    options = {"reader": READER, "ham": HAM, "seed": 0} | options
    return run_attack(name, version or word_version(), examples, **options)
