"""A linear classifier that stays near given weights and inside given bounds.

This is dual coordinate descent on the squared hinge loss (Hsieh et al., 2008). scikit-learn's
solvers take neither a starting point to be pulled towards nor bounds, and we need both: the
first so that a site's labels do not erase the starter model, the second so that no word can be
worth much as padding.
"""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gateway.scoring.model import Floats


@dataclass(frozen=True, slots=True)
class Prior:
    """For each feature: where its weight starts, how freely it moves, and its bounds."""

    centre: Floats
    freedom: Floats
    lowest: Floats
    highest: Floats


def solve(
    rows: csr_array, spam: NDArray[np.bool_], costs: Floats, prior: Prior, seed: int, epochs: int
) -> Floats:
    # One record a feature keeps what each step needs in one cache line.
    state = np.stack((prior.centre, prior.freedom, prior.lowest, prior.highest), axis=1)
    state = state.astype(np.float32)
    signs = np.where(spam, 1.0, -1.0)
    duals = np.zeros(len(signs))
    order = np.random.default_rng(seed)
    for _ in range(epochs):
        visits = order.permutation(len(signs))
        _epoch(rows.indptr, rows.indices, rows.data, signs, costs, visits, duals, state)
    return np.clip(state[:, 0], state[:, 2], state[:, 3])


def _visit_rows(
    starts: NDArray[Any],
    features: NDArray[Any],
    values: Floats,
    signs: Floats,
    costs: Floats,
    visits: NDArray[Any],
    duals: Floats,
    state: Floats,
) -> None:
    for row in visits:
        slack = 0.5 / costs[row]
        margin, curvature = 0.0, slack
        for at in range(starts[row], starts[row + 1]):
            feature, value = features[at], values[at]
            margin += value * min(max(state[feature, 0], state[feature, 2]), state[feature, 3])
            curvature += value * value * state[feature, 1]
        step = max((1 - signs[row] * margin - slack * duals[row]) / curvature, -duals[row])
        if step:
            duals[row] += step
            for at in range(starts[row], starts[row + 1]):
                state[features[at], 0] += step * signs[row] * values[at] * state[features[at], 1]


_epoch = numba.njit(_visit_rows, nogil=True)
