"""Blind edits for training. Good mail gets them too, or a typo would come to mean spam."""

from dataclasses import replace
from functools import partial
from random import Random

from gateway.message import LimitExceeded, Reader
from hardening.attacks.blind import random_moves
from hardening.attacks.draft import Draft
from hardening.attacks.edits import typos
from hardening.attacks.search import spellings
from training.examples import Example


def add_noise(example: Example, seed: int, reader: Reader) -> Example:
    """A copy with typos in a tenth to a half of its words."""
    random = Random(b"%d " % seed + example.raw)
    try:
        draft = Draft(example, reader)
        count = max(1, round(random.uniform(0.1, 0.5) * len(draft.words)))
        raw = draft.raw(
            random_moves(draft, partial(spellings, (typos.any_typo,), random=random), count, random)
        )
        message = reader.read(raw, example.message.channel)
    except LimitExceeded:
        return replace(example, adversarial=True)
    return replace(example, raw=raw, message=message, adversarial=True)
