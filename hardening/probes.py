"""Attacks that only illustrate the report. They decide nothing, and go first when time is short."""

from collections.abc import Sequence
from dataclasses import dataclass

from hardening.attacks import ATTACKS, Budget, jsma_grid
from hardening.gate.measuring import Attacker, Measured
from hardening.gate.trial import Ruling
from hardening.pace import Pace
from training.examples import Example

EDIT_SHARES = (0.05, 0.1, 0.2, 0.3, 0.5)
THETAS, GAMMAS = (0.1, 0.5, 0.9), (0.05, 0.1, 0.3)
_GRID_STEP = 3  # each cell is an attack of its own, so the grid gets every third message


@dataclass(frozen=True, slots=True)
class Probe:
    """One model's results, on spam that both models catch."""

    curve: list[float]  # the share that TextBugger gets through, for each of EDIT_SHARES
    grid: list[list[float]]  # the same for JSMA: a row for each theta, a column for each gamma


@dataclass(frozen=True, slots=True)
class Probes:
    before: Probe
    after: Probe
    curve_messages: int
    grid_messages: int


class _OutOfTime(Exception):
    pass


def probe(ruling: Ruling, attacker: Attacker, pace: Pace) -> Probes | None:
    both = ruling.incumbent.flagged & ruling.candidate.flagged
    rows = [row for row in ruling.held_out.targets(len(both)) if both[row]]
    count = len(ruling.candidate.attacked_rows) // 2
    spam = [ruling.held_out.examples[row] for row in rows[:count]]
    if not spam:
        return None
    try:
        before = _probe(ruling.incumbent, spam, attacker, pace, 0)
        after = _probe(ruling.candidate, spam, attacker, pace, 0.5)
    except _OutOfTime:
        return None
    return Probes(before, after, len(spam), len(spam[::_GRID_STEP]))


def _probe(
    model: Measured, spam: Sequence[Example], attacker: Attacker, pace: Pace, start: float
) -> Probe:
    def step(done: float) -> None:
        if pace.seconds_left < 0:
            raise _OutOfTime
        pace.progress("Measuring for the report", start + done / 2)

    curve: list[float] = []
    standing = spam
    for share in EDIT_SHARES:
        step(len(curve) / len(EDIT_SHARES) / 2)
        # What got through on a smaller budget gets through on this one.
        outcomes = attacker.run(ATTACKS["textbugger"], model.version, standing, word_share=share)
        standing = [each.original for each in outcomes if not each.evaded]
        curve.append(1 - len(standing) / len(spam))
    grid: list[list[float]] = []
    for theta in THETAS:
        step(0.5 + len(grid) / len(THETAS) / 2)
        grid += jsma_grid(
            model.version,
            spam[::_GRID_STEP],
            [theta],
            GAMMAS,
            reader=attacker.reader,
            ham=attacker.ham,
            seed=attacker.seed,
            budget=Budget(word_share=1.0, queries=attacker.queries),
        )
    return Probe(curve, grid)
