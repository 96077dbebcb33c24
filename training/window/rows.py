"""Terms of many messages as one sparse matrix."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from gateway.scoring.heads import Terms
from gateway.scoring.slots import NOTHING, SLOTS


def as_matrix(rows: Sequence[Sequence[Terms]]) -> csr_array:
    terms = [each for row in rows for each in row]
    slots = np.concatenate([each.slots for each in terms], axis=None, dtype=np.int32)
    worth = np.array([each.worth for each in terms], np.float32)
    values = np.repeat(worth, [each.slots.size for each in terms])
    values[slots == NOTHING] = 0
    sizes = (sum(each.slots.size for each in row) for row in rows)
    starts = np.cumsum([0, *sizes], dtype=np.int32)
    matrix = csr_array((values, slots, starts), shape=(len(rows), SLOTS))
    matrix.eliminate_zeros()
    matrix.sum_duplicates()
    return matrix
