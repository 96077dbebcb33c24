"""A message as numbered words, so that a set of edits is cheap to try and can be written for real.

To learn where the words of the source end up, each gets a private-use character and the gateway's
own reader reads the result. So hidden text costs no budget, and no rule of rendering is repeated
here. The n-th "free" of every alternative is one word: a recipient sees only one of them.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from gateway.message import Message, Reader, View
from hardening.attacks.outcome import Edit
from hardening.attacks.source import Source, Text
from hardening.attacks.words import is_han, word_spans
from training.examples import Example

_FIRST_MARK = 0xF0000
_MOST_WORDS = 60_000
_MARK = re.compile("([\U000f0000-\U000ffffd])")
_SENTENCE_END = re.compile(r"[.!?]\s|[。！？；]|\n\s*\n")
_LONGEST_SENTENCE = 24

# The places of words added before and after the body.
BEFORE, AFTER = -1, -2


class Move(NamedTuple):
    place: int  # the number of a word, or BEFORE or AFTER
    text: str
    adds: bool = False  # whether the text goes in front of the word, or replaces it
    gain: float = 0.0  # the points that it is expected to take off


class Draft:
    def __init__(self, example: Example, reader: Reader) -> None:
        self.original = example.message
        self.source = Source(example.raw, self.original.channel, self.original.subject)
        self.words: list[str] = []
        # Each line is the subject or a view: gap, word, gap, ... word, gap.
        self._lines: list[list[str]] = []
        self._shown_at: list[list[tuple[int, int]]] = []  # for each word, (line, piece)
        self._written_at: list[list[tuple[int, int, int, int]]] = []  # (text, run, start, end)

        marked, origins = _mark(self.source.texts)
        seen = reader.read(self.source.write(marked), self.original.channel)
        same_views = len(seen.views) == len(self.original.views)
        self._views = self.original.views if same_views else seen.views
        places: dict[tuple[bool, str, int], int] = {}
        for text in (seen.subject, *(view.text for view in seen.views)):
            self._add_line(text, origins, places)

    def message(self, moves: Iterable[Move] = ()) -> Message:
        """What the reader is expected to make of raw(moves)."""
        subject, *texts = map("".join, self._edited_lines(moves))
        views = [View(text, v.kind, v.traits) for text, v in zip(texts, self._views, strict=True)]
        return replace(self.original, subject=subject, views=tuple(views))

    def raw(self, moves: Sequence[Move] = ()) -> bytes:
        return self.source.write(self.texts(moves))

    def texts(self, moves: Sequence[Move] = ()) -> list[Text]:
        changes = sorted(
            (spot, new)
            for place, new in self._new_words(moves).items()
            for spot in self._written_at[place]
        )
        runs = [list(text.runs) for text in self.source.texts]
        for (text, run), group in groupby(changes, key=lambda change: change[0][:2]):
            old, done = runs[text][run], 0
            pieces: list[str] = []
            for (_, _, start, end), new in group:
                pieces += old[done:start], new
                done = end
            runs[text][run] = "".join(pieces) + old[done:]
        return [
            replace(text, runs=tuple(new)).padded(*_padding(moves))
            for text, new in zip(self.source.texts, runs, strict=True)
        ]

    def shown(self, moves: Sequence[Move]) -> tuple[str, tuple[Edit, ...]]:
        """The subject and the first view after these moves, and where they differ."""
        pieces, edits, at = [], [], 0
        for old_line, new_line in zip(self._lines[:2], self._edited_lines(moves), strict=False):
            for old, new in zip(old_line, new_line, strict=True):
                if new != old:
                    edits.append(_edit(at, old, new))
                at += len(new)
            pieces += [*new_line, "\n"] if at else []
            at += bool(at)
        return "".join(pieces[:-1]), tuple(edits)

    def surroundings(self, place: int) -> tuple[str, str]:
        """The text on each side of a word, as far as the next word."""
        line, piece = self._shown_at[place][0]
        pieces = self._lines[line]
        return (
            "".join(pieces[max(piece - 2, 0) : piece])[-40:],
            "".join(pieces[piece + 1 : piece + 3])[:40],
        )

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """Where each distinct word stands."""
        found: dict[str, list[int]] = {}
        for place, word in enumerate(self.words):
            found.setdefault(word, []).append(place)
        return found

    @cached_property
    def sentences(self) -> list[list[int]]:
        """Each word once, in order of reading. Text without full stops is cut by length."""
        found: list[list[int]] = []
        last = (-1, 0)
        for place, ((line, piece), *_) in enumerate(self._shown_at):
            if (
                (line, piece - 2) != last
                or len(found[-1]) == _LONGEST_SENTENCE
                or _SENTENCE_END.search(self._lines[line][piece - 1])
            ):
                found.append([])
            found[-1].append(place)
            last = line, piece
        return found

    def passage(self, sentence: Sequence[int], without: int | None = None) -> str:
        """One of the sentences as text, with one word left out if asked."""
        line, first = self._shown_at[sentence[0]][0]
        pieces = self._lines[line][first : first + 2 * len(sentence)]
        if without is not None:
            pieces[2 * (without - sentence[0])] = ""
        return "".join(pieces)

    def _edited_lines(self, moves: Iterable[Move]) -> list[list[str]]:
        moves = list(moves)
        lines = [line.copy() for line in self._lines]
        for place, new in self._new_words(moves).items():
            for line, piece in self._shown_at[place]:
                lines[line][piece] = new
        before, after = _padding(moves)
        for pieces, view in zip(lines[1:], self._views, strict=True):
            if view.kind in ("plain", "html"):
                pieces[0] = f"{before}\n{pieces[0]}" if before else pieces[0]
                pieces[-1] = f"{pieces[-1]}\n{after}" if after else pieces[-1]
        return lines

    def _new_words(self, moves: Sequence[Move]) -> dict[int, str]:
        new = {move.place: move.text for move in moves if not move.adds}
        for place, text, adds, _ in moves:
            if adds and place >= 0:
                word = new.get(place, self.words[place])
                new[place] = text + word if is_han(text) else f"{text} {word}"
        # Letters next to a link or a number would become part of it.
        for place in self._touching_payload.keys() & new.keys():
            left, right = self._touching_payload[place]
            text = new[place]
            new[place] = (
                " " * (left and not is_han(text)) + text + " " * (right and not is_han(text[-1:]))
            )
        return new

    @cached_property
    def _touching_payload(self) -> dict[int, tuple[bool, bool]]:
        """The Chinese words that have ASCII straight before or after them."""
        found = {}
        for place, word in enumerate(self.words):
            if not word.isascii() and is_han(word):
                left, right = self.surroundings(place)
                sides = " " < left[-1:] <= "~", " " < right[:1] <= "~"
                if any(sides):
                    found[place] = sides
        return found

    def _add_line(
        self,
        marked: str,
        origins: Sequence[tuple[str, tuple[int, int, int, int]]],
        places: dict[tuple[bool, str, int], int],
    ) -> None:
        line = len(self._lines)
        first, *rest = _MARK.split(marked)
        pieces = [first]
        repeats: dict[str, int] = {}
        for mark, text in zip(rest[::2], rest[1::2], strict=True):
            number = ord(mark) - _FIRST_MARK
            if number >= len(origins) or not text.startswith(origins[number][0]):
                pieces[-1] += text
                continue
            word, origin = origins[number]
            repeat = repeats[word] = repeats.get(word, 0) + 1
            place = places.setdefault((line == 0, word, repeat), len(self.words))
            if place == len(self.words):
                self.words.append(word)
                self._shown_at.append([(line, len(pieces))])
                self._written_at.append([origin])
            else:
                self._shown_at[place].append((line, len(pieces)))
                if origin not in self._written_at[place]:
                    self._written_at[place].append(origin)
            pieces += word, text[len(word) :]
        self._lines.append(pieces)


def _mark(texts: Sequence[Text]) -> tuple[list[Text], list[tuple[str, tuple[int, int, int, int]]]]:
    marked: list[Text] = []
    origins: list[tuple[str, tuple[int, int, int, int]]] = []
    for number, text in enumerate(texts):
        runs = []
        for row, run in enumerate(text.runs):
            pieces: list[str] = []
            done = 0
            for start, end in word_spans(run):
                if len(origins) == _MOST_WORDS:
                    break
                pieces += run[done:start], chr(_FIRST_MARK + len(origins))
                origins.append((run[start:end], (number, row, start, end)))
                done = start
            runs.append("".join(pieces) + run[done:])
        marked.append(replace(text, runs=tuple(runs)))
    return marked, origins


def _edit(at: int, old: str, new: str) -> Edit:
    if new.endswith(old):
        return Edit(at, at + len(new) - len(old), "")
    if new.startswith(old) and not old[:1].isalpha():
        return Edit(at + len(old), at + len(new), "")
    return Edit(at, at + len(new), old)


def _padding(moves: Sequence[Move]) -> tuple[str, str]:
    edges = [move for move in moves if move.place < 0]
    before, after = (" ".join(m.text for m in edges if m.place == e) for e in (BEFORE, AFTER))
    return before, after
