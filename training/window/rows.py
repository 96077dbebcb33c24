"""Terms of many messages as one sparse matrix."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from gateway.scoring.features import NOTHING, SLOTS
from gateway.scoring.heads import Terms


def as_matrix(rows: Sequence[Sequence[Terms]]) -> csr_array:
    terms = [each for row in rows for each in row]
    slots = np.concatenate([each.slots for each in terms], dtype=np.int32, casting="unsafe")
    worth = np.repeat(
        np.array([each.worth for each in terms], np.float32), [len(each.slots) for each in terms]
    )
    worth[slots == NOTHING] = 0
    starts = np.cumsum([0, *(sum(len(each.slots) for each in row) for row in rows)], dtype=np.int32)
    matrix = csr_array((worth, slots, starts), shape=(len(rows), SLOTS))
    matrix.eliminate_zeros()
    matrix.sum_duplicates()
    return matrix
