"""TextBugger in one step, which is quick enough to attack a whole corpus in every epoch.

OpenAttack's search scores the whole mail for each word and each bug, so its time grows with the
square of the length. This draws the same bugs, reads their worth off the model, and gives every
word its worst at once. It goes on past the boundary, where the search would stop.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from random import Random

import numpy as np

from gateway.message import Message, View
from gateway.scoring.model import Model
from gateway.scoring.window_model import WindowModel
from hardening.attacks.openattack import textbugger_bugs
from hardening.attacks.words import word_spans
from training.examples import Example

# For each word and seed. More would cost time, since every new spelling has to be folded.
_DRAWS = 3
_REACH = 30  # characters, within which a word's neighbours are looked for

# A spelling with the word before it and the word after it.
_Phrase = tuple[str, str, str]


class Bugger:
    def __init__(self, model: Model, seed: int) -> None:
        self._seed = seed
        self._worths = _in_context(model) if isinstance(model, WindowModel) else _alone(model)

    def __call__(self, mail: Example) -> Message:
        """The mail as it would be read, made as much like the other class as the bugs allow."""
        random = Random(b"%d " % self._seed + mail.raw)
        bugged = partial(self._text, worst=min if mail.spam else max, random=random)
        views = tuple(replace(view, text=bugged(view.text)) for view in mail.message.views)
        return replace(mail.message, subject=bugged(mail.message.subject), views=views)

    def _text(self, text: str, worst: Callable[[list[float]], float], random: Random) -> str:
        places, phrases = [], []
        for start, end in word_spans(text):
            word = text[start:end]
            if bugs := textbugger_bugs(word, self._seed * _DRAWS + int(random.random() * _DRAWS)):
                before, after = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
                left, right = "".join(before.split()[-1:]), "".join(after.split()[:1])
                places.append((start, end, (word, *bugs)))
                phrases += [(left, each, right) for each in (word, *bugs)]
        worths, pieces, done = iter(self._worths(phrases) if phrases else ()), list[str](), 0
        for start, end, spellings in places:
            own = list(islice(worths, len(spellings)))
            pieces += text[done:start], spellings[own.index(worst(own))]
            done = end
        return "".join(pieces) + text[done:]


def _in_context(model: WindowModel) -> Callable[[Sequence[_Phrase]], list[float]]:
    """The default model weighs pairs of words too. Spam has to get past both of its heads."""
    weights = sum(table.weights.astype(np.int32) for table in model.tables["mail"].values())

    def worths(phrases: Sequence[_Phrase]) -> list[float]:
        rows, ends = model.encoder.texts(list(map(" ".join, phrases)))
        running = np.append(0, np.take(weights, rows).sum(axis=1).cumsum())
        sums: list[float] = np.diff(running[ends], prepend=0).tolist()
        return sums

    return worths


def _alone(model: Model) -> Callable[[Sequence[_Phrase]], list[float]]:
    """A bag of words is asked about each spelling once, as a message of its own."""
    known: dict[str, float] = {}

    def worths(phrases: Sequence[_Phrase]) -> list[float]:
        if new := list({spelling for _, spelling, _ in phrases} - known.keys()):
            margins = model.margins([Message("mail", (View(each),)) for each in new])
            known.update(zip(new, margins.tolist(), strict=True))
        return [known[spelling] for _, spelling, _ in phrases]

    return worths
