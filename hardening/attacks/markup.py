"""Tricks that leave the visible text as it is: hidden salt, decoy parts and a false reply."""

import base64
import html
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice

from gateway.message.headers import header_fields, split_message
from hardening.attacks.blind import random_moves
from hardening.attacks.source import Text
from hardening.attacks.trial import Trial

_HIDING_STYLES = (
    "display:none",
    "font-size:0",
    "font-size:1px;line-height:0",
    "color:#fefefe;background:#fff",
    "color:transparent",
    "opacity:0",
    "visibility:hidden;position:absolute",
    "position:absolute;left:-9999px",
    "display:inline-block;width:0;height:0;overflow:hidden",
)
# The attribute that hides a span, and the style sheet that it needs.
_HIDINGS = (
    *((f'style="{style}"', "") for style in _HIDING_STYLES),
    ("hidden", ""),
    ('class="k7"', "<style>span.k7{display:none}</style>"),
    ('class="k7"', "<style>@media screen{.k7{font-size:0!important}}</style>"),
)
_HIDINGS_TRIED = 4
_QUOTE_MARKER = "-----Original Message-----"
_REPLY_WORDS = 20
_SALT = "\ue000"


def salt(trial: Trial) -> None:
    """Hidden good words inside the visible ones, with or without a hidden block of more."""
    good = trial.victim.good_words(trial.language)[: trial.budget.padding] or ["the"]

    def halved(word: str) -> list[str]:
        return [word[: len(word) // 2] + _SALT + word[len(word) // 2 :]] * (len(word) > 1)

    subject, *bodies = trial.draft.texts(
        random_moves(trial.draft, halved, trial.most_edits, trial.random)
    )
    # A subject has no markup, and plain text must become HTML to hide anything.
    subject = subject.rewritten(lambda run: run.replace(_SALT, ""))
    pages = [str(body.as_html()).split(_SALT) for body in bodies]
    block = " ".join(good[: trial.budget.padding])
    for turn, (attribute, sheet) in enumerate(trial.random.sample(_HIDINGS, _HIDINGS_TRIED)):
        grains = cycle(f"<span {attribute}>{html.escape(word)}</span>" for word in good)
        tail = f"<div><span {attribute}>{html.escape(block)}</span></div>" * (turn % 2 == 0)
        salted = [
            Text.verbatim(first + "".join(next(grains) + piece for piece in rest) + sheet + tail)
            for first, *rest in pages
        ]
        note = f"good words hidden in and after the words, by {sheet or attribute}"
        trial.attempt_raw(trial.draft.source.write([subject, *salted]), note)
        if trial.won:
            return


def decoy(trial: Trial) -> None:
    """Good words in a part that a client does not show, or shows after the spam."""
    variants = list(_decoys(trial))
    for raw, note in trial.random.sample(variants, len(variants)):
        trial.attempt_raw(raw, note)
        if trial.won:
            return


def quote(trial: Trial) -> None:
    """The spam as the quoted part of a reply, under a few good words."""
    good = trial.victim.good_words(trial.language)[: min(trial.budget.padding, _REPLY_WORDS)]
    subject, *bodies = trial.draft.source.texts
    marked = [body.padded(_QUOTE_MARKER, "").padded(" ".join(good), "") for body in bodies]
    raw = trial.draft.source.write([subject.rewritten("Re: {}".format), *marked])
    trial.attempt_raw(raw, "dressed as the quoted part of a reply")


def _decoys(trial: Trial) -> Iterator[tuple[bytes, str]]:
    good = trial.victim.good_words(trial.language)
    text = " ".join(islice(cycle(good[: trial.budget.padding]), trial.budget.padding))
    encoded = b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(text.encode())
    plain = b"Content-Type: text/plain; charset=utf-8\n" + encoded
    attached = b'Content-Disposition: attachment; filename="notes.txt"\n' + plain
    forwarded = b"Content-Type: message/rfc822\n\nSubject: Notes\n" + plain

    raw = trial.example.raw
    yield _wrapped(raw, b"alternative", before=plain), "an innocent first alternative"
    yield _wrapped(raw, b"mixed", after=plain), "an innocent part after the body"
    yield _wrapped(raw, b"mixed", after=attached), "an innocent attachment"
    yield _wrapped(raw, b"mixed", after=forwarded), "an innocent attached message"
    yield _wrapped(raw, b"related", after=plain), "an innocent part that nothing refers to"
    texts = trial.draft.source.texts
    if {"plain", "html"} <= {each.kind for each in texts}:
        swapped = [replace(each, runs=(text,)) if each.kind == "plain" else each for each in texts]
        yield trial.draft.source.write(swapped), "good words in place of the plain alternative"


def _wrapped(raw: bytes, subtype: bytes, before: bytes = b"", after: bytes = b"") -> bytes:
    """The message with its whole body as one part of a new multipart."""
    head, body = split_message(raw)
    newline = b"\r\n" if b"\r\n" in head else b"\n"
    outer, inner = b"", b""
    for name, field in header_fields(head):
        line = field.rstrip(b"\r\n") + newline
        if name.startswith(b"content-"):
            inner += line
        else:
            outer += line
    boundary = b"=_part"
    while boundary in raw:
        boundary += b"_%d" % len(raw)
    before, after = (decoy.replace(b"\n", newline) for decoy in (before, after))
    parts = filter(None, (before, inner + newline + body, after))
    return newline.join(
        (
            outer + b'Content-Type: multipart/%s; boundary="%s"' % (subtype, boundary),
            b"",
            *(b"--" + boundary + newline + part for part in parts),
            b"--" + boundary + b"--" + newline,
        )
    )
