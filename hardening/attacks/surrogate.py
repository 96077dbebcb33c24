"""Gradients for a model that has none: a linear model fitted to its scores near one message."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np
from sklearn.linear_model import Ridge

from gateway.message import Message
from gateway.scoring.model import Floats
from hardening.attacks.draft import AFTER, Draft, Move


class Surrogate:
    def __init__(
        self,
        draft: Draft,
        good_words: Sequence[str],
        ask: Callable[[list[Message]], list[float]],
        samples: int,
        random: Random,
    ) -> None:
        """Each sample drops some of the message's words and adds some good ones."""
        own = list(dict.fromkeys(draft.words))
        foreign = [word for word in good_words if word not in own]
        generator = np.random.default_rng(random.getrandbits(64))
        # Rates vary, since a model that saturates moves only when most words are gone.
        rates = generator.uniform(0.1, 0.9, (samples, 1))
        dropped = generator.random((samples, len(own))) < rates
        added = generator.random((samples, len(foreign))) < 0.1
        column = {word: at for at, word in enumerate(own)}
        scores = ask(
            [
                draft.message(
                    [
                        Move(place, "")
                        for place, word in enumerate(draft.words)
                        if gone[column[word]]
                    ]
                    + [Move(AFTER, foreign[at], True) for at in np.flatnonzero(new)]
                )
                for gone, new in zip(dropped, added, strict=True)
            ]
        )
        slopes = Ridge().fit(np.hstack([~dropped, added]).astype(float), scores).coef_
        self._slopes = dict(zip(own + foreign, slopes.tolist(), strict=True))

    def jacobian(self, message: Message, words: Sequence[str]) -> Floats:
        return np.array([self._slopes.get(word, 0.0) for word in words])
