"""Which words are honest ones, and how common they are.

Words are folded: lower case, without accents or apostrophes. Frequencies are on the Zipf scale,
the base-10 logarithm of occurrences in a billion words: "the" is 7.7 and "invoice" 3.6.

Only checksums are kept in memory. About one non-word in 30,000 passes for a word.
"""

import json
import zlib
from bisect import bisect_left
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

FOLDER = Path(__file__).parent / "data"
CHECKSUMS = FOLDER / "lexicon.safetensors"
COMMON_ENGLISH = FOLDER / "english.json"
_BUCKET_BITS = 18  # which leaves a few checksums in each bucket


def checksum(word: str) -> int:
    return zlib.crc32(word.encode("utf-8", "replace"))


@cache
def _columns() -> dict[str, memoryview]:
    return {name: array.data for name, array in load_file(CHECKSUMS).items()}


@cache
def _index(column: str) -> tuple[memoryview, memoryview]:
    """The sorted checksums, and where those with each value of the leading bits begin."""
    checksums = _columns()[column]
    firsts = np.arange(0, 1 << 32, 1 << _BUCKET_BITS, dtype=np.uint32)
    starts = np.append(np.asarray(checksums).searchsorted(firsts), len(checksums))
    return checksums, starts.astype(np.uint32).data


def _row(column: str, word: str) -> int | None:
    checksums, starts = _index(column)
    wanted = checksum(word)
    end = starts[(bucket := wanted >> _BUCKET_BITS) + 1]
    row = bisect_left(checksums, wanted, starts[bucket], end)
    return row if row < end and checksums[row] == wanted else None


def is_word(word: str) -> bool:
    """Whether this is English, or common in another language written in Latin letters."""
    return _row("words", word) is not None


def english_frequency(word: str) -> float:
    """Zero for what is not an English word."""
    row = _row("words", word)
    return 0.0 if row is None else _columns()["english"][row] / 10


def foreign_frequency(word: str) -> float:
    """The frequency in whichever other language uses the word most, or zero."""
    row = _row("words", word)
    return 0.0 if row is None else _columns()["foreign"][row] / 10


def is_native_spelling(spelling: str) -> bool:
    """Whether some language really writes this look-alike of an English word: "für", "сор"."""
    return _row("spellings", spelling) is not None


def is_han_pair(pair: str) -> bool:
    """Whether two Han characters are a word or part of one, however rare: 馄饨, 浦发."""
    return _row("han-pairs", pair) is not None


def common_english() -> dict[str, float]:
    """The common English words with their frequencies, most frequent first."""
    bands: dict[str, str] = json.loads(COMMON_ENGLISH.read_bytes())
    return {word: float(zipf) for zipf, words in bands.items() for word in words.split()}
