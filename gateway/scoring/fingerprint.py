"""When two messages are the same message, and when they are near-duplicates.

Nearness is the share of word pairs that two texts have in common, estimated by MinHash (Broder,
1997). Every value here is stored or decides a side, so none may differ between sites or releases.
"""

import hashlib
import re
import zlib
from collections import defaultdict
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from gateway.message import Message
from gateway.message.headers import split_leniently

Hashes = NDArray[np.uint32]
T = TypeVar("T")

SIGNATURE_LENGTH = 64
# With 16 bands of 4, texts that share 70% of their pairs meet in a band 99 times in 100.
_BANDS = 16
# Bounds the cost of a campaign that puts thousands of messages in one band.
_TRIED_PER_BAND = 8
_BLOCK = 4096

_SEED = hashlib.shake_128(b"hauberk minhash").digest(SIGNATURE_LENGTH * 4 + _BANDS * 32)
_MULTIPLIERS = np.frombuffer(_SEED, "<u4", SIGNATURE_LENGTH)[:, None] | np.uint32(1)
_BAND_MIX = np.frombuffer(_SEED, "<i8", offset=SIGNATURE_LENGTH * 4).reshape(_BANDS, -1)

_HAN = "\u3400-\u9fff\uf900-\ufaff"
# A Han character or a run of other letters. Digits and punctuation only part words.
_WORD = re.compile(rf"[{_HAN}]|[^\W\d_{_HAN}]+")
_ASCII_WORDS = bytes(
    ord(chr(code).lower()) if bytes([code]).isalpha() else 32 for code in range(256)
)

_AUTHORS_HEADERS = re.compile(rb"^(?:from|reply-to|date|message-id):.*(?:\n[ \t].*)*", re.I | re.M)
_MBOX_QUOTING = re.compile(rb"\n>+(?=From )")


def identity(raw: bytes, message: Message) -> str:
    """A name for what the author wrote, which no filter, delivery or mailbox changes."""
    if message.channel == "sms":
        parts = [b"sms", message.text.strip().encode(errors="replace")]
    else:
        head, body = split_leniently(raw)
        headers = sorted(b"".join(each.lower().split()) for each in _AUTHORS_HEADERS.findall(head))
        body = _MBOX_QUOTING.sub(b"\n", b"\n" + body.replace(b"\r\n", b"\n")).strip()
        # The subject as read, which has lost our tag.
        subject = "".join(message.subject.split()).encode(errors="replace")
        parts = [b"mail", *headers, subject, body]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]


def word_pairs(text: str) -> Hashes:
    """A hash of each word with the next, in order. The last word stands alone."""
    if text.isascii():
        words = text.encode().translate(_ASCII_WORDS).split()
    else:
        words = " ".join(_WORD.findall(text.lower())).encode().split()
    hashes = np.fromiter(map(zlib.crc32, words), np.uint32, len(words))
    pairs = hashes * np.uint32(0x9E3779B1)
    pairs[:-1] += hashes[1:]
    pairs ^= pairs >> np.uint32(15)
    return pairs


def signature(pairs: Hashes) -> Hashes:
    """The MinHash of some word pairs. Empty if there are none: no text is near nothing."""
    if not len(pairs):
        return pairs
    blocks = [
        (_MULTIPLIERS * pairs[start : start + _BLOCK]).min(axis=1)
        for start in range(0, len(pairs), _BLOCK)
    ]
    least: Hashes = blocks[0] if len(blocks) == 1 else np.minimum.reduce(blocks)
    return least


def usual_pairs(message: Message) -> Hashes:
    """The pairs of what most clients show. Other views may hold filler that many spams share."""
    body, *others = message.views
    beside = (view.text for view in others if view.kind in ("attachment", "quote"))
    return word_pairs("\n".join((message.subject, body.text, *beside)))


def signature_of(message: Message) -> Hashes:
    return signature(usual_pairs(message))


def bands(signature: Hashes) -> list[int]:
    """Signed 64-bit keys, of which near-duplicates are likely to share one."""
    if not len(signature):
        return []
    keys: list[int] = (signature.reshape(_BANDS, -1) * _BAND_MIX).sum(axis=1).tolist()
    return keys


def pack(hashes: Hashes) -> bytes:
    return hashes.astype("<u4").tobytes()


def unpack(packed: bytes) -> Hashes:
    return np.frombuffer(packed, "<u4")


class NearDuplicates(Generic[T]):
    """Things filed by signature, in memory. A look-up costs the same however many there are."""

    def __init__(self) -> None:
        self._entries: list[tuple[Hashes, T]] = []
        self._rows: defaultdict[int, list[int]] = defaultdict(list)

    def add(self, signature: Hashes, thing: T) -> None:
        for key in bands(signature):
            self._rows[key].append(len(self._entries))
        self._entries.append((signature, thing))

    def near(self, signature: Hashes, least: float) -> list[tuple[float, T]]:
        """Things at least this similar, with their similarity. Nearest, then newest, first."""
        buckets = filter(None, map(self._rows.get, bands(signature)))
        rows = sorted({row for bucket in buckets for row in bucket[-_TRIED_PER_BAND:]})
        if not rows:
            return []
        others = np.array([self._entries[row][0] for row in rows])
        shares = ((others == signature).sum(axis=1) / SIGNATURE_LENGTH).tolist()
        ranked = sorted(zip(shares, rows, strict=True), reverse=True)
        return [(share, self._entries[row][1]) for share, row in ranked if share >= least]
