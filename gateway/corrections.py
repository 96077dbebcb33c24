"""Labels that override the model at once, for their message and its near-duplicates.

A label of spam needs only a near text. A label of ham lets mail past the filter, so the new
message must also bring nothing of its own: no other sender, link, phone number or warning sign,
hardly a new word, and no higher score.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import safetensors.numpy

from gateway.message import Channel, Message
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.fingerprint import Hashes, NearDuplicates, identity, signature, word_pairs
from gateway.scoring.model import Evidence
from gateway.store.labels import ADMIN
from gateway.verdict import Verdict

NEAR = 0.65  # the share of word pairs in common
# A changed word makes two new pairs. This leaves room for a name and a date.
MOST_NEW_PAIRS = 10
MOST_POINTS_GAINED = 1.5
CORRECTED_SPAM = SPAM_THRESHOLD + 1
CORRECTED_HAM = 0.0

_WRITTEN_ADDRESS = re.compile(r"(?<![\w@.-])[\w@-]+(?:\.[\w@-]+)+(?:/[^\s<>\"']*)?", re.ASCII)
_PHONE = re.compile(r"\d(?:[ ().-]{0,2}\d){6,}")
_DATE = re.compile(r"\b(?:\d{4}[.-]\d\d?[.-]\d\d?|\d\d?[.-]\d\d?[.-]\d{4})\b")
_LINK_PARTS = re.compile(r"(?:[a-z]+:/*)?([^/?#]*)/?([^/?#]*)(/[^?#]+)?")


@dataclass(frozen=True, slots=True)
class Likeness:
    """What is kept of a corrected message, to know its near-duplicates by."""

    signature: Hashes
    pairs: Hashes
    facts: Hashes
    score: float

    @classmethod
    def of(cls, message: Message, spam: bool, score: float) -> Self:
        pairs = word_pairs(message.text)
        if spam:
            return cls(signature(pairs), pairs[:0], pairs[:0], score)
        return cls(signature(pairs), np.unique(pairs), _facts(message), score)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        arrays = safetensors.numpy.load(stored)
        return cls(arrays["signature"], arrays["pairs"], arrays["facts"], float(arrays["score"]))

    def to_bytes(self) -> bytes:
        arrays = {name: np.asarray(getattr(self, name)) for name in self.__dataclass_fields__}
        return safetensors.numpy.save(arrays)

    def vouches_for(self, message: Message, pairs: Hashes, score: float) -> bool:
        return (
            score <= self.score + MOST_POINTS_GAINED
            and len(np.setdiff1d(pairs, self.pairs)) <= MOST_NEW_PAIRS
            and bool(np.isin(_facts(message), self.facts).all())
        )


@dataclass(frozen=True, slots=True)
class Correction:
    label_id: int
    spam: bool
    reporter: str
    likeness: Likeness


class Corrections:
    def __init__(self, overrides: Iterable[Any] = ()) -> None:
        """Takes the rows of `Labels.overrides`."""
        self._exact: dict[tuple[str, str], Correction] = {}
        self._near: dict[tuple[str, Channel], NearDuplicates[Correction]] = {}
        for row in overrides:
            likeness = Likeness.from_bytes(row.override)
            correction = Correction(row.id, row.spam, row.reporter, likeness)
            self._exact[row.reporter, row.identity] = correction
            index = self._near.setdefault((row.reporter, row.channel), NearDuplicates())
            index.add(likeness.signature, correction)

    def apply(self, raw: bytes, verdict: Verdict, recipients: Sequence[str] = ()) -> Verdict:
        """The verdict, changed if a correction says otherwise. Free if there are none."""
        if not self._near or verdict.message is None:
            return verdict
        correction = self.find(raw, verdict.message, verdict.score, recipients)
        if correction is None or correction.spam == verdict.spam:
            return verdict
        score = CORRECTED_SPAM if correction.spam else CORRECTED_HAM
        text = (
            f"{correction.reporter or 'the admin'} labelled this message or one like it "
            f"{'spam' if correction.spam else 'ham'} (label {correction.label_id})"
        )
        evidence = (Evidence("correction", text, score - verdict.score), *verdict.evidence)
        return replace(verdict, score=score, padding_proof=False, evidence=evidence)

    def find(
        self, raw: bytes, message: Message, score: float, recipients: Sequence[str] = ()
    ) -> Correction | None:
        """The admin's correction, or else one that every recipient gave."""
        users = sorted({recipient.lower() for recipient in recipients} - {ADMIN})
        if not all((user, message.channel) in self._near for user in users):
            users = []
        if not users and (ADMIN, message.channel) not in self._near:
            return None
        name, pairs = identity(raw, message), word_pairs(message.text)
        sketch = signature(pairs)

        def given_by(reporter: str) -> Correction | None:
            if exact := self._exact.get((reporter, name)):
                return exact
            index = self._near.get((reporter, message.channel))
            for _, near in index.near(sketch, NEAR) if index else ():
                # The nearest alone decides. If it is ham and will not vouch, the model does.
                return (
                    near if near.spam or near.likeness.vouches_for(message, pairs, score) else None
                )
            return None

        if admins := given_by(ADMIN):
            return admins
        given = [given_by(user) for user in users]
        return given[0] if len({each and each.spam for each in given}) == 1 else None


def _facts(message: Message) -> Hashes:
    """Hashes of whom a message is from, where it leads its reader, and what is odd about it."""
    text = message.text
    written = (each for each in _WRITTEN_ADDRESS.findall(text) if re.search("[A-Za-z]", each))
    facts = {
        f"from {message.sender.lower()}",
        f"views {len(message.views)}",
        *(f"signal {each}" for each in message.signals),
        *(f"link {_destination(each)}" for each in (*message.links, *written)),
        *(f"phone {re.sub('[^0-9]', '', each)}" for each in _PHONE.findall(_DATE.sub("/", text))),
    }
    return np.array([zlib.crc32(each.encode(errors="replace")) for each in facts], np.uint32)


def _destination(link: str) -> str:
    """A link's host and the start of its path, which on a shared host names the owner."""
    parts = _LINK_PARTS.match(link.lower())
    assert parts
    return f"{parts[1]}/{parts[2]}"
