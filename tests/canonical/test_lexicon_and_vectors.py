import numpy as np
import pytest

from gateway.scoring.lexicon import english_frequency, foreign_frequency, is_word
from tests.support.folding import words
from training.vectors import word_vectors, words_by_language


@pytest.mark.parametrize("word", ["invoice", "colour", "dont", "paypal", "voce", "rechnung"])
def test_honest_words_are_known(word):
    assert is_word(word)


@pytest.mark.parametrize("word", ["recieve", "acount", "clik", "fre", "definately", "", "\ud800"])
def test_misspellings_are_not_words(word):
    assert not is_word(word)


def test_frequencies_tell_common_from_rare_and_english_from_foreign():
    assert english_frequency("the") > english_frequency("invoice") > english_frequency("rechnung")
    assert foreign_frequency("rechnung") > 0


def test_vectors_are_unit_length_and_keyed_by_folded_words():
    keys, matrix = word_vectors()
    assert matrix.shape == (len(set(keys)), 64)
    assert np.allclose(np.linalg.norm(matrix, axis=1), 1, atol=1e-5)
    assert all("".join(words(key)) == key for key in keys[::20])
    assert words_by_language()["en"][0] == "the"


@pytest.mark.parametrize(
    ("word", "alike"), [("prize", "premio"), ("free", "免费"), ("buy", "purchase")]
)
def test_words_of_like_meaning_are_neighbours(word, alike):
    keys, matrix = word_vectors()
    nearest = np.argsort(-matrix @ matrix[keys.index(word)])[:25]
    assert alike in [keys[row] for row in nearest]
