"""Small multilingual word vectors, distilled from a sentence encoder by `training.tables`."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

VECTORS = Path(__file__).parent / "data" / "vectors.safetensors"


@cache
def words_by_language() -> dict[str, list[str]]:
    """Folded words, most frequent first. A spelling belongs to the first language that has it."""
    lines = load_file(VECTORS)["words"].tobytes().decode().splitlines()
    return {language: words for language, *words in map(str.split, lines)}


@cache
def word_vectors() -> tuple[list[str], NDArray[np.float32]]:
    """The words of every language in turn, and a unit vector for each. Callers share both."""
    matrix = load_file(VECTORS)["vectors"].astype(np.float32)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    return [word for words in words_by_language().values() for word in words], matrix
