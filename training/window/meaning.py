"""Lets a word borrow weight from words of like meaning, in any of the vectors' languages.

A linear function of a word's vector is one more number for that word, so it folds into the
ordinary weights and serving never needs the vectors.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array, hstack

from gateway.scoring.model import Floats
from gateway.scoring.slots import SLOTS, Slots, word_slot
from training.vectors import word_vectors
from training.window.solver import Prior, Problem, solve

_FREEDOM = 0.15


def with_meaning(problem: Problem, prior: Prior, seed: int) -> Prior:
    """The prior, with each known word's centre moved by what its vector says of it."""
    slots, vectors = _vectors()
    if prior.looseness is not None:
        vectors = vectors * prior.looseness[slots, None].astype(np.float32)

    def widen(values: Floats, value: float) -> Floats:
        return np.pad(values, (0, vectors.shape[1]), constant_values=value)

    rows = hstack([problem.rows, csr_array(problem.rows[:, slots] @ vectors)], format="csr")
    wide = Prior(
        widen(prior.centre, 0),
        widen(prior.freedom, _FREEDOM),
        widen(prior.lowest, -np.inf),
        widen(prior.highest, np.inf),
    )
    centre = prior.centre.copy()
    centre[slots] += vectors @ solve(replace(problem, rows=rows), wide, seed)[SLOTS:]
    return replace(prior, centre=centre)


@cache
def _vectors() -> tuple[Slots, Floats]:
    words, vectors = word_vectors()
    slots, first = np.unique([word_slot(word) for word in words], return_index=True)
    return slots, vectors[first]
