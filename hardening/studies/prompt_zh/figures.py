"""The study's curves and tables."""

from collections.abc import Mapping
from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gateway.scoring.model import Floats
from hardening.report.charts import AFTER, BEFORE, GRID, INK, VARIANT
from hardening.studies.findings import Cell, Chart, Table
from hardening.studies.prompt_zh.plan import METHODS
from hardening.studies.prompt_zh.results import SETTLED_WITHIN, Results

_LINES = ((INK, ":"), (BEFORE, "-"), (AFTER, "-"), (VARIANT, "--"), ("#8a4fa8", "-."))
_MEASURES = {"f1": "F1", "accuracy": "Accuracy"}

Sizes = Mapping[str, str]  # each size's title


def curves(results: Results, sizes: Sizes, measure: str, watched: int) -> Chart:
    caption = (
        f"On {watched} held-out messages. A line is the mean of the seeds, and its band their "
        "range. At step 0 a prompt gives the language model's own answer."
    )
    draw = partial(_draw, results, sizes, measure)
    return Chart(measure, f"{_MEASURES[measure]} against steps", caption, draw, wide=True)


def _draw(results: Results, sizes: Sizes, measure: str) -> Figure:
    figure = Figure(figsize=(9, 5.6), layout="constrained")
    grid = figure.subplots(2, 2, sharex="col", sharey=True)
    for row, texts in zip(grid, ("clean", "disguised"), strict=True):
        for axes, (size, title) in zip(row, sizes.items(), strict=True):
            for (method, name), (colour, dashes) in zip(METHODS.items(), _LINES, strict=True):
                steps, figures = results.curve(method, size, texts, measure)
                axes.plot(steps, figures.mean(0), dashes, color=colour, label=name)
                axes.fill_between(
                    steps, figures.min(0), figures.max(0), color=colour, alpha=0.1, linewidth=0
                )
            axes.set(title=f"{title}, {texts}", ylim=(0, 1), xlim=(0, steps[-1]))
            axes.grid(axis="y", color=GRID)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        row[0].set_ylabel(_MEASURES[measure])
    for axes in grid[1]:
        axes.set_xlabel("Training steps")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def final_table(results: Results, size: str, title: str) -> Table:
    columns = [
        ("Accuracy", "clean", "accuracy"),
        ("F1", "clean", "f1"),
        ("AUC", "clean", "auc"),
        ("Accuracy, disguised", "disguised", "accuracy"),
        ("F1, disguised", "disguised", "f1"),
        ("AUC, disguised", "disguised", "auc"),
    ]
    rows: list[list[str | Cell]] = [
        [
            name,
            *(_spread(results.final(method, size, *where)) for _, *where in columns),
            str(results.settled(method, size)),
            f"{results.of(method, size)[0]['rate']:.0e}",
        ]
        for method, name in METHODS.items()
    ]
    caption = (
        "The mean of the seeds, over their range. F1 is for spam. A method has settled at the "
        f"first measured step from which its clean F1 stays within {100 * SETTLED_WITHIN:.0f} "
        "points of its last. The learning rate falls to zero at the last step, so every method "
        "settles by then."
    )
    headings = ["Method", *(each[0] for each in columns), "Settled at", "Learning rate"]
    return Table(title, headings, rows, caption)


def disguise_table(results: Results, size: str, title: str, spam_share: float) -> Table:
    def cell(method: str, kind: str) -> Cell:
        caught = float(results.final(method, size, "caught", kind).mean())
        return Cell(f"{caught:.1%}", heat=1 - caught)

    rows: list[list[str | Cell]] = [
        [kind.replace("_", " ").capitalize(), *(cell(method, kind) for method in METHODS)]
        for kind in results.trials[0]["final"]["caught"]
    ]
    flagged = (results.ham_flagged(method, size, spam_share).mean() for method in METHODS)
    rows.append(["Good messages flagged", *(f"{each:.1%}" for each in flagged)])
    caption = (
        "Each disguise goes to a different part of the spam. The methods' false-positive rates "
        "differ, so read down a column and not across."
    )
    return Table(f"Spam caught, {title}", ["Disguise", *METHODS.values()], rows, caption)


def chosen_table(results: Results, sizes: Sizes) -> Table:
    rows = [
        [title, str(each["seed"]), chosen["template"], *map(" ".join, answers)]
        for size, title in sizes.items()
        for each in results.of("automatic", size)
        for chosen in [each["chosen"]]
        for answers in [(chosen["ham"], chosen["spam"])]
    ]
    headings = ["Trained on", "Seed", "Template", "Answers for ham", "Answers for spam"]
    return Table("The prompts that were chosen", headings, rows, prose=True)


def _spread(figures: Floats) -> Cell:
    seeds = f"{100 * figures.min():.1f}-{100 * figures.max():.1f}" if len(figures) > 1 else ""
    return Cell(f"{figures.mean():.1%}", seeds)
