"""How a text is put to the network: bare, or inside a template that has blanks to fill."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gateway.errors import HauberkError

TEXT, MASK = "{text}", "[MASK]"
_CHARACTERS_READ = 4000


@dataclass(frozen=True, slots=True)
class Prompt:
    template: str
    # The answers for each class. Each has one token for each [MASK].
    ham: tuple[str, ...]
    spam: tuple[str, ...]


ENGLISH = Prompt("{text} . This message is [MASK] .", ham=("normal",), spam=("advertising",))
# "This is a normal / advertising message." With 垃圾 (junk), BERT ranks the classes backwards.
CHINESE = Prompt("{text}。这是一条[MASK][MASK]信息。", ham=("正常",), spam=("广告",))


@dataclass(frozen=True, slots=True)
class Row:
    ids: list[int]
    template: list[int]  # where the tokens that are not the text stand
    read: list[int]  # where the answer is read: each [MASK], or else [CLS]


class Template:
    """`longest` counts the text's tokens alone, so every template sees the same text."""

    def __init__(self, tokenizer: Any, pattern: str = TEXT, longest: int = 128) -> None:
        if pattern.count(TEXT) != 1:
            raise HauberkError(f"the template {pattern!r} must hold {TEXT} exactly once")
        self.tokenizer, self.pattern, self.longest = tokenizer, pattern, longest
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # A message that says "[MASK]" or "[SEP]" has said no more than any other words.
        tokenizer.encode_special_tokens = True
        first, last = tokenizer.encode("").ids
        before, after = pattern.split(TEXT)
        self.before = [first, *self._with_masks(before)]
        self.after = [*self._with_masks(after), last]
        self.size = len(self.before) + len(self.after)
        self.blanks = pattern.count(MASK)
        mask = tokenizer.token_to_id(MASK)
        self._read = [at for at, each in enumerate(self.before + self.after) if each == mask] or [0]

    def rows(self, texts: Sequence[str]) -> list[Row]:
        return [self._row(self.ids(text)[: self.longest]) for text in texts]

    def ids(self, text: str) -> list[int]:
        ids: list[int] = self.tokenizer.encode(opening(text), add_special_tokens=False).ids
        return ids

    def words(self, text: str) -> list[str]:
        """For each token of the text that `rows` keeps, the word that it is part of."""
        text = opening(text)
        encoded = self.tokenizer.encode(text, add_special_tokens=False)
        spans = (encoded.word_to_chars(word) for word in encoded.word_ids[: self.longest])
        return [text[start:end] for start, end in spans]

    def answer(self, word: str) -> list[int]:
        ids = self.ids(word)
        if len(ids) != self.blanks or self.tokenizer.token_to_id("[UNK]") in ids:
            raise HauberkError(
                f"the answer {word!r} must be {self.blanks} of the model's tokens, "
                f"one for each {MASK} in {self.pattern!r}"
            )
        return ids

    def _with_masks(self, words: str) -> list[int]:
        mask = self.tokenizer.token_to_id(MASK)
        return [each for piece in words.split(MASK) for each in (mask, *self.ids(piece))][1:]

    def _row(self, text: list[int]) -> Row:
        ids = [*self.before, *text, *self.after]
        places = [*range(len(self.before)), *range(len(ids) - len(self.after), len(ids))]
        return Row(ids, places, [places[at] for at in self._read])


def opening(text: str) -> str:
    """Blank space cannot push words out of it. A tokenizer refuses half of a surrogate pair."""
    words = text.split(maxsplit=_CHARACTERS_READ)[:_CHARACTERS_READ]
    return " ".join(words)[:_CHARACTERS_READ].encode(errors="replace").decode()
