"""An undefended victim: logistic regression on lower-case words, with no folding and no windows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from gateway.message import CHANNELS, Message
from gateway.scoring.calibration import Calibration
from gateway.scoring.model import Arrays, Evidence, Floats
from gateway.scoring.version import Manifest, Version
from training.evaluation import threshold_at
from training.examples import Example

_WORD = re.compile(r"[a-z]+|[\u3400-\u9fff]")
_FALSE_POSITIVE_RATE = 0.005


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(text.lower())))


@dataclass(frozen=True)
class WordModel:
    weights: dict[str, float]

    def margins(self, messages: Sequence[Message]) -> Floats:
        return np.array([self._sum(message.text) for message in messages])

    def evidence(self, message: Message) -> list[Evidence]:
        found = [Evidence("word", w, self.weights.get(w, 0.0)) for w in _words(message.text)]
        return sorted(found, key=lambda each: -abs(each.weight))

    def jacobian(self, message: Message, words: Sequence[str]) -> Floats:
        return np.array([self._sum(word) for word in words])

    def to_arrays(self) -> Arrays:
        words = np.frombuffer(" ".join(self.weights).encode(), np.uint8)
        return {"words": words, "weights": np.array(list(self.weights.values()))}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        words = arrays["words"].tobytes().decode().split()
        return cls(dict(zip(words, arrays["weights"].tolist(), strict=True)))

    def _sum(self, text: str) -> float:
        return sum(self.weights.get(word, 0.0) for word in _words(text))


def fit_word_model(examples: Sequence[Example]) -> Version:
    """The threshold flags 0.5% of the validation ham."""
    training = [each for each in examples if each.side == "training"]
    vectorizer = CountVectorizer(analyzer=_words)
    counts = vectorizer.fit_transform(each.message.text for each in training)
    fitted = LogisticRegression(max_iter=300).fit(counts, [each.spam for each in training])
    words = vectorizer.get_feature_names_out().tolist()
    model = WordModel(dict(zip(words, fitted.coef_[0].tolist(), strict=True)))
    ham = [each.message for each in examples if each.side == "validation" and not each.spam]
    line = Calibration(threshold_at(model.margins(ham), _FALSE_POSITIVE_RATE) + 1e-6, 1.0)
    return Version.seal(Manifest("words", dict.fromkeys(CHANNELS, line)), model)
