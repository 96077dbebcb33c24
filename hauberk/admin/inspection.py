"""A judged message laid open: what was read, what was hidden, and which words decided."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gateway.message import Channel, Message
from gateway.policy import Action, Policy
from gateway.scoring.canonical import chunks, tokens
from gateway.scoring.model import Evidence
from gateway.verdict import Verdict
from hauberk.site import Site
from training.sources.mail import looks_like_mail

_LONGEST_TEXT = 20_000
_MOST_VIEWS, _MOST_LISTED = 8, 40
_DISGUISE = "disguise:"


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    weight: float = 0.0  # points towards spam, for a deciding word


@dataclass(frozen=True, slots=True)
class Part:
    kind: str
    pieces: list[Piece]
    cut_short: bool


@dataclass(frozen=True, slots=True)
class Disguise:
    written: str
    read: str
    tricks: list[str]


@dataclass(frozen=True, slots=True)
class Contents:
    sender: str
    sender_name: str
    subject: list[Piece]
    parts: list[Part]
    hidden: str
    disguises: list[Disguise]
    signals: list[str]
    links: list[str]
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Inspection:
    spam: bool
    score: float
    action: Action
    model: str
    padding_proof: bool
    error: str | None
    evidence: list[Evidence]
    reading: Contents | None  # None for a message past a limit


def pasted(text: str, channel: Channel) -> bytes:
    """A mail that is pasted without its headers is the body of one."""
    raw = text.strip().encode(errors="replace")
    if channel == "sms" or looks_like_mail(raw):
        return raw
    subtype = b"html" if re.search(rb"</\w+>", raw) else b"plain"
    return b"Content-Type: text/%s; charset=utf-8\r\n\r\n%s" % (subtype, raw)


def inspect(site: Site, verdict: Verdict, channel: Channel) -> Inspection:
    """`verdict` must come with its evidence."""
    decision = Policy(site.settings.policy).decide(verdict, can_refuse=channel == "mail")
    return Inspection(
        spam=verdict.spam,
        score=verdict.score,
        action=decision.action,
        model=verdict.model,
        padding_proof=verdict.padding_proof,
        error=verdict.error,
        evidence=[Evidence(e.kind, _whole(e.text), float(e.weight)) for e in verdict.evidence],
        reading=_reading(verdict.message, verdict.evidence) if verdict.message else None,
    )


def _reading(message: Message, evidence: Sequence[Evidence]) -> Contents:
    weights = {_whole(e.text): float(e.weight) for e in evidence if e.kind == "word" and e.text}
    views = [view for view in message.views if view.text.strip()][:_MOST_VIEWS]
    return Contents(
        sender=_whole(message.sender),
        sender_name=_whole(message.sender_name),
        subject=_pieces(message.subject, weights),
        parts=[Part(v.kind, _pieces(v.text, weights), len(v.text) > _LONGEST_TEXT) for v in views],
        hidden=_whole(message.hidden),
        disguises=_disguises(map(_whole, (message.subject, *(view.text for view in views)))),
        signals=list(message.signals),
        links=[_whole(link) for link in message.links[:_MOST_LISTED]],
        notes=[_whole(note) for note in message.notes[:_MOST_LISTED]],
    )


def _pieces(text: str, weights: dict[str, float]) -> list[Piece]:
    text = re.sub(r"\n\s*\n", "\n\n", _whole(text).replace("\r\n", "\n")).strip()
    if not weights:
        return [Piece(text)] if text else []
    longest_first = sorted(weights, key=len, reverse=True)
    words = "|".join(map(re.escape, longest_first))
    split = re.split(rf"(?<![A-Za-z0-9])({words})(?![A-Za-z0-9])", text)
    return [Piece(each, weights[each] if n % 2 else 0.0) for n, each in enumerate(split) if each]


def _disguises(texts: Iterable[str]) -> list[Disguise]:
    found = []
    for chunk in dict.fromkeys(chunk for text in texts for chunk in chunks(text)):
        read = tokens(chunk)
        marks = {mark for token in read for mark in token.marks if mark.startswith(_DISGUISE)}
        if marks:
            words = "".join(f" {t.word} " if t.word == t.sound else t.word for t in read)
            tricks = sorted(mark.removeprefix(_DISGUISE) for mark in marks)
            found.append(Disguise(chunk[:200], " ".join(words.split())[:200], tricks))
    return found[:_MOST_LISTED]


def _whole(text: str) -> str:
    """Bounded, and without lone surrogates, which neither a page nor JSON can carry."""
    return text[:_LONGEST_TEXT].encode(errors="replace").decode()
