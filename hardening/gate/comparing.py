"""Every paired test of a candidate against one rival: the active model, or the anchor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hardening.gate.held_out import Cell, HeldOut
from hardening.gate.measuring import Measured
from hardening.gate.paired import Change, Stratum, misses_at_equal_rate, sign_test

Fault = Literal["junked", "missed", "missed_at_equal_rate", "evaded", "evaded_at_equal_rate"]
EVERYTHING = "all held-out messages"


@dataclass(frozen=True, slots=True)
class Comparison:
    group: str
    # A fault is absent if the group has no messages to test it on.
    changes: dict[Fault, Change]


def compare(held_out: HeldOut, rival: Measured, candidate: Measured) -> list[Comparison]:
    """Over everything first, and then in each group, where harm could hide behind the total."""
    return [
        Comparison(name, dict(_changes(cells, rival, candidate)))
        for name, cells in _groups(held_out.cells)
    ]


def _groups(cells: Sequence[Cell]) -> Iterator[tuple[str, Sequence[Cell]]]:
    yield EVERYTHING, cells
    site, guard = ([cell for cell in cells if cell.kind.guard == side] for side in (False, True))
    if len(site) > 1 and guard:
        yield "your messages", site
    if len(guard) > 1 and site:
        yield "the guard set", guard
    if len(cells) > 1:
        yield from ((str(cell.kind), [cell]) for cell in cells)


def _changes(
    cells: Sequence[Cell], rival: Measured, candidate: Measured
) -> Iterator[tuple[Fault, Change]]:
    ham = np.concatenate([cell.ham for cell in cells])
    spam = np.concatenate([cell.spam for cell in cells])
    if len(ham):
        yield "junked", sign_test(rival.flagged[ham], candidate.flagged[ham])
    if len(spam):
        yield "missed", sign_test(~rival.flagged[spam], ~candidate.flagged[spam])
    scores = np.stack((rival.scores, candidate.scores))
    if strata := [Stratum(scores[:, c.ham], scores[:, c.spam]) for c in cells if c.has_equal_rate]:
        yield "missed_at_equal_rate", misses_at_equal_rate(strata)
    if rows := np.intersect1d(spam, candidate.attacked_rows).astype(int).tolist():
        yield "evaded", sign_test(rival.passing(rows, False), candidate.passing(rows, False))
        yield (
            "evaded_at_equal_rate",
            sign_test(rival.passing(rows, True), candidate.passing(rows, True)),
        )
