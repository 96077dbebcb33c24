"""Fits the default model, one channel and one head at a time.

Which view and which window decide a message depends on the weights. So fitting alternates:
find them under the weights so far, then solve again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from gateway.message import CHANNELS, Message
from gateway.scoring.features import Encoder
from gateway.scoring.heads import HEADS
from gateway.scoring.model import Floats, Model
from gateway.scoring.repair import Repair
from gateway.scoring.slots import SLOTS
from gateway.scoring.window_model import UNIT, Table, WindowModel
from training.calibrating import FALSE_POSITIVE_RATE, FEWEST_TO_MEASURE, line_for_rate
from training.examples import Example
from training.window.lessons import Lessons
from training.window.meaning import with_meaning
from training.window.priors import first_weights, held_back, prior
from training.window.solver import Prior, Problem, solve
from training.window.targets import repair_targets

_COST = 0.5
_WINDOW_ROUNDS = 4
_ROUTE_ALONE_WEIGHT = 0.5
# The window head starts this far behind, until there is good mail to measure a handicap on.
_FIRST_HANDICAP = 0.2
# Two heads at one false-positive rate would add up to more, and cost the threshold some spam.
_EXTRA_HANDICAP = 0.05
_MOST_WEIGHTS = 400_000  # in one table; the smallest are dropped
_CACHE_BYTES = 400 * 1024 * 1024

# Some of the lessons' messages as rows, which messages they are, and how much the rows count.
_Part = tuple[csr_array, NDArray[np.bool_], float]
Heads = Mapping[str, Table]


def fit(
    examples: Sequence[Example],
    *,
    held_out_ham: Sequence[Message],
    parent: Model | None,
    seed: int,
    hardened: bool,
    copy_weights: Mapping[str, float] | None = None,
    two_sided: bool = False,
) -> WindowModel:
    """`copy_weights` scales, for each head, how much the attacked and noised copies count.

    `two_sided` hardens against an attacker who edits good mail too, and adds no words. The words of
    good mail are repaired as well, and count for all that they are worth.
    """
    start = parent if isinstance(parent, WindowModel) else None
    known = start.encoder.repair.targets if start else ()
    encoder = _encoder(tuple(repair_targets(examples, known, two_sided) if hardened else ()))
    tables, familiar = {}, dict(start.familiar if start else {})
    for channel in CHANNELS:
        before = start.tables[channel] if start else {}
        if own := [each for each in examples if each.message.channel == channel]:
            lessons = Lessons(own, encoder, copy_weights or {})
            heads = _fit_heads(lessons, before, familiar.get(channel), seed, hardened, two_sided)
            if hardened and channel not in familiar:
                familiar[channel] = _table(lessons.shares_of_ham())
            ham = [each for each in held_out_ham if each.channel == channel]
            tables[channel] = _levelled(heads, ham, encoder) if hardened else heads
        else:
            tables[channel] = before or {"whole": _table(np.zeros(SLOTS))}
    return WindowModel(tables, encoder, familiar)


@lru_cache(maxsize=1)
def _encoder(targets: tuple[str, ...]) -> Encoder:
    """Each round of hardening reads the same messages again, and folding is most of a fit."""
    return Encoder(Repair(targets), _CACHE_BYTES)


def _fit_heads(
    lessons: Lessons,
    before: Heads,
    familiar: Table | None,
    seed: int,
    hardened: bool,
    two_sided: bool,
) -> Heads:
    def belief(head: str) -> Prior:
        centre = before[head].weights * UNIT if head in before else first_weights()
        bounded = hardened and not (two_sided and head == "whole")
        free = prior(lessons, head, centre, bounded=bounded)
        return held_back(free, familiar.weights * UNIT, lessons.real_ham) if familiar else free

    heads = {"whole": _table(_fit_whole(lessons, belief("whole"), seed))}
    if hardened:
        window = _table(_fit_window(lessons, belief("window"), seed))
        handicap = before["window"].handicap if "window" in before else _FIRST_HANDICAP
        heads["window"] = replace(window, handicap=handicap)
    return heads


def _levelled(heads: Heads, ham: Sequence[Message], encoder: Encoder) -> Heads:
    """Hold the window back until it junks less good mail than the whole head does."""
    if len(ham) < FEWEST_TO_MEASURE:
        return heads
    channel = ham[0].channel
    model = WindowModel({channel: heads}, encoder)

    def threshold(head: str) -> float:
        alone = model.only(channel, head)
        return line_for_rate(alone.margins(ham), FALSE_POSITIVE_RATE[channel]).threshold

    handicap = heads["window"].handicap + threshold("window") - threshold("whole") + _EXTRA_HANDICAP
    return {**heads, "window": replace(heads["window"], handicap=handicap)}


def _fit_whole(lessons: Lessons, belief: Prior, seed: int) -> Floats:
    taught = lessons.weights["whole"] > 0
    weights = solve(_problem(lessons, "whole", [(lessons.bodies, taught, 1)]), belief, seed)
    problem = _problem(lessons, "whole", [(lessons.worst(HEADS["whole"], weights), taught, 1)])
    return solve(problem, with_meaning(problem, belief, seed), seed)


def _fit_window(lessons: Lessons, belief: Prior, seed: int) -> Floats:
    spam, ham = lessons.spam, ~lessons.spam
    problem = _problem(lessons, "window", [(lessons.openings(), spam | ham, 1)])
    belief = with_meaning(problem, belief, seed)
    weights = solve(problem, belief, seed)
    found: list[csr_array] = []
    for _ in range(_WINDOW_ROUNDS):
        found.append(lessons.worst(HEADS["window"], _in_units(weights)))
        parts: list[_Part] = [
            # One window is enough to convict, but no window of good mail may look like spam.
            (found[-1], spam, 1),
            *((rows, ham, len(found) ** -0.5) for rows in found),
            # What the route alone gives away, no edit to the text can take back.
            (lessons.routes, spam & lessons.relayed, _ROUTE_ALONE_WEIGHT),
        ]
        weights = solve(_problem(lessons, "window", parts), belief, seed)
    return weights


def _problem(lessons: Lessons, head: str, parts: Sequence[_Part]) -> Problem:
    weights = lessons.weights[head]
    return Problem(
        vstack([rows[np.flatnonzero(chosen)] for rows, chosen, _ in parts], format="csr"),
        np.concatenate([lessons.aims[chosen] for _, chosen, _ in parts]),
        np.concatenate([_COST * share * weights[chosen] for _, chosen, share in parts]),
    )


def _in_units(weights: Floats) -> NDArray[np.int16]:
    units: NDArray[np.int16] = np.rint(weights / UNIT).astype(np.int16)
    return units


def _table(weights: Floats) -> Table:
    values = _in_units(weights)
    slots = np.flatnonzero(values)
    slots = np.sort(slots[np.argsort(-np.abs(values[slots]), kind="stable")[:_MOST_WEIGHTS]])
    return Table(slots.astype(np.int32), values[slots])
