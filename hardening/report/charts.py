"""The report's charts, as SVG to put inline. They hold figures only, never a message's text."""

import io
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

BEFORE, AFTER, INK, GRID = "#b8621b", "#1f64a8", "#46505a", "#e3e7eb"
VARIANT = "#2a8a6b"
_NAMES = ("Active model", "Candidate")
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GRID,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.axisbelow": True,
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "svg.hashsalt": "hauberk",
}

Data = Mapping[str, Any]


def styled() -> AbstractContextManager[None]:
    """Make and save figures inside this."""
    return matplotlib.rc_context(_STYLE)  # type: ignore[arg-type]


def draw(details: Data, trend: Sequence[Data]) -> dict[str, str]:
    """`trend` is the headlines of the runs so far, oldest first."""
    with styled():
        figures: dict[str, Figure] = {}
        if probes := details.get("probes"):
            figures |= {"budget": _budget(probes), "heat": _heat(probes)}
        if rounds := details.get("rounds"):
            figures["rounds"] = _rounds(rounds)
        if len(runs := [each for each in trend if "evaded" in each]) > 1:
            figures["trend"] = _trend(runs)
        return {name: inline_svg(name, figure) for name, figure in figures.items()}


def _budget(probes: Data) -> Figure:
    figure, axes = chart("Words that may be edited", "Caught spam that gets through")
    for key, name, colour in zip(("before", "after"), _NAMES, (BEFORE, AFTER), strict=True):
        shares, curve = [0, *probes["edit_shares"]], [0, *probes[key]["curve"]]
        axes.plot(shares, curve, "o-", color=colour, label=name, clip_on=False)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return finish(figure, axes)


def _heat(probes: Data) -> Figure:
    figure = Figure(figsize=(4.4, 2.9), layout="constrained")
    pair = figure.subplots(1, 2, sharey=True)
    for axes, key, name in zip(pair, ("before", "after"), _NAMES, strict=True):
        grid = probes[key]["grid"]
        axes.pcolormesh(grid, cmap="OrRd", vmin=0, vmax=1, edgecolors="white", linewidth=1)
        for row, shares in enumerate(grid):
            for column, value in enumerate(shares):
                colour = "white" if value > 0.55 else "#22282e"
                axes.text(
                    column + 0.5, row + 0.5, f"{value:.0%}", ha="center", va="center", color=colour
                )
        for axis, values in ((axes.xaxis, probes["gammas"]), (axes.yaxis, probes["thetas"])):
            axis.set_ticks([place + 0.5 for place in range(len(values))], map(str, values))
        axes.set(title=name, xlabel="gamma")
        axes.spines[:].set_visible(False)
    pair[0].set_ylabel("theta")
    return figure


def _rounds(rounds: Sequence[Data]) -> Figure:
    figure, axes = chart("Round", "Attacks that got through")
    for name, colour, start, own in zip(
        _NAMES, (BEFORE, AFTER), (1, 2), (rounds[:1], rounds[1:]), strict=True
    ):
        if own:
            shares = [each["evaded"] / max(each["attacked"], 1) for each in own]
            bars = axes.bar(range(start, start + len(own)), shares, 0.55, color=colour, label=name)
            texts = [
                f"{share:.0%}" if each["attacked"] else "none caught"
                for share, each in zip(shares, own, strict=True)
            ]
            axes.bar_label(bars, texts, padding=2)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.margins(y=0.15)
    return finish(figure, axes)


def _trend(runs: Sequence[Data]) -> Figure:
    figure, axes = chart("Runs ago", "Under the active model")
    ago = range(len(runs) - 1, -1, -1)
    for key, name, colour in (
        ("evaded", "Through under attack", BEFORE),
        ("missed", "Missed", INK),
        ("junked", "Junked", AFTER),
    ):
        axes.plot(ago, [run[key][0] for run in runs], "o-", color=colour, label=name, clip_on=False)
    axes.invert_xaxis()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return finish(figure, axes)


def chart(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.4, 2.9), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.grid(axis="y", color=GRID)
    return figure, axes


def finish(figure: Figure, axes: Axes) -> Figure:
    axes.set_ylim(0, max(axes.get_ylim()[1], 0.05))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper center", ncols=3, columnspacing=1.2, handlelength=1.4)
    return figure


def svg_file(figure: Figure, *, transparent: bool = False) -> str:
    text = io.StringIO()
    unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(text, format="svg", metadata=unsigned, transparent=transparent)
    return text.getvalue()


def inline_svg(name: str, figure: Figure) -> str:
    svg = svg_file(figure, transparent=True)
    # Inline, it needs no prologue or namespaces, takes the page's font, and shares the page's ids.
    svg = re.sub(r' xmlns(:\w+)?="[^"]*"|font-family: [^;"]*;?', "", svg[svg.index("<svg") :])
    return re.sub(r'( id="|href="#|url\(#)', rf"\1{name}-", svg)
