"""What keeps an attacked message worth sending.

Links, numbers and amounts need no constraint, since no edit is ever offered them.
"""

from collections.abc import Sequence

from hardening.attacks.draft import Move
from hardening.attacks.edits.neighbours import cosine, summed
from hardening.attacks.trial import Constraint, Trial

SIMILARITY_FLOOR = 0.8


def similar_enough(trial: Trial) -> Constraint:
    """The cosine of the two texts' mean word vectors. A misspelt word counts as lost."""
    words = trial.draft.words
    original = summed(words)

    def allows(moves: Sequence[Move]) -> bool:
        lost = summed(words[move.place] for move in moves if not move.adds)
        gained = summed(move.text for move in moves)
        return not original.any() or cosine(original, original - lost + gained) >= SIMILARITY_FLOOR

    return allows
