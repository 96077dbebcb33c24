"""A model family for tests, installed by entry point as a third party's would be."""

import json
import os
import re
import time
from dataclasses import asdict, dataclass

import numpy as np

from gateway.scoring.model import Evidence


@dataclass(frozen=True)
class KeywordModel:
    points: dict
    # Words that make scoring go wrong: "raise", "nan", "hang" or "crash".
    faults: dict

    def margins(self, messages):
        return np.array([self._margin(message) for message in messages], dtype=float)

    def evidence(self, message):
        text = message.text.lower()
        found = [word for word in self.points if re.search(rf"(?<![a-z]){word}(?![a-z])", text)]
        return [Evidence("word", word, self.points[word]) for word in found]

    def padding_floor(self, message):
        return self._margin(message)

    def to_arrays(self):
        return {"json": np.frombuffer(json.dumps(asdict(self)).encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays):
        return cls(**json.loads(arrays["json"].tobytes()))

    def _margin(self, message):
        match next((fault for word, fault in self.faults.items() if word in message.text), None):
            case "raise":
                raise ValueError("a fault on request")
            case "nan":
                return float("nan")
            case "hang":
                time.sleep(600)
            case "crash":
                os._exit(1)
        return sum(item.weight for item in self.evidence(message))
