"""A search scores one message many times over, and most of its lines stay as they were."""

import re

from gateway.scoring.canonical import chunks
from gateway.scoring.features import Encoder, Slots, _unpack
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


class _Lines(dict[str, bytes]):
    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._room = encoder, _MOST_BYTES

    def __missing__(self, line: str) -> bytes:
        if self._room < 0:
            self.clear()
            self._room = _MOST_BYTES
        packed = self[line] = b"".join(map(self._encoder.__getitem__, chunks(line)))
        self._room -= len(line) + len(packed)
        return packed


class _ByLine(Encoder):
    def __init__(self, encoder: Encoder) -> None:
        self._lines = _Lines(encoder)
        self.words, self.texts = encoder.words, encoder.texts

    def text(self, text: str) -> Slots:
        return _unpack(map(self._lines.__getitem__, _BEFORE_A_WORD.split(text)))
