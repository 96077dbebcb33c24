"""Chooses the words that typos are read as."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import log

from gateway.scoring.canonical import chunks, tokens
from gateway.scoring.lexicon import is_word
from gateway.scoring.repair import is_repairable
from training.examples import Example

MOST_TARGETS = 8000
# A word outside the lexicon, such as a drug's name, must be this common to be more than a typo.
_FEWEST_USES = {True: 2, False: 8}


def repair_targets(examples: Sequence[Example], known: Sequence[str], of_ham: bool) -> list[str]:
    """The words most worth misspelling come first. A parent's `known` words keep their places."""
    uses: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
    totals = Counter(example.spam for example in examples if not example.adversarial)
    for example in examples:
        if not example.adversarial:
            distinct = set(chunks(example.message.text))
            uses[example.spam].update({word for chunk in distinct for word in _words_of(chunk)})

    sides = (True, False) if of_ham else (True,)

    def worth(word: str) -> float:
        share = {side: (uses[side][word] + 1) / (totals[side] + 2) for side in uses}
        return max(share[side] * log(1 + share[side] / share[not side]) for side in sides)

    words = sorted(
        word
        for word, count in sum((uses[side] for side in sides), Counter[str]()).items()
        if word.isalpha() and count >= _FEWEST_USES[is_word(word)]
    )
    words.sort(key=worth, reverse=True)
    # The parent's weakest words give way, so that there is always room for a site's own.
    most = MOST_TARGETS * len(sides)
    return list(dict.fromkeys([*known[: most * 7 // 8], *words]))[:most]


@lru_cache(maxsize=500_000)
def _words_of(chunk: str) -> tuple[str, ...]:
    return tuple(token.word for token in tokens(chunk) if is_repairable(token.word))
