"""Limits what one user can teach the model that judges everyone's mail.

A user's label applies to their own mail at once. Here it gets a small share of their fixed weight,
and it takes a second voice to pass what is flagged, or to flag what is not nearly spam already.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.version import Version
from hardening.settings import HardeningSettings
from training.examples import Example

_NEARLY_SPAM = SPAM_THRESHOLD - 2


def cap_reporters(
    examples: Sequence[Example], anchor: Version, last_learned: int, settings: HardeningSettings
) -> list[Example]:
    """Users' labels come back as corrections: they neither calibrate nor sit in the gate.

    The weight is spent once: a label up to `last_learned` is already in the active model. Labels
    are held against the anchor, which small steps on many nights cannot move.
    """
    trusted = settings.trusted_reporters
    examples = [replace(e, reporter="") if e.reporter in trusted else e for e in examples]
    users = [each for each in examples if each.reporter]
    if not users:
        return examples
    spam = np.array([each.spam for each in users])
    scores = anchor.scores([each.message for each in users])
    # Labels that agree with the model share a weight of their own, or they would drown the rest.
    purses = list(zip((e.reporter for e in users), (scores >= SPAM_THRESHOLD) != spam, strict=True))
    sharing = Counter(purses)
    needs_second = np.where(spam, scores < _NEARLY_SPAM, scores >= SPAM_THRESHOLD)
    voices = defaultdict(set)
    for example in examples:
        for topic in _topics(example) if example.label_id else ():
            voices[topic].add(example.reporter)

    capped = [each for each in examples if not each.reporter]
    for example, purse, doubted in zip(users, purses, needs_second, strict=True):
        alone = all(len(voices[topic]) == 1 for topic in _topics(example))
        spent = (example.label_id or 0) <= last_learned
        weight = 0 if spent or (doubted and alone) else settings.reporter_weight / sharing[purse]
        capped.append(replace(example, weight=min(example.weight, weight), correction=True))
    return capped


def _topics(example: Example) -> Iterator[tuple[str, str, bool]]:
    """What another reporter would have to label alike, to second this label."""
    yield "group", example.group, example.spam
    if example.message.sender:
        yield "sender", example.message.sender.lower(), example.spam
