"""Word vectors: what a multilingual sentence encoder makes of each word alone."""

from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import save
from sklearn.decomposition import PCA
from transformers import AutoModel, AutoTokenizer

from gateway.scoring.canonical.tables import translation
from gateway.scoring.lexicon import common_english, is_word
from training.tables.frequencies import chinese_words, han_characters, latin_words
from training.tables.lexicon import MAIN_LANGUAGES
from training.vectors import VECTORS

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DIMENSIONS = 64
FOREIGN_WORDS, HAN_CHARACTERS, CHINESE_WORDS = 3000, 3500, 8000
BATCH = 512


def _vocabulary() -> dict[str, dict[str, str]]:
    """For each language, its folded words with the spelling to encode."""
    english = latin_words("en")
    vocabulary = {"en": {word: english[word] for word in common_english()}}
    for language in MAIN_LANGUAGES:
        taken = {word for words in vocabulary.values() for word in words}
        new = (pair for pair in latin_words(language).items() if pair[0] not in taken)
        vocabulary[language] = dict(islice((p for p in new if is_word(p[0])), FOREIGN_WORDS))
    traditional = translation("simplified")
    characters = (c for c in han_characters() if ord(c) not in traditional)
    pairs = (w for w in chinese_words() if len(w) == 2 and w.translate(traditional) == w)
    chinese = (*islice(characters, HAN_CHARACTERS), *islice(pairs, CHINESE_WORDS))
    return vocabulary | {"zh": {word: word for word in chinese}}


def _encode(spellings: list[str]) -> NDArray[np.float32]:
    model = AutoModel.from_pretrained(ENCODER).eval()
    pieces = AutoTokenizer.from_pretrained(ENCODER)(spellings)["input_ids"]
    lengths = np.array([len(ids) for ids in pieces])
    encoded = np.empty((len(spellings), model.config.hidden_size), np.float32)
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        for length in np.unique(lengths):  # Words of one length need no padding.
            rows = np.flatnonzero(lengths == length)
            for batch in np.split(rows, range(BATCH, len(rows), BATCH)):
                states = model(torch.tensor([pieces[row] for row in batch])).last_hidden_state
                encoded[batch] = states.float().mean(dim=1).numpy()
    return encoded


def build() -> None:
    vocabulary = _vocabulary()
    encoded = _encode([spelling for words in vocabulary.values() for spelling in words.values()])
    encoded /= np.linalg.norm(encoded, axis=1, keepdims=True)
    reduced = PCA(DIMENSIONS, svd_solver="covariance_eigh").fit_transform(encoded)
    # Only directions are used, so each row takes the whole range of a byte.
    scaled = 127 * reduced / np.abs(reduced).max(axis=1, keepdims=True)
    listing = "\n".join(" ".join((language, *words)) for language, words in vocabulary.items())
    tensors = {
        "vectors": np.ascontiguousarray(scaled.round(), np.int8),
        "words": np.frombuffer(listing.encode(), np.uint8),
    }
    VECTORS.write_bytes(save(tensors))
