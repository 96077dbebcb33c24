"""Whether a message is like enough to a labelled one to take its label.

A near text is not enough. A label of ham lets mail past the filter, so the new message must bring
nothing of its own: no other sender, link, phone number or warning sign, hardly a new word, and no
higher score. A label of spam must not catch a reply that quotes the spam, nor the honest mail that
a phish was copied from, so the new message must have every warning sign that the spam had.
"""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import safetensors.numpy

from gateway.message import Message
from gateway.message.domains import Domain, domain
from gateway.scoring.fingerprint import Hashes, signature_of, word_pairs

# A changed word makes two new pairs. This leaves room for a name and a date.
MOST_NEW_PAIRS = 10
MOST_WORDS_GAINED = 3
MOST_POINTS_GAINED = 1.5

_REPLY = re.compile(r"\s*(?:re|fwd?|aw|wg|回复|答复|转发)\s*[:：]", re.I)
_WRITTEN_ADDRESS = re.compile(r"(?<![\w@.-])[\w@-]+(?:\.[\w@-]+)+(?:/[^\s<>\"']*)?", re.ASCII)
_PHONE = re.compile(r"\d(?:[ ().-]{0,2}\d){6,}")
_DATE = re.compile(r"\b(?:\d{4}[.-]\d\d?[.-]\d\d?|\d\d?[.-]\d\d?[.-]\d{4})\b")
_LINK = re.compile(r"(?:https?://)?(?P<host>[\w.-]+)(?P<start>/[^/?#]*)(?P<rest>.*)", re.I)


@dataclass(frozen=True, slots=True)
class Likeness:
    """What is kept of a labelled message, to know its near-duplicates by."""

    signature: Hashes
    pairs: Hashes
    facts: Hashes
    score: float

    @classmethod
    def of(cls, message: Message, spam: bool, score: float) -> Self:
        if spam:
            return cls(signature_of(message), _hashed(()), _warning_signs(message), score)
        return cls(signature_of(message), _all_pairs(message), _facts(message), score)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        arrays = safetensors.numpy.load(stored)
        return cls(arrays["signature"], arrays["pairs"], arrays["facts"], float(arrays["score"]))

    def to_bytes(self) -> bytes:
        arrays = {each.name: np.asarray(getattr(self, each.name)) for each in fields(self)}
        return safetensors.numpy.save(arrays)

    def condemns(self, message: Message) -> bool:
        """Whether a message with a near text takes this one's label of spam."""
        return bool(np.isin(self.facts, _warning_signs(message)).all())

    def vouches_for(self, message: Message, score: float) -> bool:
        """Whether a message with a near text takes this one's label of ham."""
        distinct = _all_pairs(message)
        return (
            score <= self.score + MOST_POINTS_GAINED
            and len(distinct) <= len(self.pairs) + MOST_WORDS_GAINED
            and len(np.setdiff1d(distinct, self.pairs, assume_unique=True)) <= MOST_NEW_PAIRS
            and bool(np.isin(_facts(message), self.facts).all())
        )


def _all_pairs(message: Message) -> Hashes:
    return np.unique(word_pairs(message.text))


def _warning_signs(message: Message) -> Hashes:
    return _hashed({*message.signals, *(() if _REPLY.match(message.subject) else ("no reply",))})


def _facts(message: Message) -> Hashes:
    """Whom a message is from, where it leads its reader, and how it is built."""
    text, sender = message.text, message.sender.lower()
    own = domain(sender.partition("@")[2])
    written = (each for each in _WRITTEN_ADDRESS.findall(text) if re.search("[A-Za-z]", each))
    return _hashed(
        {
            f"from {sender}",
            f"views {len(message.views)}",
            *message.signals,
            *message.traits,
            *(trait for view in message.views for trait in view.traits),
            *(_destination(link, own) for link in (*message.links, *written)),
            *(re.sub(r"\D", "", number) for number in _PHONE.findall(_DATE.sub("/", text))),
        }
    )


def _destination(link: str, own: Domain | None) -> str:
    """The whole link, because anyone can have a page on a shared host or a shortener.

    Only on the sender's own site may its end differ, as it does from one order to the next.
    """
    parts = _LINK.fullmatch(link)
    if not parts or not own or not (host := domain(parts["host"])) or host.is_hosted:
        return link
    redirects = re.search(r"(?i)http|//|%2f%2f", parts["rest"])
    return link if redirects or host.registered != own.registered else host.host + parts["start"]


def _hashed(facts: Iterable[str]) -> Hashes:
    return np.array([zlib.crc32(each.encode(errors="replace")) for each in facts], np.uint32)
