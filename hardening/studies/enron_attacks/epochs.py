"""Their adversarial training: attack the training mails, add what got through, and fit again.

Both classes are attacked, and a model decides at its own boundary and not at a set
false-positive rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, islice
from math import ceil, inf
from typing import Any

from gateway.scoring.calibration import Calibration
from gateway.scoring.families import DEFAULT_FAMILY
from gateway.scoring.version import Version
from hardening.attacks import ATTACKS, Budget
from hardening.studies.enron_attacks.attacking import (
    Attacked,
    Cost,
    attack_all,
    by_search,
    copies,
    in_one_step,
    timed,
)
from hardening.studies.enron_attacks.data import Split
from hardening.studies.enron_attacks.facing import are_right
from hardening.studies.enron_attacks.victims import at_set_rate
from hardening.studies.run import Run
from training.calibrating import FALSE_POSITIVE_RATE
from training.evaluation import Share, share
from training.examples import Example
from training.fitting import fit_version

# Of a copy of spam and of ham. The default family takes a copy of ham for noise, which counts less.
_COPY_WEIGHTS = {True: 0.4, False: 1.2}


@dataclass(frozen=True)
class Regime:
    name: str
    family: str
    split: Split
    tested: Sequence[Example]  # the test mails that are attacked
    epochs: int
    epoch_share: float
    as_published: bool = False  # training mail meets OpenAttack's search, and not the one step
    two_sided: bool = False  # the default family's option of that name


@dataclass(frozen=True)
class ByClass:
    both: Share
    spam: Share
    ham: Share

    @classmethod
    def of(cls, marks: Sequence[tuple[bool, bool]]) -> "ByClass":
        """Each mark is whether a mail is spam, and whether it counts."""
        return cls(
            share([counts for _, counts in marks]),
            share([counts for spam, counts in marks if spam]),
            share([counts for spam, counts in marks if not spam]),
        )


@dataclass(frozen=True)
class Fresh:
    """The success of new attacks on test mail."""

    as_counted: Share  # by OpenAttack, which also attacks the mails that the model gets wrong
    unlimited: ByClass  # this and the rest: of the mails that it gets right
    within_budget: ByClass  # with no more edits than the product allows
    by_ours: ByClass  # Hauberk's TextBugger, some of whose bugs no epoch draws


@dataclass(frozen=True)
class Stage:
    """A model after some epochs. The first stage is the plain model."""

    clean: ByClass  # right on the test side
    fixed: ByClass  # right on the test mails that evaded the plain model
    fresh: Fresh | None = None
    attacked: int = 0
    copies: int = 0
    attacking: Cost = field(default_factory=Cost)
    fitting: Cost = field(default_factory=Cost)


@dataclass(frozen=True)
class Trained:
    name: str
    family: str
    training_mails: int
    stages: list[Stage]
    # The last model at one false positive in 400, for the default family.
    cautious: Stage | None
    two_sided: bool


def train(run: Run, regime: Regime) -> Trained:
    return _Training(run, regime).trained()


class _Training:
    def __init__(self, run: Run, regime: Regime) -> None:
        self.run, self.regime = run, regime
        self.version, self.first_fit = self._fitted(0, [])
        self.fixed = copies(self._tested(self.version), run.reader)

    def trained(self) -> Trained:
        run, regime, version = self.run, self.regime, self.version
        mails = regime.split.training
        stages = [replace(self._stage(version, afresh=True), fitting=self.first_fit)]
        kept: list[Example] = []
        turns = cycle(mails)
        for epoch in range(1, regime.epochs + 1):
            chosen = list(islice(turns, ceil(regime.epoch_share * len(mails))))
            method = by_search if regime.as_published else in_one_step
            title = f"{regime.name}: attacks of epoch {epoch}"
            attacked = attack_all(
                run, title, version, chosen, partial(method, seed=run.seed + epoch)
            )
            kept += map(self._to_train_on, copies(attacked, run.reader))
            version, fitting = self._fitted(epoch, kept)
            stages.append(
                replace(
                    self._stage(version, afresh=epoch == regime.epochs),
                    attacked=len(chosen),
                    copies=len(kept),
                    attacking=attacked.cost,
                    fitting=fitting,
                )
            )
        cautious = None
        if regime.family == DEFAULT_FAMILY:
            rate = FALSE_POSITIVE_RATE["mail"]
            cautious = self._stage(at_set_rate(version, regime.split, rate), afresh=True)
        name = f"{regime.name}, two-sided" if regime.two_sided else regime.name
        return Trained(name, regime.family, len(mails), stages, cautious, regime.two_sided)

    def _to_train_on(self, copy: Example) -> Example:
        weight = _COPY_WEIGHTS[copy.spam] if self.regime.family == DEFAULT_FAMILY else 1
        return replace(copy, adversarial=True, group="", weight=weight)

    def _fitted(self, epoch: int, kept: Sequence[Example]) -> tuple[Version, Cost]:
        regime, split = self.regime, self.regime.split
        # The plain model is the same either way, so it and its attacks share their checkpoints.
        options: dict[str, Any] = {"two_sided": True} if regime.two_sided and epoch else {}

        def fit() -> Version:
            examples = [*split.training, *split.validation, *kept]
            hardened = regime.family == DEFAULT_FAMILY and epoch > 0
            version, cost = timed(
                lambda: fit_version(
                    examples, family=regime.family, seed=self.run.seed, hardened=hardened, **options
                )
            )
            metrics = {**version.manifest.metrics, **vars(cost)}
            return replace(version, manifest=replace(version.manifest, metrics=metrics))

        key = {"epoch share": regime.epoch_share, **options}
        version = self.run.model(f"{regime.name}: fit of epoch {epoch}", key, fit)
        metrics = version.manifest.metrics
        return _at_own_boundary(version), Cost(metrics["cpu_seconds"], metrics["seconds"])

    def _tested(self, version: Version, by_ours: bool = False) -> Attacked:
        method, title = partial(by_search, seed=self.run.seed), "a fresh TextBugger"
        if by_ours:
            method = partial(method, attack=ATTACKS["textbugger"], budget=Budget())
            title = "Hauberk's TextBugger"
        title = f"{self.regime.name}: {title}"
        return attack_all(self.run, title, version, self.regime.tested, method)

    def _stage(self, version: Version, afresh: bool) -> Stage:
        stage = Stage(accuracy(version, self.regime.split.test), accuracy(version, self.fixed))
        if not afresh:
            return stage
        theirs = self._tested(version)
        fresh = Fresh(
            share([entry["flipped"] for _, entry in theirs.entries]),
            _success(theirs),
            _success(theirs, Budget().word_share),
            _success(self._tested(version, by_ours=True)),
        )
        return replace(stage, fresh=fresh)


def _success(attacked: Attacked, most_changed: float = inf) -> ByClass:
    return ByClass.of(
        [
            (mail.spam, entry["flipped"] and entry["changed"] <= most_changed)
            for mail, entry in attacked.entries
            if entry["right"]
        ]
    )


def accuracy(version: Version, mails: Sequence[Example]) -> ByClass:
    rights = are_right(version, mails)
    return ByClass.of([(each.spam, right) for each, right in zip(mails, rights, strict=True)])


def _at_own_boundary(version: Version) -> Version:
    calibration = {
        channel: Calibration(0.0, line.slope)
        for channel, line in version.manifest.calibration.items()
    }
    return replace(version, manifest=replace(version.manifest, calibration=calibration))
