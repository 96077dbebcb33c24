"""The study's sizes and caps. The command line imports this, so keep it light."""

import os
from dataclasses import dataclass, replace
from typing import Any

from gateway.errors import HauberkError
from gateway.scoring.families import DEFAULT_FAMILY

VICTIMS = {
    "naive-bayes": "Naive Bayes",
    "svm": "SVM",
    "random-forest": "Random forest",
    "lstm": "LSTM",
    "bert": "BERT",
    DEFAULT_FAMILY: "Hauberk",
}
ATTACKERS = {
    **{
        f"openattack-{title.lower()}": title
        for title in (
            *("TextBugger", "DeepWordBug", "PWWS", "TextFooler", "PSO", "HotFlip", "UAT"),
            *("VIPER", "BAE", "GAN", "Genetic", "FD", "SCPN"),
        )
    },
    "openattack-bert": "BERT-Attack",
    "paraphrase": "Paraphrase (ours)",
}
_TRAINED = ("naive-bayes", DEFAULT_FAMILY)
_OF_TRAINING = ("epochs", "epoch_share", "tested", "longest_tested", "jobs")
_MOST_JOBS = 4  # by default, since each imports OpenAttack
_QUICK_ATTACKERS = ("openattack-textbugger", "openattack-pwws", "openattack-uat", "openattack-gan")


@dataclass(frozen=True)
class Options:
    victims: tuple[str, ...] = tuple(VICTIMS)
    attackers: tuple[str, ...] = tuple(ATTACKERS)
    bert: str = "google/bert_uncased_L-2_H-128_A-2"
    examples: int = 50  # in each cell
    cell_seconds: float = 5
    longest: int = 40  # words in a mail of the matrix
    epochs: int = 9
    epoch_share: float = 1  # of the training mails, attacked in each epoch
    tested: int = 500  # mails attacked before and after training on the whole corpus
    longest_tested: int = 400  # words; OpenAttack's time grows with their square
    most_mails: int | None = None
    jobs: int = min(len(os.sched_getaffinity(0)), _MOST_JOBS)  # processes, in training

    def __post_init__(self) -> None:
        for kind, given, known in (
            ("victim", self.victims, VICTIMS),
            ("attacker", self.attackers, ATTACKERS),
        ):
            if unknown := [each for each in given if each not in known]:
                raise HauberkError(
                    f"the study has no {kind} called {unknown[0]!r}; it has: {', '.join(known)}"
                )
        if not 0 < self.epoch_share <= 1:
            raise HauberkError("--epoch-share must be above 0 and at most 1")

    @classmethod
    def asked(cls, quick: bool, **given: Any) -> "Options":
        """What is given outranks the form's own size, and is refused if it would do nothing."""
        options = replace(cls().quick() if quick else cls(), **given)
        if "bert" in given and "bert" not in options.victims:
            raise HauberkError("--bert does nothing in this run: add --victim bert")
        if not options.trained and (idle := [each for each in _OF_TRAINING if given.get(each)]):
            victims = " or ".join(f"--victim {each}" for each in _TRAINED)
            raise HauberkError(
                f"--{idle[0].replace('_', '-')} is for adversarial training, which needs "
                f"{victims if options.epochs else '--epochs above 0'}"
            )
        return options

    @property
    def trained(self) -> list[str]:
        """The victims that go on to adversarial training."""
        return [each for each in _TRAINED if each in self.victims and self.epochs]

    def quick(self) -> "Options":
        return replace(
            self,
            victims=_TRAINED,
            attackers=_QUICK_ATTACKERS,
            examples=4,
            epochs=2,
            epoch_share=0.1,
            tested=16,
            longest_tested=80,
            most_mails=500,
            jobs=1,
        )
