"""The model under attack, and what an attacker learns about it once for a whole campaign."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from random import Random

import numpy as np

from gateway.message import Channel, Message, View
from gateway.scoring.canonical import language
from gateway.scoring.version import Version
from gateway.scoring.window_model import WindowModel
from hardening.attacks.rescoring import for_rescoring
from hardening.attacks.words import words
from training.examples import Example

_HAM_READ = 400
_WORDS_TRIED = 1500
_MOST_PROBES_KEPT = 500_000
# Fewer or longer messages are scored as quickly one by one.
_FEWEST_IN_A_BATCH, _LONGEST_IN_A_BATCH = 3, 600
# A good word is tried inside spam, since a model may give all harmless text one flat score.
_CARRIERS = {"en": "claim your free {} cash prize now", "zh": "免费领取{}现金红包"}


class Victim:
    def __init__(self, version: Version, ham: Sequence[Example], channel: Channel) -> None:
        self.version, self.channel = for_rescoring(version), channel
        # With no ham of this channel, the other's words are better than none.
        self._ham = [each for each in ham if each.message.channel == channel] or ham
        self._blank = Message(channel, (View(""),))
        self._probed: dict[str, float] = {}
        self._good_words: dict[str, list[str]] = {}

    def probe(self, texts: Sequence[str]) -> list[float]:
        """The score of each short text as a message of its own."""
        if len(self._probed) > _MOST_PROBES_KEPT:
            self._probed.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in self._probed]:
            scores = self._scores_of_bodies(self._blank, new)
            self._probed.update(zip(new, scores, strict=True))
        return list(map(self._probed.__getitem__, texts))

    def scores(self, attempts: Sequence[Message]) -> list[float]:
        """Scores of messages that differ only in their words."""
        first = attempts[0] if attempts else self._blank
        if len(attempts) >= _FEWEST_IN_A_BATCH and all(
            len(each.views) == 1
            and len(each.views[0].text) <= _LONGEST_IN_A_BATCH
            and each.subject == first.subject
            for each in attempts
        ):
            return self._scores_of_bodies(first, [each.views[0].text for each in attempts])
        scores: list[float] = self.version.scores(attempts).tolist()
        return scores

    def _scores_of_bodies(self, frame: Message, bodies: Sequence[str]) -> list[float]:
        """The score of a message that has one view, with each text in its place."""
        model, [view] = self.version.model, frame.views
        if isinstance(model, WindowModel):
            line = self.version.manifest.calibration[self.channel]
            points = line.points(model.margins_of_bodies(frame, bodies))
        else:
            views = (View(body, view.kind, view.traits) for body in bodies)
            points = self.version.scores([replace(frame, views=(each,)) for each in views])
        scores: list[float] = points.tolist()
        return scores

    def ham_texts(self, tongue: str) -> list[str]:
        """Good messages in a language, or in any if there are none."""
        return self.ham_by_language.get(tongue) or [
            text for texts in self.ham_by_language.values() for text in texts
        ]

    def common_words(self, tongue: str) -> list[str]:
        """The words of good messages, the most widespread first."""
        counts = Counter(
            word
            for text in self.ham_texts(tongue)
            for word in dict.fromkeys(words(text.lower()))
            if 1 < len(word) < 16
        )
        return [word for word, _ in counts.most_common(_WORDS_TRIED)]

    def good_words(self, tongue: str) -> list[str]:
        """The common words of good messages, those that lower a score most first."""
        if tongue not in self._good_words:
            common = self.common_words(tongue)
            carrier = _CARRIERS.get(tongue, _CARRIERS["en"])
            scores = self.probe([carrier.format(word) for word in common])
            self._good_words[tongue] = [common[i] for i in np.argsort(scores, kind="stable")]
        return self._good_words[tongue]

    @cached_property
    def ham_by_language(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for example in Random(0).sample(list(self._ham), len(self._ham))[: 5 * _HAM_READ]:
            text = example.message.views[0].text[:1500]
            texts = found.setdefault(language(text[:300]), [])
            if len(texts) < _HAM_READ:
                texts.append(text)
        return found
