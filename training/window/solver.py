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

# The last few passes are averaged, since each ends wherever its last rows pushed the bias.
_EPOCHS, _AVERAGED = 12, 4


@dataclass(frozen=True, slots=True)
class Prior:
    """For each feature: where its weight starts, how freely it moves, and its bounds."""

    centre: Floats
    freedom: Floats
    lowest: Floats
    highest: Floats
    # The share of its usual freedom that is left to each, where a refit is held back.
    looseness: Floats | None = None


@dataclass(frozen=True, slots=True)
class Problem:
    rows: csr_array
    aims: Floats  # a row should score at least a positive aim, and at most a negative one
    costs: Floats  # of falling short


def solve(problem: Problem, prior: Prior, seed: int) -> Floats:
    # One record a feature keeps what an update needs in one cache line.
    columns = (prior.centre, prior.freedom, prior.lowest, prior.highest)
    state = np.stack(columns, axis=1, dtype=np.float32)
    # Most visits only read the weights, and these alone fit in a nearer cache.
    weights = np.clip(state[:, 0], state[:, 2], state[:, 3])
    rows, aims, costs = problem.rows, problem.aims, problem.costs
    # Numba checks each signed index, in case it counts from the end.
    features = rows.indices.astype(np.uint32)
    duals, curvatures = np.zeros(len(aims)), np.zeros(len(aims))
    random = np.random.default_rng(seed)
    summed = np.zeros(len(state), np.float32)
    for left in reversed(range(_EPOCHS)):
        order = random.permutation(len(aims))
        _epoch(
            rows.indptr, features, rows.data, aims, costs, order, duals, curvatures, state, weights
        )
        if left < _AVERAGED:
            summed += state[:, 0]
    return np.clip(summed / _AVERAGED, state[:, 2], state[:, 3])


def _visit_rows(
    starts: NDArray[Any],
    all_features: NDArray[Any],
    all_values: Floats,
    aims: Floats,
    costs: Floats,
    order: NDArray[Any],
    duals: Floats,
    curvatures: Floats,
    state: Floats,
    weights: Floats,
) -> None:
    for row in order:
        features = all_features[starts[row] : starts[row + 1]]
        values = all_values[starts[row] : starts[row + 1]]
        sign, slack, margin = np.sign(aims[row]), 0.5 / costs[row], 0.0
        for at in range(len(values)):
            margin += values[at] * weights[features[at]]
        shortfall = sign * (aims[row] - margin) - slack * duals[row]
        if shortfall <= 0 and duals[row] == 0:
            continue
        if curvatures[row] == 0:
            curvature = slack
            for at in range(len(values)):
                curvature += values[at] * values[at] * state[features[at], 1]
            curvatures[row] = curvature
        step = max(shortfall / curvatures[row], -duals[row])
        duals[row] += step
        for at in range(len(values)):
            feature = features[at]
            state[feature, 0] += step * sign * values[at] * state[feature, 1]
            weights[feature] = min(max(state[feature, 0], state[feature, 2]), state[feature, 3])


_epoch = numba.njit(_visit_rows)
