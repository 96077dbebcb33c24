"""The benchmark corpora as raw mail, which is all that the peers read."""

import hashlib
from pathlib import Path

# For each test set, the sets whose training splits a peer learns.
TRAINED_ON = {
    "spamassassin": ("spamassassin", "modern"),
    "modern": ("spamassassin", "modern"),
    "sms-en": ("sms-en",),
    "sms-zh": ("sms-zh",),
}
_ENVELOPE = """\
From: sender@example.org
To: recipient@example.net
Subject: SMS
Date: Mon, 01 Jan 2024 12:00:00 +0000
Message-ID: <{name}@example.org>
MIME-Version: 1.0
Content-Type: text/plain; charset=utf-8
Content-Transfer-Encoding: 8bit

{text}
"""


def sms_as_mail(text: str) -> bytes:
    """A minimal mail, whose headers say nothing about its class."""
    name = hashlib.sha256(text.encode()).hexdigest()[:16]
    return _ENVELOPE.format(name=name, text=text).encode()


def labelled_mail(corpora: Path, name: str, split: str) -> list[tuple[bytes, bool]]:
    """Each message of one split, and whether it is spam."""
    if name.startswith("sms-"):
        lines = (corpora / name / f"{split}.tsv").read_bytes().splitlines()[1:]
        rows = (line.decode().split("\t") for line in lines)
        return [(sms_as_mail(text), label == "spam") for label, text, _ in rows]
    paths = sorted((corpora / name / split).glob("*/*"))
    return [(path.read_bytes(), path.parent.name == "spam") for path in paths]


def training_for(corpora: Path, test_set: str) -> list[tuple[bytes, bool]]:
    return [pair for name in TRAINED_ON[test_set] for pair in labelled_mail(corpora, name, "train")]
