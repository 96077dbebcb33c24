"""What keeps an attacked message worth sending.

Links, numbers and amounts need no constraint, since no edit is ever offered them.
"""

from collections.abc import Sequence

import numpy as np

from hardening.attacks.draft import Move
from hardening.attacks.edits.neighbours import vector
from hardening.attacks.trial import Constraint, Trial

SIMILARITY_FLOOR = 0.8


def similar_enough(trial: Trial) -> Constraint:
    """The cosine of the two texts' mean word vectors. A misspelt word counts as lost."""
    known = [vector(word) for word in trial.draft.words]
    if all(each is None for each in known):
        return lambda moves: True
    original = np.sum([each for each in known if each is not None], axis=0)

    def allows(moves: Sequence[Move]) -> bool:
        lost = [each for m in moves if not m.adds and (each := known[m.place]) is not None]
        gained = [each for m in moves if (each := vector(m.text)) is not None]
        edited = original - np.sum(lost, axis=0) + np.sum(gained, axis=0)
        lengths = np.linalg.norm(original) * np.linalg.norm(edited)
        return bool(original @ edited >= SIMILARITY_FLOOR * lengths > 0)

    return allows
