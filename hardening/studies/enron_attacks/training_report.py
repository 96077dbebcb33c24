"""Adversarial training in the report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gateway.scoring.families import DEFAULT_FAMILY
from hardening.attacks import Budget
from hardening.report.charts import AFTER, BEFORE, INK, VARIANT, chart, finish
from hardening.studies.enron_attacks.attacking import Cost
from hardening.studies.enron_attacks.epochs import ByClass, Stage, Trained
from hardening.studies.enron_attacks.matrix import FEWEST
from hardening.studies.enron_attacks.matrix_report import counted, wrong
from hardening.studies.findings import Cell, Chart, Comparison, Section, Table
from training.evaluation import Share

PUBLISHED = "Naive Bayes, published setting"
_COLOURS = (VARIANT, AFTER, BEFORE, INK)
_THEIR_EPOCHS = 9
_THEIR_FIXED = {0: 0.0, 1: 0.904, _THEIR_EPOCHS: 0.947}
_MOST_MINUTES, _LEAST_FIXED, _MOST_FRESH = 15, 0.99, 0.10


def summary(trainings: Sequence[Trained]) -> Iterator[str]:
    for each in [each for each in trainings if each.cautious] or trainings[-1:]:
        first, last = each.stages[0], each.stages[-1]
        yield (
            f"Adversarial training ({each.name}) took TextBugger's success from "
            f"{_success(first)} to {_success(last)}, and got {_rate(last.fixed)} of the "
            "earlier evasions right."
        )


def comparisons(trainings: Sequence[Trained]) -> Iterator[Comparison]:
    for each in trainings:
        yield from _as_published(each) if each.name == PUBLISHED else _on_whole_corpus(each)


def sections(trainings: Sequence[Trained]) -> list[Section]:
    if not trainings:
        return []
    charts = [
        Chart(
            "epochs",
            "Accuracy on the fixed set",
            "Test mails that evaded the plain model. None of them is trained on.",
            partial(_by_epoch, trainings),
        ),
        Chart(
            "fresh",
            "Success of a fresh TextBugger",
            "OpenAttack's, on test mails of both classes, with no limit on its edits.",
            partial(_before_and_after, trainings),
        ),
    ]
    tables = [_fresh_table(trainings), *map(_epoch_table, trainings)]
    return [Section("Adversarial training", charts=charts, tables=tables)]


def _as_published(trained: Trained) -> Iterator[Comparison]:
    stages, last = trained.stages, len(trained.stages) - 1
    for epoch in sorted({1, last}):
        yield Comparison(
            f"Naive Bayes: fixed set after epoch {epoch}",
            f"{_THEIR_FIXED[epoch]:.1%}" if epoch in _THEIR_FIXED else "",
            _rate(stages[epoch].fixed),
            note=_by_class(stages[epoch].fixed),
        )
    yield Comparison(
        "Naive Bayes: TextBugger's success",
        "53.3% → 29.8%",
        f"{_success(stages[0])} → {_success(stages[-1])}",
        note=f"Before and after training on {trained.training_mails:,} short mails. "
        + _afterwards(stages[-1]),
    )
    yield replace(_time("Naive Bayes", trained), published="About a week")


def _on_whole_corpus(trained: Trained) -> Iterator[Comparison]:
    first, last, epochs = trained.stages[0], trained.stages[-1], len(trained.stages) - 1
    # They are for the default model, as `hauberk harden` fits it.
    has_targets = trained.family == DEFAULT_FAMILY and not trained.two_sided

    def is_met(share: Share, lowest: float, highest: float) -> bool | None:
        if not has_targets or share.total < FEWEST:
            return None
        return lowest <= share.count / share.total <= highest

    assert last.fresh
    yield Comparison(
        f"{trained.name}: fixed set",
        "",
        _rate(last.fixed),
        f"{_LEAST_FIXED:.0%} or more" if has_targets else "",
        is_met(last.fixed.both, _LEAST_FIXED, 1),
        _by_class(last.fixed),
    )
    yield Comparison(
        f"{trained.name}: TextBugger's success",
        "",
        f"{_success(first)} → {_success(last)}",
        f"{_MOST_FRESH:.0%} or less" if has_targets else "",
        is_met(last.fresh.as_counted, 0, _MOST_FRESH),
        _afterwards(last),
    )
    if (deployed := trained.cautious) and deployed.fresh:
        yield Comparison(
            f"{trained.name}: spam through, at 0.25% false positives",
            "",
            counted(deployed.fresh.unlimited.spam).text,
            note="The rows above pool both classes at the model's own boundary. A "
            f"gateway must be more cautious. This threshold gets {_rate(deployed.fixed)} of the "
            "fixed set right.",
        )
    # The target is for nine epochs that each attack every mail.
    in_full = sum(e.attacked for e in trained.stages) == _THEIR_EPOCHS * trained.training_mails
    in_time = _cost(trained).seconds <= 60 * _MOST_MINUTES
    yield replace(
        _time(trained.name, trained),
        target=f"{_MOST_MINUTES} min on two cores",
        met=in_time if in_full and epochs == _THEIR_EPOCHS else None,
    )


def _time(name: str, trained: Trained) -> Comparison:
    cost, attacked = _cost(trained), sum(each.attacked for each in trained.stages)
    return Comparison(
        f"{name}: time for {len(trained.stages) - 1} epochs",
        "",
        f"{cost.seconds / 60:.1f} min ({cost.cpu_seconds / 60:.1f} of CPU)",
        note=f"For {attacked:,} attacks on {trained.training_mails:,} mails, and every fit.",
    )


def _cost(trained: Trained) -> Cost:
    return sum((each.attacking + each.fitting for each in trained.stages), Cost())


def _rate(marks: ByClass) -> str:
    return counted(marks.both).text


def _success(stage: Stage) -> str:
    assert stage.fresh
    return counted(stage.fresh.as_counted).text


def _afterwards(stage: Stage) -> str:
    assert stage.fresh
    return f"Afterwards, of the mails judged rightly: {_by_class(stage.fresh.unlimited).lower()}"


def _by_class(marks: ByClass) -> str:
    spam, ham = marks.spam, marks.ham
    return f"Spam {spam.count:,} of {spam.total:,}, ham {ham.count:,} of {ham.total:,}."


def _fresh_table(trainings: Sequence[Trained]) -> Table:
    def row(name: str, when: str, stage: Stage) -> list[str | Cell]:
        assert stage.fresh
        attacks = (stage.fresh.unlimited, stage.fresh.within_budget, stage.fresh.by_ours)
        shares = (*(one for each in attacks for one in (each.spam, each.ham)), stage.fixed.both)
        clean = (stage.clean.spam, wrong(stage.clean.ham))
        return [Cell(name, when), *map(counted, (*shares, *clean))]

    rows = []
    for each in trainings:
        rows += [
            row(each.name, "plain", each.stages[0]),
            row(each.name, "trained", each.stages[-1]),
        ]
        if each.cautious:
            rows.append(row(each.name, "trained, at 0.25% false positives", each.cautious))
    within = f"within {Budget().word_share:.0%} of words"
    attacks = ("", f", {within}", ", by Hauberk's")
    headings = (f"{way}{how}" for how in attacks for way in ("Spam to ham", "Ham to spam"))
    return Table(
        "Before and after",
        ("Model", *headings, "Fixed set", "Clean spam caught", "Good mail junked"),
        rows,
        "The first six figures are a fresh TextBugger's success, on mails judged rightly: "
        "OpenAttack's, without and with a budget, and Hauberk's, within that budget.",
    )


def _epoch_table(trained: Trained) -> Table:
    headings = ("Epoch", "Mails attacked", "Copies so far", "Fixed set", "Clean accuracy")
    rows: list[list[str | Cell]] = [
        [
            *(f"{number:,}" for number in (epoch, stage.attacked, stage.copies)),
            *map(counted, (stage.fixed.both, stage.clean.both)),
            *(f"{cost.seconds:.0f}" for cost in (stage.attacking, stage.fitting)),
        ]
        for epoch, stage in enumerate(trained.stages)
    ]
    headings_of_time = ("Attacking, s", "Fitting, s")
    return Table(f"{trained.name}: each epoch", (*headings, *headings_of_time), rows, folded=True)


def _by_epoch(trainings: Sequence[Trained]) -> Figure:
    figure, axes = chart("Epoch", "Right")
    for each, colour in zip(trainings[::-1], _COLOURS, strict=False):
        rates = [stage.fixed.both.rate or 0 for stage in each.stages]
        axes.plot(rates, "o-", color=colour, label=each.name, clip_on=False)
    axes.plot(*zip(*_THEIR_FIXED.items(), strict=True), "x", color="black", ms=7, label="Published")
    axes.set_ylim(0, 1)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="lower right")
    return figure


def _before_and_after(trainings: Sequence[Trained]) -> Figure:
    figure, axes = chart("", "Verdicts changed")
    names = ["Published", *(each.name.replace(", ", ",\n") for each in trainings)]
    for side, (label, colour, theirs) in enumerate(
        (("Plain", BEFORE, 0.533), ("Trained", AFTER, 0.298))
    ):
        ours = [each.stages[-side].fresh for each in trainings]
        rates = [theirs, *(each.as_counted.rate or 0 for each in ours if each)]
        places = [place + 0.38 * side - 0.19 for place in range(len(rates))]
        bars = axes.bar(places, rates, 0.36, color=colour, label=label)
        axes.bar_label(bars, [f"{rate:.0%}" for rate in rates], padding=2, fontsize=8)
    axes.set_xticks(range(len(names)), names, fontsize=7.5)
    axes.margins(y=0.1)
    return finish(figure, axes)
