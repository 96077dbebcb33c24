"""A search scores one message many times over, and most of its lines stay as they were."""

import re

from gateway.scoring.features import Encoder
from gateway.scoring.version import Version
from gateway.scoring.window_model import WindowModel

# Only lone characters share a chunk across white space, so a cut before a word changes none.
_BEFORE_A_WORD = re.compile(r"\n(?=[ \t]*+[0-9A-Za-z\u4e00-\u9fa5]{2})")
_MOST_BYTES = 16 * 1024 * 1024


def for_rescoring(version: Version) -> Version:
    """A version with the same scores, to the last bit, that encodes only the lines that are new."""
    model = version.model
    if not isinstance(model, WindowModel):
        return version
    return Version(version.manifest, WindowModel(model.tables, _ByLine(model.encoder)))


class _ByLine(Encoder):
    """Maps a line, not a chunk, to its packed rows."""

    def __init__(self, by_chunk: Encoder) -> None:
        super().__init__(by_chunk.repair)
        self._by_chunk, self._room = by_chunk, _MOST_BYTES

    def packed(self, text: str) -> bytes:
        if "\n" not in text:
            return self._by_chunk.packed(text)
        return b"".join(map(self.__getitem__, _BEFORE_A_WORD.split(text)))

    def __missing__(self, line: str) -> bytes:
        if self._room < 0:
            self.clear()
            self._room = _MOST_BYTES
        packed = self[line] = self._by_chunk.packed(line)
        self._room -= len(line) + len(packed)
        return packed
