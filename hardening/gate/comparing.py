"""Every paired test of a candidate against one rival: the active model, or the anchor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hardening.gate.held_out import Cell, HeldOut
from hardening.gate.measuring import Measured
from hardening.gate.paired import Change, Stratum, misses_at_equal_rate, sign_test

Fault = Literal["junked", "missed", "missed_at_equal_rate", "evaded", "evaded_at_equal_rate"]
EVERYTHING, YOURS = "all held-out messages", "your messages"


@dataclass(frozen=True, slots=True)
class Comparison:
    group: str
    # A fault is absent if the group has no messages to test it on.
    changes: dict[Fault, Change]
    mostly_guard: bool = False  # of its spam
    own: bool = False  # whether all of it is the site's own


def compare(held_out: HeldOut, rival: Measured, candidate: Measured) -> list[Comparison]:
    """Over everything first, and then in each group, where harm could hide behind the total."""
    return [
        Comparison(
            name,
            dict(_changes(cells, rival, candidate)),
            mostly_guard=_is_mostly_guard(cells),
            own=not any(cell.kind.guard for cell in cells),
        )
        for name, cells in _groups(held_out.cells)
    ]


def most_telling(comparisons: Sequence[Comparison], fewest: int) -> Comparison:
    """The site's own messages if there are enough, since the guard set is not real mail."""
    for each in comparisons:
        counts = [each.changes[f].total if f in each.changes else 0 for f in ("junked", "missed")]
        if each.group == YOURS and min(counts) >= fewest:
            return each
    return comparisons[0]


def _is_mostly_guard(cells: Sequence[Cell]) -> bool:
    return sum(len(cell.spam) * (1 if cell.kind.guard else -1) for cell in cells) > 0


def _groups(cells: Sequence[Cell]) -> Iterator[tuple[str, Sequence[Cell]]]:
    yield EVERYTHING, cells
    site, guard = ([cell for cell in cells if cell.kind.guard == side] for side in (False, True))
    if site and guard:
        yield YOURS, site
        yield "the guard set", guard
    for own in (site, guard):
        if len(own) > 1:
            yield from ((str(cell.kind), [cell]) for cell in own)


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
