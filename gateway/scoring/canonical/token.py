from typing import NamedTuple


class Token(NamedTuple):
    """One unit of folded text."""

    word: str
    """The folded spelling. Each Han character is a token of its own."""
    sound: str
    """Toneless pinyin for a Han character, and `word` for anything else."""
    marks: tuple[str, ...] = ()
    """How it was written, such as "caps" or "disguise:look-alike"."""
