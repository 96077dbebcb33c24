"""How much message the reader takes on. Below these limits its cost is linear."""

from dataclasses import dataclass

from gateway.errors import HauberkError


@dataclass(frozen=True, slots=True)
class Limits:
    size: int = 50 * 1024 * 1024


class LimitExceeded(HauberkError):
    """The message is past a limit, which the text names. It must never get a clean verdict."""
