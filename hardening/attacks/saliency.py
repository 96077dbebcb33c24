"""JSMA in feature space (Papernot et al., "The Limitations of Deep Learning", EuroS&P 2016).

With two classes, what raises one class lowers the other. The saliency map then orders features as
the target's gradient does, and the best pair is the best two.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gateway.scoring.model import Floats

Flags = NDArray[np.bool_]


def most_salient(gradient: Floats, theta: float, allowed: Flags, count: int = 2) -> Flags:
    """In each row, the allowed features whose change by theta helps the target class most."""
    saliency = np.where(allowed, np.sign(theta) * gradient, -np.inf)
    count = min(count, saliency.shape[-1])
    chosen = np.zeros(saliency.shape, bool)
    best = np.argpartition(-saliency, count - 1, axis=-1)[..., :count]
    np.put_along_axis(chosen, best, True, axis=-1)
    return chosen & allowed


def perturb_features(
    features: Floats,
    reached: Callable[[Floats], Flags],
    gradient: Callable[[Floats], Floats],
    theta: float,
    gamma: float,
    bounds: tuple[float, float] = (0.0, 1.0),
) -> Floats:
    """Move pairs of features by theta until a row is `reached` or over gamma of them have moved.

    Both functions take rows. `gradient` is that of the target class's output. As in the paper,
    the budget is checked after a step, so the last pair may go past it.
    """
    features = features.copy()
    low, high = bounds
    moved = np.zeros(features.shape, bool)
    active = np.flatnonzero(~reached(features))
    while theta and active.size:
        rows = features[active]
        chosen = most_salient(gradient(rows), theta, rows < high if theta > 0 else rows > low)
        rows[chosen] = np.clip(rows[chosen] + theta, low, high)
        features[active] = rows
        moved[active] |= chosen
        active = active[~reached(rows) & (moved[active].mean(axis=1) <= gamma) & chosen.any(axis=1)]
    return features
