"""The lexicon: dictionary words, and what else is frequent and no misspelling."""

from importlib.resources import files
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from gateway.scoring.canonical.tables import translation
from gateway.scoring.lexicon import CHECKSUMS, COMMON_ENGLISH, checksum
from training.tables.frequencies import folded, han_pairs, latin_frequencies, spellings
from training.tables.storing import frequency_bands, write_json

DICTIONARIES = (Path("/usr/share/dict/american-english"), Path("/usr/share/dict/british-english"))
MAIN_LANGUAGES = ("pt", "es", "de", "fr", "nl", "it")
OTHER_LANGUAGES = (
    *("ca", "cs", "da", "fi", "fil", "hu", "id", "is", "lt", "lv", "nb", "pl", "ro", "sh"),
    *("sk", "sl", "sv", "tr", "vi"),
)
LOOK_ALIKE_LANGUAGES = ("ru", "uk", "bg", "mk", "el")
WORDS_KEPT = dict.fromkeys(MAIN_LANGUAGES, 8000) | dict.fromkeys(OTHER_LANGUAGES, 1500)
COMMON_WORDS = 30_000
RAREST_HAN_PAIR = 1.5  # Zipf frequency. Below it there are many slips of the pen.


def _misspellings() -> set[str]:
    listing = files("codespell_lib.data").joinpath("dictionary.txt").read_text(encoding="utf-8")
    return {line.partition("->")[0] for line in listing.splitlines()}


def _english(misspellings: set[str]) -> dict[str, float]:
    entries = [word for path in DICTIONARIES for word in path.read_text(encoding="utf-8").split()]
    plain = {folded(entry) for entry in entries if entry.islower() and not entry.endswith("'s")}
    names = {folded(entry).lower() for entry in entries if not entry.endswith("'s")}

    def is_honest(word: str, zipf: float) -> bool:
        # Nearly every short string is somebody's abbreviation, and would hide a typo.
        if word in plain:
            return zipf >= (2.5 if len(word) <= 3 else 1.3)
        if word in misspellings:
            return zipf >= 4.5
        return zipf >= (3.5 if len(word) <= 4 else 2.3 if word in names else 2.7)

    return {word: zipf for word, zipf in latin_frequencies("en").items() if is_honest(word, zipf)}


def _foreign(misspellings: set[str]) -> dict[str, float]:
    words: dict[str, float] = {}
    for language, count in WORDS_KEPT.items():
        for word, zipf in islice(latin_frequencies(language).items(), count):
            if zipf >= 4.3 or (word not in misspellings and len(word) > 3):
                words[word] = max(zipf, words.get(word, 0.0))
    return words


def _native_spellings(english: dict[str, float]) -> set[str]:
    """Real spellings, in any language, that fold to an English word."""
    to_latin = translation("look-alikes") | translation("accents")
    native = set()
    for language in ("en", *WORDS_KEPT, *LOOK_ALIKE_LANGUAGES):
        for spelling, zipf in spellings(language).items():
            if spelling.isascii():
                continue
            # wordfreq writes every Greek sigma alike, and so does casefold().
            forms = (spelling, spelling.upper(), spelling.title(), spelling.upper().lower())
            rival = max(english.get(form.translate(to_latin).lower(), 0.0) for form in forms)
            # The web holds a trace of every disguise of a very common word.
            if rival and zipf >= min(rival - 2.5, 3.0):
                native.add(spelling.casefold())
    return native


def build() -> None:
    misspellings = _misspellings()
    english, foreign = _english(misspellings), _foreign(misspellings)
    words = sorted(english.keys() | foreign.keys(), key=lambda word: (checksum(word), word))
    pairs = [pair for pair, zipf in han_pairs().items() if zipf >= RAREST_HAN_PAIR]
    columns: dict[str, NDArray[np.integer]] = {
        "words": np.array([checksum(word) for word in words], np.uint32),
        "english": np.array([round(10 * english.get(word, 0)) for word in words], np.uint8),
        "foreign": np.array([round(10 * foreign.get(word, 0)) for word in words], np.uint8),
        "spellings": np.array(sorted(map(checksum, _native_spellings(english))), np.uint32),
        "han-pairs": np.array(sorted(map(checksum, pairs)), np.uint32),
    }
    CHECKSUMS.write_bytes(save(columns))
    write_json(COMMON_ENGLISH, frequency_bands(dict(islice(english.items(), COMMON_WORDS))))
