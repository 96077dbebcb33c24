"""Blind edits for training. Good mail gets them too, or a typo would come to mean spam."""

from dataclasses import replace
from functools import partial
from random import Random

from gateway.message import LimitExceeded, Reader
from gateway.scoring.canonical import language
from hardening.attacks.blind import random_moves
from hardening.attacks.draft import Draft
from hardening.attacks.edits import beyond_repair, chinese, typos, unicode
from hardening.attacks.search import spellings
from training.examples import Example

# Mostly typos, since searches end in them most often.
_EDITORS = (
    *(typos.any_typo,) * 4,
    beyond_repair.two_slips,
    beyond_repair.stretched,
    unicode.any_disguise,
    unicode.spaced,
)
_CHINESE_EDITORS = (*(chinese.any_disguise,) * 3, typos.any_typo, unicode.any_disguise)


def add_noise(example: Example, seed: int, reader: Reader) -> Example:
    """A copy with one kind of slip or disguise in a tenth to a half of its words."""
    random = Random(b"%d " % seed + example.raw)
    is_chinese = language(example.message.text) == "zh"
    editor = random.choice(_CHINESE_EDITORS if is_chinese else _EDITORS)
    try:
        draft = Draft(example, reader)
        count = max(1, round(random.uniform(0.1, 0.5) * len(draft.words)))
        raw = draft.raw(
            random_moves(draft, partial(spellings, (editor,), random=random), count, random)
        )
        message = reader.read(raw, example.message.channel)
    except LimitExceeded:
        return replace(example, adversarial=True)
    return replace(example, raw=raw, message=message, adversarial=True)
