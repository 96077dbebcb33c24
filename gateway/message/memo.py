"""Mail repeats itself, so what was worked out from a short text is kept."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


class Memo(dict[str, Result]):
    """`memo[text]` is `function(text)`. Unlike lru_cache, it keeps no long text alive."""

    def __init__(self, function: Callable[[str], Result], most: int, longest: int) -> None:
        self._function, self._most, self._longest = function, most, longest

    def __missing__(self, text: str) -> Result:
        result = self._function(text)
        if len(text) <= self._longest:
            if len(self) >= self._most:
                self.clear()
            self[text] = result
        return result
