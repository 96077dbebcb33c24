"""JSMA on a message. A feature is the count of a word, and a change to it is an edit of the text.

Lowering a count gives that many occurrences the TextBugger bug that the Jacobian likes best.
Raising one puts a word of good mail in front of the most salient words.
"""

from dataclasses import dataclass
from itertools import cycle, islice
from math import ceil

import numpy as np

from hardening.attacks.draft import Move
from hardening.attacks.saliency import most_salient
from hardening.attacks.search import Editor, fill, replacements, settle
from hardening.attacks.trial import Trial

# A raised feature's range: theta 1 adds this many copies of a word.
_MOST_COPIES = 2
_STEPS = 6
_MOST_GOOD_WORDS = 100
_MOST_FEATURES = 250


@dataclass(frozen=True, slots=True)
class Jsma:
    editors: tuple[Editor, ...]
    theta: float = 1.0  # how much of its range a chosen feature moves
    gamma: float = 1.0  # features that may move, as a share of the message's distinct words

    def __call__(self, trial: Trial) -> None:
        places = trial.draft.places
        if not places:
            return
        features = self._features(trial, places)
        allowed = np.array([bool(moves) for _, _, moves in features], bool)
        room = max(1, int(self.gamma * len(places)))
        plan: list[Move] = []
        stride = max(2, ceil(min(room, trial.most_edits) / _STEPS))
        olds, news = [old for old, _, _ in features], [new for _, new, _ in features]
        while room and allowed.any() and len(plan) < 3 * trial.most_edits and not trial.won:
            slopes = trial.jacobian(trial.best, olds + news).reshape(2, -1)
            towards_ham = slopes[0] - slopes[1]
            allowed &= towards_ham > 0
            chosen = most_salient(towards_ham, self.theta, allowed, min(stride, room))
            for feature in np.flatnonzero(chosen):
                plan += [m._replace(gain=towards_ham[feature]) for m in features[feature][2]]
            allowed &= ~chosen
            room -= int(chosen.sum())
            fill(trial, plan)
            if len(plan) >= trial.most_edits:
                stride *= 4
        if not trial.won:
            settle(trial, plan)

    def _features(
        self, trial: Trial, places: dict[str, list[int]]
    ) -> list[tuple[str, str, list[Move]]]:
        """For each feature: the word that goes, the word that comes, and the moves that do it."""
        distinct = list(places)
        slopes = trial.jacobian((), distinct)
        order = np.argsort(-slopes, kind="stable")[: min(3 * trial.most_edits + 20, _MOST_FEATURES)]
        salient = [distinct[row] for row in order]
        options = {word: replacements(self.editors, word, trial.seed) for word in salient}
        spellings = [new for offered in options.values() for new in offered]
        slope = dict(zip(spellings, trial.jacobian((), spellings).tolist(), strict=True))
        features = []
        for word, offered in options.items():
            if offered:
                new = min(offered, key=slope.__getitem__)
                lowered = places[word][: ceil(self.theta * len(places[word]))]
                features.append((word, new, [Move(place, new) for place in lowered]))
        spots = cycle([place for word in salient for place in places[word]][: trial.most_edits])
        for word in trial.victim.good_words(trial.language)[:_MOST_GOOD_WORDS][: trial.most_edits]:
            copies = islice(spots, ceil(self.theta * _MOST_COPIES))
            features.append(("", word, [Move(place, word, True) for place in copies]))
        return features
