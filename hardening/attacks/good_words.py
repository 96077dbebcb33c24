"""Words of good mail, added to spam (Lowd and Meek, "Good Word Attacks", CEAS 2005)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle, islice

from hardening.attacks.draft import AFTER, BEFORE, Move
from hardening.attacks.ranking import worst_first
from hardening.attacks.search import fill, settle
from hardening.attacks.trial import Trial
from hardening.attacks.words import is_han, words

_DEEPEST_STACK = 3


def pad(trial: Trial) -> None:
    """Try each kind of padding after the body, before it, and on both sides."""
    for padding in _paddings(trial):
        ways = [
            [Move(at, word, True) for at, word in zip(cycle(edges), padding)]
            for edges in ((AFTER,), (BEFORE,), (BEFORE, AFTER))
        ]
        if not trial.best:
            trial.commit(ways.pop(0))
        trial.attempt(ways)
        if trial.won:
            return


@dataclass(frozen=True, slots=True)
class Padded:
    """Another search, run with the best padding in place."""

    search: Callable[[Trial], None]

    def __call__(self, trial: Trial) -> None:
        if not trial.padding:
            pad(trial)
            trial.padding, trial.best = trial.best, ()
        if not trial.won:
            self.search(trial)


def interleave(trial: Trial) -> None:
    """Put good words between the others: evenly, then where they help most."""
    good, count = trial.victim.good_words(trial.language), len(trial.draft.words)
    if not good or not count:
        return
    spots = [step * count // trial.most_edits for step in range(trial.most_edits)]
    # Some models count a word once, others each time.
    for variety in (len(good), 20, 1):
        trial.attempt([[Move(at, word, True) for at, word in zip(spots, cycle(good[:variety]))]])
        if trial.won:
            return
    plan = insertions(trial)
    fill(trial, plan)
    if not trial.won:
        settle(trial, plan)


def insertions(trial: Trial) -> list[Move]:
    """Good words to put before each word of the worst sentences, the best ones in the worst."""
    draft, good = trial.draft, trial.victim.good_words(trial.language)
    worst = worst_first(trial, draft.sentences[: trial.queries_left // 4])
    places = [place for _, sentence in worst for place in sentence][: trial.queries_left // 6]
    if not good or not places:
        return []
    between = good[0] if is_han(good[0]) else f"{good[0]} "
    around = [(draft.words[place], *draft.surroundings(place)) for place in places]
    old = trial.probe([left + word + right for word, left, right in around])
    new = trial.probe([left + between + word + right for word, left, right in around])
    # An insertion is worth the pair that it breaks, and more among words that score high.
    coolest = min(old)
    gains = [was - now + (was - coolest) / 4 for was, now in zip(old, new, strict=True)]
    offers = sorted(
        (
            (gain / depth, place)
            for gain, place in zip(gains, places, strict=True)
            for depth in range(1, _DEEPEST_STACK + 1)
        ),
        reverse=True,
    )
    supply = cycle(good[: max(trial.most_edits, 8)])
    return [Move(place, next(supply), True, gain) for gain, place in offers]


def _paddings(trial: Trial) -> Iterator[list[str]]:
    """The best words once each, the very best repeated, and ordinary good mail."""
    good, size = trial.victim.good_words(trial.language), trial.budget.padding
    if not good:
        return
    for variety in (size, size // 4 + 1, 10):
        yield list(islice(cycle(good[:variety]), size))
    texts = trial.victim.ham_texts(trial.language)
    shuffled = trial.random.sample(texts, len(texts))
    yield list(islice((word for text in shuffled for word in words(text)), size))
