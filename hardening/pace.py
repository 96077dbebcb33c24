"""A stretch of work's share of the time budget and of the progress bar."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

# Takes what is going on, and how much is done from 0 to 1.
Progress = Callable[[str, float], None]


@dataclass(frozen=True, slots=True)
class Pace:
    progress: Progress = lambda _stage, _done: None
    deadline: float = math.inf  # on the monotonic clock

    @classmethod
    def within(cls, seconds: float, progress: Progress) -> Self:
        return cls(progress, time.monotonic() + seconds)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def part(self, start: float, end: float) -> "Pace":
        """The next stretch. It shares the time that is left with what comes after it."""
        return Pace(
            lambda stage, done: self.progress(stage, start + done * (end - start)),
            time.monotonic() + self.seconds_left * (end - start) / (1 - start),
        )
