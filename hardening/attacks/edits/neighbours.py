"""Words that are near in meaning, by the packaged word vectors."""

from collections.abc import Iterable
from functools import cache, lru_cache
from random import Random
from typing import Any

import numpy as np

from gateway.scoring.model import Floats
from hardening.attacks.words import is_han
from training.vectors import word_vectors, words_by_language

_SUBSTITUTES = 5
# Rarer words read oddly, and each costs time in every look-up.
_COMMONEST = 12_000


@cache
def vectors(language: str) -> Any:
    """One language's vectors, as gensim KeyedVectors."""
    from gensim.models import KeyedVectors

    vocabulary, matrix = word_vectors()
    own = words_by_language()[language]
    start = vocabulary.index(own[0])
    keyed = KeyedVectors(matrix.shape[1])
    keyed.add_vectors(own, matrix[start : start + len(own)])
    return keyed


@lru_cache(maxsize=50_000)
def vector(word: str) -> Floats | None:
    keyed = vectors("zh" if is_han(word) else "en")
    row = keyed.key_to_index.get(word.lower())
    return None if row is None else keyed.vectors[row]


def summed(words: Iterable[str]) -> Floats:
    """The sum of the vectors of the words that have one."""
    known = [each for each in map(vector, words) if each is not None]
    return np.add.reduce(known) if known else np.zeros(vectors("en").vector_size, np.float32)


def cosine(one: Floats, other: Floats) -> float:
    return float(one @ other / (np.sqrt((one @ one) * (other @ other)) or 1))


def similarity(one: Iterable[str], other: Iterable[str]) -> float:
    return cosine(summed(one), summed(other))


def nearest_words(word: str, random: Random) -> tuple[str, ...]:
    return _nearest(word)


@lru_cache(maxsize=50_000)
def _nearest(word: str) -> tuple[str, ...]:
    keyed = vectors("zh" if is_han(word) else "en")
    # One letter or character alone says too little for its neighbours to mean the same.
    if len(word) < 2 or word not in keyed:
        return ()
    # With topn=None gensim leaves the sorting to us, which is several times quicker.
    cosines = keyed.most_similar(word, topn=None, restrict_vocab=_COMMONEST)
    best = np.argpartition(-cosines, _SUBSTITUTES)[: _SUBSTITUTES + 1]
    found = (keyed.index_to_key[row] for row in best[np.argsort(-cosines[best])])
    return tuple(each for each in found if each != word and len(each) > 1)[:_SUBSTITUTES]
