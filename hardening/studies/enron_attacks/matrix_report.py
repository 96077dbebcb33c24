"""The matrix in the report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from hardening.studies.enron_attacks.epochs import ByClass
from hardening.studies.enron_attacks.matrix import DIRECTIONS, FEWEST, Result
from hardening.studies.enron_attacks.options import ATTACKERS, VICTIMS, Options
from hardening.studies.findings import Cell, Chart, Comparison, Section, Table
from training.evaluation import Share

Cells = Sequence[Result]

_THEIR_VICTIMS = tuple(VICTIMS)[:5]
_NEARLY_AS_WELL = "Nearly as good as GAN, except on random forest"
_MEASURES: dict[str, tuple[str, str]] = {
    "seconds": ("CPU seconds an example", "{:.3f}"),
    "queries": ("Queries an example", "{:,.0f}"),
    "changed": ("Words changed, in successes", "{:.0%}"),
    "similarity": ("Similarity, in successes", "{:.2f}"),
}


def summary(cells: Cells) -> str:
    ran = [each for each in cells if each.success.total]
    if not ran:
        return "No cell of the matrix ran."
    rates = {name: _mean_success(_of(ran, name)) for name in _distinct(ran, "attacker")}
    best = max(rates, key=rates.__getitem__)
    return (
        f"{len(ran)} of {len(cells)} cells ran, and {sum(each.too_few for each in ran)} of those "
        f"finished fewer than {FEWEST} examples. The strongest attacker was {ATTACKERS[best]}, "
        f"with a success of {rates[best]:.0%}."
    )


def comparisons(cells: Cells) -> Iterator[Comparison]:
    theirs = [each for each in cells if each.victim in _THEIR_VICTIMS]
    for name, published in (
        ("openattack-gan", "Always over 50%, but nonsense"),
        ("paraphrase", ""),
        ("openattack-textbugger", _NEARLY_AS_WELL),
        ("openattack-pwws", _NEARLY_AS_WELL),
        ("openattack-bae", "The worst"),
    ):
        if own := _of(theirs, name):
            yield Comparison(
                f"{ATTACKERS[name]}: success",
                published,
                _range(own),
                note=_sentence(own[0].not_run)
                or "Over their victims; the mean of both directions.",
            )
    if times := [each.seconds for each in _of(theirs, "openattack-bae") if each.seconds]:
        yield Comparison("BAE: time an example", "Over 40 minutes", f"{fmean(times):.1f} s of CPU")


def sections(cells: Cells, clean: Mapping[str, ByClass], options: Options) -> list[Section]:
    reasons = {each.attacker: each.not_run for each in cells if each.not_run}
    victims = Table(
        "The victims on the short test mails",
        ("Victim", "Spam caught", "Good mail junked"),
        [
            (VICTIMS[family], counted(each.spam), counted(wrong(each.ham)))
            for family, each in clean.items()
        ],
    )
    heat_map = Chart(
        "matrix",
        "Success of each attacker against each victim",
        f"A cell in brackets finished fewer than {FEWEST} examples, which is too few to go by.",
        partial(_heat_map, cells),
        wide=True,
    )
    overview = Section(
        "The matrix",
        [f"{ATTACKERS[name]} was not run: {reason}." for name, reason in reasons.items()],
        [heat_map],
        [victims, _samples(cells)],
    )
    return [overview, *(_direction(cells, each, options) for each in DIRECTIONS)]


def counted(share: Share) -> Cell:
    if share.rate is None:
        return Cell("–")
    return Cell(f"{share.rate:.1%}", f"{share.count:,} of {share.total:,}")


def wrong(right: Share) -> Share:
    return Share(right.total - right.count, right.total)


def _direction(cells: Cells, direction: str, options: Options) -> Section:
    own = [each for each in cells if each.direction == direction]
    headings = ("Attacker", *(VICTIMS[each] for each in _distinct(own, "victim")))

    def rows(show: Callable[[Result], Cell]) -> list[list[str | Cell]]:
        return [
            [ATTACKERS[name], *map(show, _of(own, name))] for name in _distinct(own, "attacker")
        ]

    def measure(name: str, form: str, cell: Result) -> Cell:
        value = getattr(cell, name)
        return Cell("–" if value is None else form.format(value))

    caption = f"With the 95% interval, and the examples finished, out of {options.examples} wanted."
    tables = [Table("Success", headings, rows(_success), caption)]
    tables += [
        Table(title, headings, rows(partial(measure, name, form)), folded=True)
        for name, (title, form) in _MEASURES.items()
    ]
    return Section(direction.capitalize(), tables=tables)


def _success(cell: Result) -> Cell:
    rate, (low, high) = cell.success.rate, cell.success.interval
    if rate is None:
        return Cell("not run" if cell.not_run else "no examples")
    small = f"{100 * low:.0f}–{high:.0%}, n = {cell.success.total}"
    if cell.too_few:
        return Cell(f"too few ({rate:.0%})", small)
    return Cell(f"{rate:.0%}", small, rate)


def _samples(cells: Cells) -> Table:
    first = {each.attacker: each.sample for each in reversed(cells) if each.sample}
    rows = [(title, *first[name]) for name, title in ATTACKERS.items() if name in first]
    headings = ("Attacker", "Before", "After")
    return Table("One success of each attacker", headings, rows, folded=True, prose=True)


def _heat_map(cells: Cells) -> Figure:
    attackers, victims = _distinct(cells, "attacker"), _distinct(cells, "victim")
    figure = Figure(figsize=(9.4, 1 + 0.27 * len(attackers)), layout="constrained")
    pair = figure.subplots(1, 2, sharey=True)
    for axes, direction in zip(pair, DIRECTIONS, strict=True):
        grid = np.full((len(attackers), len(victims)), np.nan)
        for cell in (each for each in cells if each.direction == direction):
            row, place = attackers.index(cell.attacker), victims.index(cell.victim)
            rate = cell.success.rate
            if rate is None:
                text, colour = "not run" if cell.not_run else "none", "#8a949e"
            elif cell.too_few:
                text, colour = f"({rate:.0%})", "#5a6570"
            else:
                grid[row, place] = rate
                text, colour = f"{rate:.0%}", "white" if rate > 0.55 else "#22282e"
            axes.text(place + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
        axes.pcolormesh(grid, cmap="OrRd", vmin=0, vmax=1, edgecolors="white", linewidth=1)
        titles = [VICTIMS[each].replace(" ", "\n") for each in victims]
        axes.set_xticks(np.arange(len(victims)) + 0.5, titles)
        axes.set_title(direction.capitalize())
        axes.spines[:].set_visible(False)
    pair[0].set_yticks(np.arange(len(attackers)) + 0.5, [ATTACKERS[each] for each in attackers])
    pair[0].invert_yaxis()
    return figure


def _range(cells: Cells) -> str:
    ran = [each for each in cells if each.success.total]
    rates = sorted(
        (_mean_success([each for each in ran if each.victim == name]), VICTIMS[name])
        for name in _distinct(ran, "victim")
    )
    ends = dict.fromkeys(f"{rate:.0%} ({name})" for rate, name in (*rates[:1], *rates[-1:]))
    return " to ".join(ends) or "Not run"


def _sentence(reason: str) -> str:
    return reason and f"{reason[0].upper()}{reason[1:]}."


def _mean_success(cells: Cells) -> float:
    """Cells count alike, even small ones: a slow attacker finishes fewest mails where it fails."""
    return fmean(each.success.count / each.success.total for each in cells)


def _of(cells: Cells, attacker: str) -> list[Result]:
    return [each for each in cells if each.attacker == attacker]


def _distinct(cells: Cells, field: str) -> list[str]:
    return list(dict.fromkeys(getattr(each, field) for each in cells))
