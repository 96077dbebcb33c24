"""The study's three sets, cut by near-duplicate group, and the disguised copies of their spam."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from random import Random

from gateway.errors import HauberkError
from gateway.message import LimitExceeded, Reader
from hardening.attacks import ATTACKS
from hardening.attacks.blind import random_moves
from hardening.attacks.draft import Draft
from hardening.attacks.edits import chinese
from hardening.attacks.search import Editor, spellings
from hardening.gate.held_out import distinct
from hardening.studies.prompt_zh.plan import Plan
from hardening.studies.run import Run
from training.examples import Example, Side
from training.families.texts import main_reading
from training.splits import side_of

WORD_SHARE = ATTACKS["chinese-blind"].budget.word_share
# To train on and to draw curves from. The rest, more than a site holds out, is for the last test.
_SHARES = 0.70, 0.15


@dataclass(frozen=True, slots=True)
class Texts:
    texts: list[str]
    spam: list[bool]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Texts":
        return cls([main_reading(e.message) for e in examples], [e.spam for e in examples])

    def balanced(self, count: int, seed: int) -> "Texts":
        """As many of each class as there are, up to half of `count`."""
        order = Random(seed).sample(range(len(self.texts)), len(self.texts))
        rows = [
            row
            for wanted in (False, True)
            for row in [each for each in order if self.spam[each] == wanted][: count // 2]
        ]
        return Texts([self.texts[row] for row in rows], [self.spam[row] for row in rows])


@dataclass(frozen=True, slots=True)
class HeldOut:
    clean: Texts
    disguised: list[str]  # the same texts, with each spam in one disguise
    disguises: list[str]  # the kind of each; empty for ham


@dataclass(frozen=True, slots=True)
class Data:
    training: Texts
    watched: HeldOut  # for the curves
    tested: HeldOut  # scored once, after the last step


def split(run: Run, plan: Plan) -> Data:
    def side(name: Side, most: int, fewest: int) -> list[Example]:
        own = distinct(each for each in run.examples if side_of(each.group, *_SHARES) == name)
        spam = sum(each.spam for each in own)
        if min(spam, len(own) - spam) < fewest:
            raise HauberkError(
                f"there are too few messages: the {name} side gave {len(own) - spam} ham and "
                f"{spam} spam that are not near-duplicates, and it needs {fewest} of each"
            )
        return _sample(own, most, fewest, Random(run.seed))

    return Data(
        Texts.of(side("training", plan.most, plan.few // 2)),
        _held_out(side("validation", plan.watched, 1), run),
        _held_out(side("gate", plan.tested, 1), run),
    )


def _sample(examples: list[Example], most: int, fewest: int, random: Random) -> list[Example]:
    """At random. Where that leaves a class with under `fewest`, the other makes room for it."""
    chosen = random.sample(examples, min(most, len(examples)))
    for rare in (False, True):
        others = [each for each in chosen if each.spam != rare]
        if len(chosen) - len(others) < fewest:
            own = [each for each in examples if each.spam == rare]
            return others[: len(chosen) - fewest] + random.sample(own, fewest)
    return chosen


def _held_out(examples: Sequence[Example], run: Run) -> HeldOut:
    kinds, random, clean = cycle(chinese.KINDS), Random(run.seed), Texts.of(examples)
    texts, names = list(clean.texts), [""] * len(examples)
    for row, example in enumerate(examples):
        if example.spam:
            kind = next(kinds)
            texts[row], names[row] = _disguised(example, kind, random, run.reader), kind.__name__
    return HeldOut(clean, texts, names)


def _disguised(example: Example, kind: Editor, random: Random, reader: Reader) -> str:
    """The edits ask no model, so they favour no method."""
    try:
        draft = Draft(example, reader)
        count = max(1, round(WORD_SHARE * len(draft.words)))
        moves = random_moves(draft, partial(spellings, (kind,), random=random), count, random)
        return main_reading(reader.read(draft.raw(moves), example.message.channel))
    except LimitExceeded:
        return main_reading(example.message)
