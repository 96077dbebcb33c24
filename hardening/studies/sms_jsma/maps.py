"""The heat maps, the control for the published one, and the test for impossible vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gateway.scoring.model import Floats
from hardening.attacks.saliency import Flags
from hardening.studies.sms_jsma.network import Margins, Network
from hardening.studies.sms_jsma.setting import (
    PUBLISHED_GAMMA,
    PUBLISHED_THETA,
    Part,
    Result,
    weighted_f1,
)
from hardening.studies.sms_jsma.vectors import Embedding

_SHUFFLES = 200
_DIRECTIONS_KEPT = 0.1  # as a share of the dimensions


@dataclass(frozen=True)
class Contest:
    """A classifier, the network whose gradient attacks it, and the messages that it is tried on."""

    victim: Margins
    attacker: Network
    embedding: Embedding
    test: Part
    asks_victim: bool = True  # or else stops as soon as its own network is fooled

    @cached_property
    def rows(self) -> Floats:
        return self.embedding.rows(self.test.texts)

    @cached_property
    def spam(self) -> Flags:
        return self.test.spam

    def flagged(self, attacked: Floats | None = None) -> Flags:
        """The verdicts on the test side, with `attacked` in place of its spam."""
        flagged = self.victim(self.rows) > 0
        if attacked is not None:
            flagged[self.spam] = self.victim(attacked) > 0
        return flagged

    def f1(self, attacked: Floats | None = None) -> float:
        return weighted_f1(self.spam, self.flagged(attacked))

    def threshold_like(self, other: "Contest") -> float:
        """The margin from which this classifier junks no more ham than the other does."""
        junked = int(other.flagged()[~self.spam].sum())
        margins = np.sort(self.victim(self.rows[~self.spam]))[::-1]
        return float(margins[min(junked, len(margins) - 1)]) + 1e-4

    def attack(self, theta: float, gammas: Sequence[float]) -> list[Floats]:
        judge = self.victim if self.asks_victim else None
        return list(self.attacker.attack(self.rows[self.spam], theta, gammas, judge))

    @cached_property
    def published_cell(self) -> Floats:
        return self.attack(PUBLISHED_THETA, [PUBLISHED_GAMMA])[0]

    def column(self, theta: float, gammas: Sequence[float]) -> list[Result]:
        """One cell for each gamma."""
        caught = self.victim(self.rows[self.spam]) > 0
        return [
            {
                "f1": self.f1(attacked),
                "evaded": _rate(self.victim(attacked)[caught] <= 0),
                "attacker_fooled": _rate(self.attacker.margins(attacked) <= 0),
                "features_moved": float((attacked != self.rows[self.spam]).sum(axis=1).mean()),
            }
            for attacked in self.attack(theta, gammas)
        ]


def control(contest: Contest, seed: int) -> Result:
    """Their scoring: the ham first and then the spam, against labels in the original order."""
    spam, clean = contest.spam, contest.flagged()
    reordered = np.argsort(spam, kind="stable")
    random = np.random.default_rng(seed)
    shuffled = [weighted_f1(random.permutation(spam), clean) for _ in range(_SHUFFLES)]
    return {
        "reordered_unattacked": weighted_f1(spam, clean[reordered]),
        "reordered_attacked": weighted_f1(spam, contest.flagged(contest.published_cell)[reordered]),
        "shuffled": np.quantile(shuffled, [0.025, 0.5, 0.975]).tolist(),
        "all_spam_evades": weighted_f1(spam, clean & ~spam),
        "surrogate_accuracy": _rate((contest.attacker.margins(contest.rows) > 0) == spam),
        "always_ham_accuracy": _rate(~spam),
    }


class ImpossibleVectors:
    """Word vectors lie close to a few directions, and a mean is never further off than its words.

    So no text gives a vector that is further from those directions than every word is.
    """

    def __init__(self, vectors: Floats) -> None:
        _, directions = np.linalg.eigh(vectors.T @ vectors)
        self._directions = directions[:, -max(1, int(_DIRECTIONS_KEPT * len(directions))) :]
        self._limit = 1.001 * self._distances(vectors).max()  # with room for rounding

    def __call__(self, rows: Floats) -> Flags:
        return np.asarray(self._distances(rows) > self._limit)

    def _distances(self, rows: Floats) -> Floats:
        along = rows @ self._directions @ self._directions.T
        return np.asarray(np.linalg.norm(rows - along, axis=1))


def what_was_learned(plain: Contest, hardened: Contest, grid: Sequence[float]) -> Result:
    """Tells a better knowledge of spam from a knack for spotting the attack's vectors."""
    impossible = ImpossibleVectors(plain.embedding.vectors)
    spam, ham = plain.rows[plain.spam], plain.rows[~plain.spam]
    cells = [attacked for theta in grid for attacked in plain.attack(theta, grid)]
    moved = np.vstack([each[(each != spam).any(axis=1)] for each in cells])

    def with_detector(attacked: Floats) -> float:
        flagged = plain.flagged(attacked)
        flagged[plain.spam] |= impossible(attacked)
        return weighted_f1(plain.spam, flagged)

    changes = plain.published_cell - spam
    changed_ham = ham + np.resize(changes[changes.any(axis=1)], ham.shape)
    lowered = -grid[0]
    return {
        "attacked_impossible": _rate(impossible(moved)),
        "detector_worst_f1": min(map(with_detector, cells)),
        "ham_flagged": _rate(hardened.victim(ham) > 0),
        "changed_ham_flagged": _rate(hardened.victim(changed_ham) > 0),
        "negative_theta": lowered,
        "negative_theta_f1": hardened.f1(hardened.attack(lowered, [PUBLISHED_GAMMA])[0]),
    }


def _rate(flags: Flags) -> float:
    return float(flags.sum() / max(len(flags), 1))
