"""Texts that are near-duplicates only when a test makes them so."""

import random
import string


def prose(seed, words=60):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(words))


def reworded(text, *places):
    words = text.split()
    for place in places:
        words[place] = "changed" + string.ascii_lowercase[place % 26]
    return " ".join(words)
