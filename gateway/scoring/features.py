"""A message as slots in one table of weights.

A token's slots depend on its own chunk of text alone, and a pair's on its two tokens, so added
words never change what the others count for. A name's slot is its bytes as a number modulo a
prime. Two tokens in a row therefore share the slot of their joined spelling: "via gra" counts
as "viagra", and "fa piao" as the sound of 发票.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from struct import Struct
from typing import NamedTuple

import numpy as np

from gateway.message import Message
from gateway.scoring.canonical import Token, chunks, parts, tokens
from gateway.scoring.repair import Repair
from gateway.scoring.slots import (
    NOTHING,
    ROUTING,
    SIGNALS,
    TRAITS,
    WORD_SLOTS,
    Slots,
    fact_slot,
    mark_slot,
    word_slot,
)

TYPO = "disguise:typo"

# The columns of an encoded text. A pair stands in the row of its second token.
COLUMNS = 7
WORD, SOUND, SPELLING, STYLE, DISGUISE, WORD_PAIR, SOUND_PAIR = range(COLUMNS)

_ROW = Struct(f"={COLUMNS}i")
_NO_ROWS = np.zeros((0, COLUMNS), np.int64)
_STEM = 5
_CACHE_BYTES = 16 * 1024 * 1024
_ENTRY_BYTES = 140  # what Python adds to a cached chunk and its rows
_LARGEST_ENTRY = 6000  # in bytes: about 200 tokens
_CACHED_TOKENS = 8192
_HEADING_SHIFT = 700_001
_BETWEEN_HAN = re.compile("[^\u3400-\u9fff，。、：；]+")
# The largest public set of SMS spam is lemmatised, so a bare "be" would come to mean spam.
_AUXILIARIES = dict.fromkeys(("am", "is", "are", "was", "were", "been"), "be") | dict.fromkeys(
    ("has", "had"), "have"
)


class EncodedView(NamedTuple):
    text: Slots
    traits: Slots


class Encoded(NamedTuple):
    heading: Slots  # subject and sender's name, as an encoded text
    facts: Slots  # the message's traits and signals
    routing: Slots
    views: Sequence[EncodedView]


class Encoder(dict[str, bytes]):
    """Maps a chunk to its packed rows, and remembers about `cache_bytes` of them."""

    def __init__(self, repair: Repair, cache_bytes: int = _CACHE_BYTES) -> None:
        self.repair = repair
        self._cache_bytes, self._used = cache_bytes, 0
        self._older_half = 0, 0  # its chunks and its bytes
        # Most new chunks are made of known tokens: links, Chinese, numbers and codes.
        self._pack = lru_cache(maxsize=_CACHED_TOKENS)(partial(_pack, repair))

    def __reduce__(self) -> tuple[object, ...]:
        return Encoder, (self.repair, self._cache_bytes)

    def message(self, message: Message) -> Encoded:
        return Encoded(
            self.text(heading_text(message)),
            _fact_slots((message.traits, TRAITS), (message.signals, SIGNALS)),
            _fact_slots((message.routing, ROUTING)),
            [
                EncodedView(self.text(view.text), _fact_slots((view.traits, TRAITS)))
                for view in message.views
            ],
        )

    def text(self, text: str) -> Slots:
        """One row a token."""
        return _unpack([packed]) if (packed := self.packed(text)) else _NO_ROWS

    def texts(self, texts: Sequence[str]) -> tuple[Slots, Slots]:
        """The rows of many texts, each as if it stood alone, and where each text's rows end."""
        return unpack_apart(list(map(self.packed, texts)))

    def packed(self, text: str) -> bytes:
        return b"".join(map(self.__getitem__, chunks(text)))

    def chunk_of_each_row(self, text: str) -> list[str]:
        """What to show for each row: its chunk, or in Chinese its own part of the chunk."""
        shown: list[str] = []
        for chunk in chunks(text):
            packed = self[chunk]
            if chunk.isascii() or not any(row[SOUND] for row in _ROW.iter_unpack(packed)):
                shown += [chunk] * (len(packed) // _ROW.size)
            else:
                shown += _shown_in_chinese(chunk)
        return shown

    def __missing__(self, chunk: str) -> bytes:
        shorter = parts(chunk)
        if shorter == [chunk]:
            packed = b"".join(map(self._pack, tokens(chunk)))
        else:
            packed = b"".join(map(self.__getitem__, shorter))
        if (size := len(chunk) + len(packed) + _ENTRY_BYTES) <= _LARGEST_ENTRY:
            self[chunk] = packed
            self._used += size
            if self._used <= self._cache_bytes // 2:
                self._older_half = len(self), self._used
            elif self._used > self._cache_bytes:
                self._forget_the_newest()
        return packed

    def _forget_the_newest(self) -> None:
        """Common chunks were the first to be met, so the older half is the one to keep."""
        kept, self._used = self._older_half
        while len(self) > kept:
            self.popitem()


def _shown_in_chinese(chunk: str) -> Iterator[str]:
    """Chinese has no spaces, so a number or a link must not be shown as its whole sentence."""
    written = defaultdict(list)
    for piece in reversed(_BETWEEN_HAN.findall(chunk)):
        for token in tokens(piece):
            written[token.word].append(piece)
    for word, sound, _ in tokens(chunk):
        if word != sound:
            yield word
        else:
            yield written[word].pop() if written[word] else chunk


def _pack(repair: Repair, token: Token) -> bytes:
    word, sound, marks = token
    if word in _AUXILIARIES:
        word = sound = _AUXILIARIES[word]
    spelling = style = disguise = NOTHING
    repaired = repair(word)
    if repaired != word:
        # The spelling still counts, so that a site's own jargon can outweigh the repair.
        spelling, disguise = word_slot(word), mark_slot(TYPO)
        word = sound = repaired
    elif len(word) >= _STEM and word.isalpha():
        spelling = word_slot(word[:_STEM] + " ")
    for mark in marks:
        if mark.startswith("disguise:"):
            disguise = mark_slot(mark)
        else:
            style = mark_slot(mark)
    own_slot, word_shift = _slot_and_shift(word)
    # Outside Chinese a word is its own sound, and must not count twice.
    sound_slot, sound_shift = (NOTHING, word_shift) if sound == word else _slot_and_shift(sound)
    return _ROW.pack(own_slot, sound_slot, spelling, style, disguise, word_shift, sound_shift)


def heading_text(message: Message) -> str:
    return f"{message.subject}\n{message.sender_name}"


def in_heading(slots: Slots) -> Slots:
    """The second slot that a feature has when it stands in the subject or the sender's name."""
    return (slots + _HEADING_SHIFT) % WORD_SLOTS


def unpack_apart(packed: Sequence[bytes]) -> tuple[Slots, Slots]:
    """As `Encoder.texts`, for texts that are packed already."""
    ends = np.fromiter(map(len, packed), np.int64, len(packed)).cumsum() // _ROW.size
    rows = _unpack(packed)
    rows[ends[ends < len(rows)], WORD_PAIR:] = NOTHING
    return rows, ends


def _unpack(packed: Iterable[bytes]) -> Slots:
    rows = np.frombuffer(b"".join(packed), np.int32).astype(np.int64).reshape(-1, COLUMNS)
    words, sounds = rows[:, WORD], rows[:, SOUND]
    word_pairs, sound_pairs = rows[:, WORD_PAIR], rows[:, SOUND_PAIR]
    _pair_up(words, word_pairs)
    if np.count_nonzero(sounds):
        _pair_up(np.where(sounds, sounds, words), sound_pairs)
        sound_pairs *= sound_pairs != word_pairs
    else:
        sound_pairs.fill(NOTHING)
    return rows


def _pair_up(singles: Slots, pairs: Slots) -> None:
    """Until now `pairs` holds the factor that shifts a slot past each token's bytes."""
    np.remainder(singles[:-1] * pairs[1:] + singles[1:], WORD_SLOTS, out=pairs[1:])
    pairs[:1] = NOTHING


def _slot_and_shift(name: str) -> tuple[int, int]:
    return word_slot(name), _shift(len(name.encode("utf-8", "replace")))


@cache
def _shift(length: int) -> int:
    return pow(256, length, WORD_SLOTS)


def _fact_slots(*kinds: tuple[Sequence[str], range]) -> Slots:
    return np.array([fact_slot(fact, kind) for facts, kind in kinds for fact in facts], np.int64)
