"""Fits the default model, one channel and one head at a time.

Which view and which window decide a message depends on the weights. So fitting alternates:
find them under the weights so far, then solve again.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from gateway.message import CHANNELS
from gateway.scoring.features import SLOTS, Encoder
from gateway.scoring.heads import HEADS
from gateway.scoring.model import Floats, Model
from gateway.scoring.repair import Repair
from gateway.scoring.window_model import UNIT, Table, WindowModel
from training.examples import Example
from training.window.lessons import Lessons
from training.window.meaning import with_meaning
from training.window.priors import first_weights, prior
from training.window.solver import Prior, Problem, solve
from training.window.targets import repair_targets

_COST = 0.5
_WINDOW_ROUNDS = 3
_ROUTE_ALONE_WEIGHT = 0.5
# A window is the likelier of the two heads to junk good mail, so it aims this much lower.
# Where it also learns routes alone, it aims as much lower again.
_WINDOW_LAG = 0.15
_MOST_WEIGHTS = 400_000  # in one table; the smallest are dropped

# Some of the lessons' messages as rows, which messages they are, and how much the rows count.
_Part = tuple[csr_array, NDArray[np.bool_], float]


def fit(
    examples: Sequence[Example], *, parent: Model | None, seed: int, hardened: bool
) -> WindowModel:
    start = parent if isinstance(parent, WindowModel) else None
    known = start.encoder.repair.targets if start else ()
    encoder = Encoder(Repair(repair_targets(examples, known) if hardened else ()))
    tables = {}
    for channel in CHANNELS:
        before = start.tables[channel] if start else {}
        if own := [each for each in examples if each.message.channel == channel]:
            tables[channel] = _fit_heads(Lessons(own, encoder), before, seed, hardened)
        else:
            tables[channel] = before or {"whole": _table(np.zeros(SLOTS))}
    return WindowModel(tables, encoder.repair.targets)


def _fit_heads(
    lessons: Lessons, before: Mapping[str, Table], seed: int, hardened: bool
) -> Mapping[str, Table]:
    def belief(head: str) -> Prior:
        centre = before[head].weights * UNIT if head in before else first_weights()
        return prior(lessons, head, centre, hardened=hardened, hardened_parent="window" in before)

    tables = {"whole": _table(_fit_whole(lessons, belief("whole"), seed))}
    if hardened:
        tables["window"] = _table(_fit_window(lessons, belief("window"), seed))
    return tables


def _fit_whole(lessons: Lessons, belief: Prior, seed: int) -> Floats:
    everyone = np.ones_like(lessons.spam)
    weights = solve(_problem(lessons, [(lessons.bodies, everyone, 1)]), belief, seed)
    problem = _problem(lessons, [(lessons.worst(HEADS["whole"], weights), everyone, 1)])
    return solve(problem, with_meaning(problem, belief, seed), seed)


def _fit_window(lessons: Lessons, belief: Prior, seed: int) -> Floats:
    spam, ham = lessons.spam, ~lessons.spam
    lag = _WINDOW_LAG * (2 if lessons.relayed.any() else 1)
    problem = _problem(lessons, [(lessons.openings(), spam | ham, 1)], lag)
    belief = with_meaning(problem, belief, seed)
    weights = solve(problem, belief, seed)
    found: list[csr_array] = []
    for _ in range(_WINDOW_ROUNDS):
        found.append(lessons.worst(HEADS["window"], weights))
        parts: list[_Part] = [
            # One window is enough to convict, but no window of good mail may look like spam.
            (found[-1], spam, 1),
            *((rows, ham, len(found) ** -0.5) for rows in found),
            # What the route alone gives away, no edit to the text can take back.
            (lessons.routes, spam & lessons.relayed, _ROUTE_ALONE_WEIGHT),
        ]
        weights = solve(_problem(lessons, parts, lag), belief, seed)
    return weights


def _problem(lessons: Lessons, parts: Sequence[_Part], lag: float = 0) -> Problem:
    return Problem(
        vstack([rows[np.flatnonzero(chosen)] for rows, chosen, _ in parts], format="csr"),
        np.concatenate([lessons.aims[chosen] for _, chosen, _ in parts]) - lag,
        np.concatenate([_COST * share * lessons.weights[chosen] for _, chosen, share in parts]),
    )


def _table(weights: Floats) -> Table:
    values = np.rint(weights / UNIT).astype(np.int16)
    slots = np.flatnonzero(values)
    slots = np.sort(slots[np.argsort(-np.abs(values[slots]), kind="stable")[:_MOST_WEIGHTS]])
    return Table(slots.astype(np.int32), values[slots])
