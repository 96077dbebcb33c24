"""Text as the model reads it."""

import re
import unicodedata
from typing import Literal

from gateway.scoring.canonical.token import Token

__all__ = ["Token", "chunks", "language", "tokens", "without_open_edges"]

_PIECE = re.compile(r"[一-鿿]|[^\W\d_一-鿿]+|\d+|[$£€¥!%【]")
_HAN = re.compile(r"[一-鿿]")


def chunks(text: str) -> list[str]:
    return text.split()


def without_open_edges(text: str) -> str:
    return text.strip()


def tokens(chunk: str) -> tuple[Token, ...]:
    found = []
    for piece in _PIECE.findall(unicodedata.normalize("NFKC", chunk)):
        word = f"<number:{len(piece)}>" if piece.isdigit() and len(piece) > 4 else piece.lower()
        found.append(Token(word, word, ("caps",) if len(piece) > 1 and piece.isupper() else ()))
    return tuple(found)


def language(text: str) -> Literal["en", "zh", "other"]:
    sample = text[:2000]
    if len(_HAN.findall(sample)) * 5 > len(sample):
        return "zh"
    return "en" if len(sample.encode("ascii", "ignore")) >= 0.9 * len(sample) else "other"
