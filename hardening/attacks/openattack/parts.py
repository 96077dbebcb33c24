"""Stand-ins for the tokenizer, substitutes and sentence encoder that OpenAttack would download."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from random import Random
from typing import Any

from OpenAttack.attack_assist.substitute.word import WordSubstitute
from OpenAttack.exceptions import WordNotInDictionaryException
from OpenAttack.tags import TAG_English
from OpenAttack.text_process.tokenizer import Tokenizer

from hardening.attacks.edits.neighbours import similarity
from hardening.attacks.edits.synonyms import wordnet

# Between tokens, so that one with a space put into it stays one token.
SEPARATOR = "\t"
_ENGLISH = frozenset({TAG_English})
_PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}


@lru_cache(maxsize=50_000)
def _part_of_speech(word: str) -> str:
    senses = {name: len(wordnet().synsets(word, part)) for part, name in _PARTS_OF_SPEECH.items()}
    return max(senses, key=senses.__getitem__) if any(senses.values()) else "other"


def tagged(words: Sequence[str]) -> list[tuple[str, str]]:
    """Each word with the part of speech in which WordNet has most senses of it."""
    return [(word, _part_of_speech(word.lower())) for word in words]


class Words(Tokenizer):  # type: ignore[misc]
    TAGS = _ENGLISH

    def do_tokenize(self, text: str, pos_tagging: bool) -> Sequence[Any]:
        return tagged(text.split()) if pos_tagging else text.split()

    def do_detokenize(self, tokens: list[str]) -> str:
        return SEPARATOR.join(tokens)


class Substitutes(WordSubstitute):  # type: ignore[misc]
    TAGS = _ENGLISH

    def __init__(self, editor: Callable[[str, Random], Sequence[str]]) -> None:
        self._offer = lru_cache(maxsize=50_000)(lambda word: editor(word.lower(), Random(0)))

    def substitute(self, word: str, pos: str) -> list[tuple[str, float]]:
        if not (offered := self._offer(word)):
            raise WordNotInDictionaryException
        return [(new, 1 / rank) for rank, new in enumerate(offered, 1)]


class SentenceEncoder:
    TAGS = _ENGLISH

    def calc_score(self, one: str, other: str) -> float:
        return similarity(one.split(), other.split())
