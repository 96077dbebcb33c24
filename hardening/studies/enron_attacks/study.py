"""The study's order of work: each victim's column of the matrix, and then the training."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial

from gateway.errors import HauberkError
from gateway.scoring.families import DEFAULT_FAMILY
from hardening.attacks import NotRun, spread_over
from hardening.studies.enron_attacks import matrix_report, training_report
from hardening.studies.enron_attacks.attacking import THEIRS
from hardening.studies.enron_attacks.data import Split, attackable
from hardening.studies.enron_attacks.differences import differences
from hardening.studies.enron_attacks.epochs import Regime, accuracy, train
from hardening.studies.enron_attacks.matrix import Result, column
from hardening.studies.enron_attacks.options import VICTIMS, Options
from hardening.studies.enron_attacks.victims import victim
from hardening.studies.findings import Comparison, Findings
from hardening.studies.run import Run

_PUBLISHED_TRAINING, _PUBLISHED_TEST = 5000, 1000


def study(run: Run, options: Options) -> Findings:
    if any(each.message.channel != "mail" for each in run.examples):
        raise HauberkError("this study needs mail, and the data holds SMS texts")
    whole = Split.of(run.examples, run.seed, options.most_mails)
    short = whole.short()
    try:
        THEIRS.prepare()
    except NotRun as reason:
        raise HauberkError(f"the study cannot run: {reason}") from None

    cells: list[Result] = []
    clean = {}
    for family in (each for each in VICTIMS if each in options.victims):
        version = victim(run, family, short, options)
        clean[family] = accuracy(version, short.test)
        cells += column(run, version, short, options)
    with spread_over(options.jobs):
        trainings = [train(run, each) for each in _regimes(short, whole, options)]

    kept = sum(short.sizes().values())
    return Findings(
        "Spam classifiers under OpenAttack",
        "a study of five spam classifiers under ten of OpenAttack's attackers, on Enron-Spam",
        " ".join([matrix_report.summary(cells), *training_report.summary(trainings)]),
        [
            Comparison("Short mails kept", "12,222", f"{kept:,}", note="Ours are distinct."),
            *matrix_report.comparisons(cells),
            *training_report.comparisons(trainings),
        ],
        [*matrix_report.sections(cells, clean, options), *training_report.sections(trainings)],
        differences(options),
        asdict(options),
        {
            "mails": {"short": short.sizes(), "whole": whole.sizes()},
            "clean": {family: asdict(each) for family, each in clean.items()},
            "matrix": [
                {name: value for name, value in asdict(each).items() if name != "sample"}
                for each in cells
            ],
            "training": [asdict(each) for each in trainings],
        },
    )


def _regimes(short: Split, whole: Split, options: Options) -> Iterator[Regime]:
    regime = partial(Regime, epochs=options.epochs, epoch_share=options.epoch_share)
    if "naive-bayes" in options.trained:
        theirs = Split(short.training[:_PUBLISHED_TRAINING], [], short.test[:_PUBLISHED_TEST])
        yield regime(
            training_report.PUBLISHED, "naive-bayes", theirs, theirs.test, as_published=True
        )
    tested = attackable(whole.test, 1, options.longest_tested)[: options.tested]
    for family in options.trained:
        usual = regime(f"{VICTIMS[family]}, whole corpus", family, whole, tested)
        yield usual
        if family == DEFAULT_FAMILY:
            yield replace(usual, two_sided=True)
