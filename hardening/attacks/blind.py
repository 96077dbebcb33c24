"""Edits made without asking the model."""

from dataclasses import dataclass
from random import Random

from hardening.attacks.draft import Draft, Move
from hardening.attacks.search import Editor
from hardening.attacks.trial import Trial
from hardening.attacks.words import cased_like


def random_moves(draft: Draft, editor: Editor, count: int, random: Random) -> list[Move]:
    """Edit `count` words, chosen by chance among those that the editor can change."""
    moves: list[Move] = []
    for place in random.sample(range(len(draft.words)), len(draft.words)):
        if len(moves) == count:
            break
        word = draft.words[place]
        if offered := editor(word.lower(), random):
            moves.append(Move(place, cased_like(word, random.choice(offered))))
    return moves


@dataclass(frozen=True, slots=True)
class Blind:
    """Each editor is one style, used throughout the message. Queries only pick the best style."""

    styles: tuple[Editor, ...]

    def __call__(self, trial: Trial) -> None:
        for style in trial.random.sample(self.styles, len(self.styles)):
            moves = random_moves(trial.draft, style, trial.most_edits, trial.random)
            trial.attempt_raw(trial.draft.raw(moves), "", moves)
            if trial.won:
                return
