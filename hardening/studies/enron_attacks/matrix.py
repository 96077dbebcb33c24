"""Every attacker against one victim, in both directions, within a cap of CPU time for each cell."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from gateway.scoring.version import Version
from hardening.attacks import ATTACKS, Attack, NotRun, paraphrase
from hardening.attacks.edits.neighbours import similarity, vectors
from hardening.attacks.language_models import Remembered
from hardening.attacks.openattack import BERT_VARIABLE, DATA_VARIABLE
from hardening.attacks.words import words
from hardening.report.files import write_whole
from hardening.studies.enron_attacks.data import Split, attackable
from hardening.studies.enron_attacks.facing import UNLIMITED, Facing, are_right
from hardening.studies.enron_attacks.options import Options
from hardening.studies.run import Run, stored
from training.evaluation import Share, share
from training.examples import Example

DIRECTIONS = {"spam to ham": True, "ham to spam": False}
SHORTEST = 10  # words
FEWEST = 20  # examples, below which a cell is marked
# Attackers that run a network of their own, with the variable that names it.
LANGUAGE_MODELS = {
    "openattack-bae": BERT_VARIABLE,
    "openattack-bert": BERT_VARIABLE,
    "openattack-gan": DATA_VARIABLE,
    "openattack-scpn": DATA_VARIABLE,
    "paraphrase": paraphrase.MODEL_VARIABLE,
}
LANGUAGE_MODEL_CAPS = 4


@dataclass(frozen=True)
class Attempt:
    flipped: bool
    spent: float  # CPU seconds
    seconds: float  # the same, plus what a language model's remembered answers first took
    queries: int
    changed: float
    similarity: float
    before: str
    after: str


@dataclass(frozen=True)
class Result:
    """One cell. Words changed and similarity are means over the successes alone."""

    attacker: str
    victim: str
    direction: str
    success: Share
    not_run: str = ""
    capped: bool = False
    too_few: bool = True
    seconds: float | None = None
    queries: float | None = None
    changed: float | None = None
    similarity: float | None = None
    sample: tuple[str, str] | None = None  # a success, before and after


def column(run: Run, version: Version, split: Split, options: Options) -> Iterator[Result]:
    pool = attackable(split.test, SHORTEST, options.longest)
    right = [
        each for each, is_right in zip(pool, are_right(version, pool), strict=True) if is_right
    ]
    family = version.manifest.family
    vectors("en")  # loaded now, or the first cell would be charged for it
    for name in options.attackers:
        cap = options.cell_seconds * (LANGUAGE_MODEL_CAPS if name in LANGUAGE_MODELS else 1)
        for direction, spam in DIRECTIONS.items():
            run.progress(f"{name} against {family}, {direction}")
            mails = [each for each in right if each.spam == spam][: options.examples]
            facing = Facing(version, spam, split.training, run.reader)
            key = {
                "model": version.name,
                "threshold": version.manifest.calibration["mail"],
                "longest": options.longest,
                "language model": os.environ.get(LANGUAGE_MODELS.get(name, "")),
            }
            path = run.checkpoint(f"{name} {family} {direction}", key, ".json")
            try:
                attempts = _attempts(ATTACKS[name], facing, mails, cap, path, run.seed)
            except NotRun as reason:
                yield Result(name, family, direction, Share(0, 0), not_run=str(reason))
            else:
                yield _summary(name, family, direction, attempts, len(attempts) < len(mails))


def _attempts(
    attack: Attack, facing: Facing, mails: Sequence[Example], cap: float, path: Path, seed: int
) -> list[Attempt]:
    """The cap is checked between mails. Under a higher one, a cell goes on from where it was."""
    earlier = stored(path) or []
    attempts: list[Attempt] = []
    for number, mail in enumerate(mails):
        if attempts and sum(each.spent for each in attempts) >= cap:
            break
        if number < len(earlier):
            attempts.append(Attempt(**earlier[number]))
        else:
            attempts.append(_attempt(attack, facing, mail, seed))
            write_whole(path, json.dumps([vars(each) for each in attempts]))
    return attempts


def _attempt(attack: Attack, facing: Facing, mail: Example, seed: int) -> Attempt:
    attack.prepare()
    started, spared = time.process_time(), Remembered.spared_seconds
    outcome = facing.attack(attack, mail, UNLIMITED, seed)
    spent = time.process_time() - started
    before, after = mail.message.text, outcome.message.text
    return Attempt(
        outcome.evaded,
        spent,
        spent + Remembered.spared_seconds - spared,
        outcome.queries,
        outcome.word_share,
        similarity(words(before), words(after)),
        before,
        after,
    )


def _summary(
    attacker: str, victim: str, direction: str, attempts: Sequence[Attempt], capped: bool
) -> Result:
    def mean(among: Sequence[Attempt], name: str) -> float | None:
        return fmean(getattr(each, name) for each in among) if among else None

    won = [each for each in attempts if each.flipped]
    return Result(
        attacker,
        victim,
        direction,
        share([each.flipped for each in attempts]),
        capped=capped,
        too_few=len(attempts) < FEWEST,
        seconds=mean(attempts, "seconds"),
        queries=mean(attempts, "queries"),
        changed=mean(won, "changed"),
        similarity=mean(won, "similarity"),
        sample=(won[0].before, won[0].after) if won else None,
    )
