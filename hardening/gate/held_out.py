"""The messages that the gate judges by, and the groups in which it looks for harm."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gateway.message import Channel
from gateway.scoring.canonical import language
from training.examples import Example

_MOST_IN_A_CELL = 3000  # of each class; more would only slow the tests
_FEWEST_HAM = 10
_CHANNELS = {"mail": "mail", "sms": "SMS"}
_LANGUAGES = {"en": "English {}", "zh": "Chinese {}", "other": "{} in other languages"}

Rows = NDArray[np.intp]
Item = TypeVar("Item")


class Kind(NamedTuple):
    guard: bool
    channel: Channel
    language: str

    @classmethod
    def of(cls, example: Example) -> "Kind":
        message = example.message
        return cls(example.label_id is None, message.channel, language(message.text))

    def __str__(self) -> str:
        what = _LANGUAGES[self.language].format(_CHANNELS[self.channel])
        return f"the guard set's {what}" if self.guard else f"your {what}"


@dataclass(frozen=True, slots=True)
class Cell:
    kind: Kind
    ham: Rows
    spam: Rows

    @property
    def has_equal_rate(self) -> bool:
        """Whether there is ham enough to set a threshold by, and spam to hold against it."""
        return len(self.ham) >= _FEWEST_HAM and len(self.spam) > 0


class HeldOut:
    """The gate side, with one message for each near-duplicate group, so that each is a fresh test.

    Corrections are left out. They were picked for being the active model's mistakes, so any other
    model looks good on them, and that would hide harm elsewhere.
    """

    def __init__(self, examples: Iterable[Example]) -> None:
        eligible = (each for each in examples if each.side == "gate" and not each.correction)
        self.examples: list[Example] = []
        self.cells: list[Cell] = []
        for kind, own in by_kind(distinct(eligible)).items():
            ham, spam = ([each for each in own if each.spam == side] for side in (False, True))
            self.cells.append(Cell(kind, self._add(ham), self._add(spam)))
        self.spam = np.array([each.spam for each in self.examples], dtype=bool)

    def targets(self, count: int) -> list[int]:
        """The rows of the spam to attack: two of the site's own for each of the guard set's."""
        site, guard = (
            in_turn([cell.spam.tolist() for cell in self.cells if cell.kind.guard == is_guard])
            for is_guard in (False, True)
        )
        return list(islice(in_turn([site[::2], guard, site[1::2]]), count))

    def _add(self, examples: Sequence[Example]) -> Rows:
        start = len(self.examples)
        self.examples += examples[:_MOST_IN_A_CELL]
        return np.arange(start, len(self.examples))


def distinct(examples: Iterable[Example]) -> list[Example]:
    """One for each group and label, in an order that does not depend on how they were learned."""
    ordered = sorted(examples, key=lambda each: (each.group, each.spam, each.raw))
    return list({(each.group or each.raw, each.spam): each for each in ordered}.values())


def by_kind(examples: Iterable[Example]) -> dict[Kind, list[Example]]:
    found = defaultdict(list)
    for example in examples:
        found[Kind.of(example)].append(example)
    return dict(sorted(found.items()))


def in_turn(lists: Iterable[Sequence[Item]]) -> list[Item]:
    """The first of each list, then the second of each, so that any prefix is a fair sample."""
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]
