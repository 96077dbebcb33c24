"""Synonyms from WordNet, through NLTK. Nothing is downloaded."""

import os
import warnings
from functools import cache
from io import StringIO
from pathlib import Path
from random import Random
from typing import Any

from hardening.attacks.outcome import NotRun

# WordNet's own variable for its folder, and where Debian puts it.
_FOLDER_VARIABLE, _DEBIAN = "WNSEARCHDIR", "/usr/share/wordnet"
_LEXICOGRAPHER_FILES = 45
_SENSES = 3
_MOST = 10
# WordNet has these only as something else: "it" as information technology, "us" as a country.
_FUNCTION_WORDS = frozenset(
    "are was has had have been can may will who why the and not but does did his its out".split()  # noqa: SIM905
)


@cache
def wordnet() -> Any:
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class Reader(WordNetCorpusReader):  # type: ignore[misc]
        def open(self, file: str) -> Any:
            # Debian leaves out this list of topic names, which we never look at.
            if file == "lexnames":
                return StringIO("".join(f"{n} topic{n} 0\n" for n in range(_LEXICOGRAPHER_FILES)))
            return super().open(file)

        def map_wn(self, version: str = "wordnet") -> None:
            """The map to other languages' WordNets takes seconds, and needs nltk_data."""

    folder = os.environ.get(_FOLDER_VARIABLE, _DEBIAN)
    if (Path(folder) / "index.noun").exists():
        # NLTK reads only from folders on its path.
        nltk.data.path.append(folder)
        root = folder
    else:
        try:
            root = nltk.data.find("corpora/wordnet.zip/wordnet/")
        except LookupError:
            try:
                root = nltk.data.find("corpora/wordnet")
            except LookupError:
                raise NotRun(
                    "WordNet is missing: install Debian's wordnet-base, "
                    "or run `python -m nltk.downloader wordnet`"
                ) from None
    with warnings.catch_warnings(action="ignore"):  # that other languages are unavailable
        return Reader(root, None)


def synonyms(word: str, random: Random | None = None) -> list[str]:
    """One-word synonyms in the commonest senses of each part of speech."""
    if len(word) < 3 or word in _FUNCTION_WORDS or not word.isascii():
        return []
    senses = [wordnet().synsets(word, part)[:_SENSES] for part in "nvar"]
    by_rank = sorted(
        ((rank, sense) for each in senses for rank, sense in enumerate(each)),
        key=lambda pair: pair[0],
    )
    names = (name for _, sense in by_rank for name in sense.lemma_names())
    found = dict.fromkeys(name for name in names if name.isalpha() and name.islower())
    return [name for name in found if name != word][:_MOST]
