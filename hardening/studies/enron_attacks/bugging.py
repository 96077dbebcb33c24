"""TextBugger in one step, which is quick enough to attack a whole corpus in every epoch.

OpenAttack's search scores the whole mail for each word and each bug, so its time grows with the
square of the length. This draws the same bugs, reads their worth off the model, and gives every
word its worst at once. It goes on past the boundary, where the search would stop.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from random import Random

import numpy as np

from gateway.message import Message, View
from gateway.scoring.features import COLUMNS, unpack_apart
from gateway.scoring.model import Floats, Model
from gateway.scoring.window_model import WindowModel
from hardening.attacks.openattack import textbugger_bugs
from hardening.attacks.words import word_spans
from training.examples import Example

# For each word and seed. More would cost time, since every new spelling has to be folded.
_DRAWS = 3
_REACH = 30  # characters, within which a word's neighbours are looked for

# Where a word starts and ends, and its spellings, of which the first is its own.
_Place = tuple[int, int, tuple[str, ...]]
# What each spelling of each place in a text adds to the margin, end to end.
_Worths = Callable[[str, Sequence[_Place]], Floats]


class Bugger:
    def __init__(self, model: Model, seed: int) -> None:
        self._seed = seed
        self._worths = _in_context(model) if isinstance(model, WindowModel) else _alone(model)

    def __call__(self, mail: Example) -> Message:
        """The mail as it would be read, made as much like the other class as the bugs allow."""
        random = Random(b"%d " % self._seed + mail.raw)
        bugged = partial(self._text, sign=1 if mail.spam else -1, random=random)
        views = tuple(replace(view, text=bugged(view.text)) for view in mail.message.views)
        return replace(mail.message, subject=bugged(mail.message.subject), views=views)

    def _text(self, text: str, sign: int, random: Random) -> str:
        places = []
        for start, end in word_spans(text):
            word = text[start:end]
            if bugs := textbugger_bugs(word, self._seed * _DRAWS + int(random.random() * _DRAWS)):
                places.append((start, end, (word, *bugs)))
        if not places:
            return text
        worths = iter((sign * self._worths(text, places)).tolist())
        pieces, done = list[str](), 0
        for start, end, spellings in places:
            own = list(islice(worths, len(spellings)))
            pieces += text[done:start], spellings[own.index(min(own))]
            done = end
        return "".join(pieces) + text[done:]


def _in_context(model: WindowModel) -> _Worths:
    """The default model weighs pairs of words too. Spam has to get past both of its heads."""
    weights = sum(table.weights.astype(np.int32) for table in model.tables["mail"].values())
    packed = cache(model.encoder.packed)

    def worths(text: str, places: Sequence[_Place]) -> Floats:
        phrases = []
        for start, end, spellings in places:
            before, after = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
            left = packed("".join(before.rsplit(None, 1)[-1:]))
            right = packed("".join(after.split(None, 1)[:1]))
            phrases += [left + each + right for each in map(packed, spellings)]
        rows, ends = unpack_apart(phrases)
        running = np.append(0, np.take(weights, rows).cumsum())
        sums: Floats = np.diff(running[ends * COLUMNS], prepend=0)
        return sums

    return worths


def _alone(model: Model) -> _Worths:
    """A bag of words is asked about each spelling once, as a message of its own."""
    known: dict[str, float] = {}

    def worths(_text: str, places: Sequence[_Place]) -> Floats:
        asked = [each for *_, spellings in places for each in spellings]
        if new := list({each for each in asked if each not in known}):
            margins = model.margins([Message("mail", (View(each),)) for each in new])
            known.update(zip(new, margins.tolist(), strict=True))
        return np.array([known[each] for each in asked])

    return worths
