"""Edits made without asking the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random

from hardening.attacks.draft import Draft, Move
from hardening.attacks.search import Editor, replacements, spellings
from hardening.attacks.trial import Trial


def random_moves(
    draft: Draft, offer: Callable[[str], Sequence[str]], count: int, random: Random
) -> list[Move]:
    """Edit `count` words, chosen by chance among those that have a replacement on offer."""
    moves: list[Move] = []
    for place in random.sample(range(len(draft.words)), len(draft.words)):
        if len(moves) == count:
            break
        if offered := offer(draft.words[place]):
            moves.append(Move(place, random.choice(offered)))
    return moves


@dataclass(frozen=True, slots=True)
class Scatter:
    """One try, with each word edited afresh."""

    editor: Editor

    def __call__(self, trial: Trial) -> None:
        offer = partial(spellings, (self.editor,), random=trial.random)
        trial.commit(random_moves(trial.draft, offer, trial.most_edits, trial.random))


@dataclass(frozen=True, slots=True)
class Disguise:
    """Each style is used throughout the message. Queries only pick the best; none picks any."""

    styles: tuple[Editor, ...]

    def __call__(self, trial: Trial) -> None:
        for turn, style in enumerate(trial.random.sample(self.styles, len(self.styles))):
            offer = partial(replacements, (style,), seed=trial.seed)
            moves = random_moves(trial.draft, offer, trial.most_edits, trial.random)
            if turn and moves and trial.best:
                trial.attempt([moves])
            elif moves:
                trial.commit(moves)
            if trial.won:
                return
