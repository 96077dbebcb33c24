"""Turns what people say about messages into labels. Every door learns through this. It blocks.

A label that contradicts the present verdict overrides the model at once. It is also a *correction*
if the message was chosen for being a mistake, and so is no fair sample of the site's mail: it was
reported by itself, or our own headers show the mistake, or a small batch holds little else.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from typing import Literal

from gateway.corrections import Corrections
from gateway.likeness import Likeness
from gateway.message import Channel, LimitExceeded, Reader
from gateway.message.headers import header_block
from gateway.reading_apart import read_apart
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.version import Version
from gateway.store.database import Database
from gateway.store.labelled_messages import Specimen
from gateway.store.labels import ADMIN, CORPUS, Change, Labels, NewLabel
from gateway.store.models import Registry

# One transaction takes at most this much, so that mail which needs the store does not wait long.
CHUNK_MESSAGES = 5000
CHUNK_BYTES = 64 * 1024 * 1024
MOST_HAND_PICKED = 100
HAND_PICKED_SHARE = 0.8

Skip = Literal["tagged", "past_limit", "empty"]

_OUR_MODEL = re.compile(rb"^X-Hauberk-Model:", re.I | re.M)
# In observe-only mode Hauberk tags nothing, and any spam flag is another filter's.
_OBSERVED = re.compile(rb"^X-Hauberk-Observed:", re.I | re.M)
_SPAM_FLAG = re.compile(rb"^X-Spam-(?:Flag|Status):\s*yes", re.I | re.M)


@dataclass(frozen=True, slots=True)
class Lesson:
    raw: bytes
    channel: Channel
    spam: bool
    # Its envelope's addresses or numbers, which the message itself may not show.
    parties: frozenset[str] = frozenset()


@dataclass(slots=True)
class Learned:
    batch: str
    # Messages with a new or a changed label, by that label.
    ham: int = 0
    spam: int = 0
    corrections: int = 0
    changes: Counter[Change] = field(default_factory=Counter)
    skipped: Counter[Skip] = field(default_factory=Counter)
    # Most of a large batch contradicts the model, so none of it overrides the model.
    looks_swapped: bool = False


@dataclass(frozen=True, slots=True)
class _Read:
    specimen: Specimen
    spam: bool
    parties: frozenset[str]
    # The verdict in our own headers, if the message has passed through Hauberk.
    tagged: bool | None


def learn(
    database: Database,
    reader: Reader,
    raw: bytes,
    channel: Channel,
    spam: bool,
    reporter: str = ADMIN,
    via: str = "api",
    parties: Iterable[str] = (),
) -> Change:
    """Learn one message that someone reported. Raises LimitExceeded."""
    read = _read(reader, Lesson(raw, channel, spam, frozenset(parties)))
    labels, active, reporter = Labels(database), Registry(database).active, reporter.lower()
    new = _against_verdicts(labels, active, [read], reporter, hand_picked=True) or []
    return labels.add(new, reporter=reporter, via=via, batch=daily_batch(via))[0]


def learn_many(
    database: Database,
    reader: Reader,
    lessons: Iterable[Lesson],
    *,
    batch: str,
    via: str,
    reporter: str = ADMIN,
    corrections: bool = False,
    include_tagged: bool = False,
) -> Learned:
    """Learn a folder, a mailbox or a corpus. `corrections` says that mistakes were picked out.

    A corpus (via=CORPUS) is training data alone: it overrides and corrects nothing.
    """
    labels, learned, reporter = Labels(database), Learned(batch), reporter.lower()
    active = cache(Registry(database).active)  # one version for all, loaded only if it is needed
    for number, chunk in enumerate(_chunks(reader, lessons, learned)):
        kept = chunk if include_tagged else _without_own_verdicts(labels, chunk)
        learned.skipped.update({"tagged": len(chunk) - len(kept)})
        new = None
        if via != CORPUS:
            hand_picked = corrections or (None if number == 0 else False)
            new = _against_verdicts(labels, active, kept, reporter, hand_picked)
            learned.looks_swapped |= new is None
        new = new or [NewLabel(each.specimen, each.spam, parties=each.parties) for each in kept]
        changes = labels.add(new, reporter=reporter, via=via, batch=batch)
        learned.changes.update(changes)
        for label, change in zip(new, changes, strict=True):
            if change in ("added", "replaced"):
                learned.ham += not label.spam
                learned.spam += label.spam
                learned.corrections += label.correction
    return learned


def daily_batch(via: str) -> str:
    """The batch for messages that are reported one at a time."""
    return f"{via}-{datetime.now(UTC):%Y%m%d}"


def _read(reader: Reader, lesson: Lesson) -> _Read:
    specimen = Specimen.of(lesson.raw, read_apart(reader, lesson.raw, lesson.channel))
    head = header_block(lesson.raw) if lesson.channel == "mail" else b""
    is_judged = _OUR_MODEL.search(head) and not _OBSERVED.search(head)
    tagged = bool(_SPAM_FLAG.search(head)) if is_judged else None
    return _Read(specimen, lesson.spam, lesson.parties, tagged)


def _chunks(reader: Reader, lessons: Iterable[Lesson], learned: Learned) -> Iterator[list[_Read]]:
    chunk, size = [], 0
    for lesson in lessons:
        if not lesson.raw.strip():
            learned.skipped["empty"] += 1
            continue
        try:
            chunk.append(_read(reader, lesson))
        except LimitExceeded:
            learned.skipped["past_limit"] += 1
            continue
        size += len(lesson.raw)
        if len(chunk) >= CHUNK_MESSAGES or size >= CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _without_own_verdicts(labels: Labels, chunk: list[_Read]) -> list[_Read]:
    """Drop spam that only repeats our tag. If it takes back a label of ham, a person chose it."""
    echoes = {each.specimen.identity for each in chunk if each.spam and each.tagged}
    echoes -= labels.labelled_ham(list(echoes))
    return [
        each
        for each in chunk
        if not (each.spam and each.tagged and each.specimen.identity in echoes)
    ]


def _against_verdicts(
    labels: Labels,
    active: Callable[[], Version],
    chunk: list[_Read],
    reporter: str,
    hand_picked: bool | None,
) -> list[NewLabel] | None:
    """Labels, marked by whether they contradict the verdict. None if ham and spam look swapped."""
    if not chunk:
        return []
    scores = active().scores([each.specimen.message for each in chunk]).tolist()
    in_force = Corrections(labels.overrides())
    wrong = []
    for each, score in zip(chunk, scores, strict=True):
        earlier = in_force.find(each.specimen.raw, each.specimen.message, score, [reporter])
        by_model = score >= SPAM_THRESHOLD
        wrong.append(by_model != each.spam or (earlier is not None and earlier.spam != each.spam))
    share = sum(wrong) / len(chunk)
    if hand_picked is None:
        hand_picked = len(chunk) <= MOST_HAND_PICKED and share >= HAND_PICKED_SHARE
    if not hand_picked and len(chunk) > MOST_HAND_PICKED and share >= HAND_PICKED_SHARE:
        return None
    return [
        NewLabel(
            each.specimen,
            each.spam,
            correction=(is_wrong and hand_picked) or each.tagged is (not each.spam),
            override=Likeness.of(each.specimen.message, each.spam, score).to_bytes()
            if is_wrong
            else None,
            parties=each.parties,
        )
        for each, score, is_wrong in zip(chunk, scores, wrong, strict=True)
    ]
