"""Builds OpenAttack's attackers, and shows them a trial as a classifier of strings.

An attacker sees the message's words alone. What it writes is mapped back to moves, so it meets the
same budgets, spares the same links and amounts, and yields a real message.
"""

import os
import random
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from difflib import SequenceMatcher
from functools import cache, cached_property, lru_cache
from itertools import takewhile
from math import atan, pi
from operator import eq
from typing import Any
from unittest.mock import patch

import numpy as np
import OpenAttack
import torch
from OpenAttack import DataManager, attackers
from OpenAttack.attack_assist.goal import ClassifierGoal
from OpenAttack.attack_assist.word_embedding import WordEmbedding
from OpenAttack.exceptions import DataNotExistException

from gateway.scoring.model import Floats
from hardening.attacks.draft import AFTER, Move
from hardening.attacks.edits import neighbours, synonyms
from hardening.attacks.openattack import DATA_VARIABLE, masked, parts
from hardening.attacks.outcome import NotRun
from hardening.attacks.trial import Spent, Trial

_SPAM = 1
# "Anything but spam". Told to aim at ham, BAE and BERT-Attack climb the wrong way and PSO stalls.
_GOAL = ClassifierGoal(_SPAM, targeted=False)
_POINTS_A_LOGIT = 5
_TAGGER = "TProcess.NLTKPerceptronPosTagger"
_TRIGGERS = 3
_GRADIENT_WORDS = 2000


class _Swarm(attackers.PSOAttacker):  # type: ignore[misc]
    """Its best scores start at -1 and may only fall, so on probabilities it would search blind."""

    def predict_batch(self, victim: Any, sentences: Any) -> Any:
        return super().predict_batch(victim, sentences) - 2


@cache
def build(name: str) -> Any:
    """The attacker, with our parts in place of those that it would download. Raises NotRun."""
    make = _Swarm if name == "PSO" else getattr(attackers, f"{name}Attacker")
    words = parts.Words()
    if name == "VIPER":
        return make(method="eces")
    if name in ("DeepWordBug", "UAT"):
        return make(tokenizer=words)
    if name in ("TextBugger", "FD"):
        return make(tokenizer=words, substitute=parts.Substitutes(neighbours.nearest_words))
    if name in ("GAN", "SCPN"):
        return _with_own_weights(make, {"tokenizer": words} if name == "SCPN" else {})
    if name == "BERT":
        return masked.BERT()
    synonyms.wordnet()
    if name == "BAE":
        DataManager.data_path[_TAGGER], DataManager.data_reference[_TAGGER] = "/", parts.tagged
        return masked.BAE(sentence_encoder=parts.SentenceEncoder())
    editor = synonyms.synonyms if name in ("PWWS", "PSO") else neighbours.nearest_words
    with patch.object(attackers.textfooler, "UniversalSentenceEncoder", parts.SentenceEncoder):
        return make(tokenizer=words, substitute=parts.Substitutes(editor))


def attack(name: str, trial: Trial) -> None:
    # A copy, since TextFooler lowers its similarity floor for good after one short text.
    attacker, victim = copy(build(name)), _Classifier(trial)
    if not trial.draft.words:
        return
    if name == "UAT":
        # Its own search for triggers insists on the tokenizer that it downloads.
        attacker.triggers = trial.victim.good_words("en")[:_TRIGGERS]
    with _seeded(trial.random.getrandbits(32)):
        text = attacker.attack(victim, " ".join(trial.draft.words), _GOAL)
    if text is not None and trial.allows(moves := victim.moves(text)):
        trial.commit(moves)


def bugs(word: str, seed: int) -> tuple[str, ...]:
    attacker = build("TextBugger")
    if word in attacker.filter_words:
        return ()
    with patch.object(attackers.textbugger, "random", random.Random(f"{seed} {word}")):
        drawn = attacker.generateBugs(word, None).values()
    return tuple(each for each in dict.fromkeys(drawn) if each != word)


def _with_own_weights(make: Any, options: dict[str, Any]) -> Any:
    # They are pickles, so they are never picked up from the working folder, as OpenAttack would.
    if not os.environ.get(DATA_VARIABLE):
        raise NotRun(f"its weights are only on OpenAttack's server: put them in ${DATA_VARIABLE}")
    DataManager.set_path(os.environ[DATA_VARIABLE])
    try:
        # SCPN's checkpoints hold their training options, which torch would refuse.
        with torch.serialization.safe_globals([Namespace]):
            return make(**options)
    except DataNotExistException as error:
        raise NotRun(f"${DATA_VARIABLE} lacks OpenAttack's {error.args[0]}") from error
    # The loaders share no base class for a damaged file.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise NotRun(f"the files in ${DATA_VARIABLE} did not load: {cause}") from error


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """The attackers draw from the global generators."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            torch.manual_seed(seed)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


class _Classifier(OpenAttack.Classifier):  # type: ignore[misc]
    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.words = [word.lower() for word in trial.draft.words]
        # A search often asks about one text several times in a row.
        self._message = lru_cache(8)(lambda text: trial.draft.message(self.moves(text)))

    def get_prob(self, texts: list[str]) -> Floats:
        scores, threshold = self.trial.ask(list(map(self._message, texts))), self.trial.threshold
        # Unlike a sigmoid, this never saturates and so hides no progress.
        spam = (0.5 + atan((each - threshold) / _POINTS_A_LOGIT + 1e-9) / pi for each in scores)
        return np.array([(1 - each, each) for each in spam]).reshape(-1, 2)

    def get_pred(self, texts: list[str]) -> Any:
        # Greedy attackers ask this after each edit, and none takes an edit back.
        if not any(self.trial.allows(self.moves(text)) for text in texts):
            raise Spent
        return self.get_prob(texts).argmax(axis=1)

    def get_embedding(self) -> Any:
        keyed = neighbours.vectors("en")
        return WordEmbedding(keyed.key_to_index, keyed.vectors)

    def get_grad(self, sentences: list[list[str]], labels: list[int]) -> tuple[Floats, Floats]:
        """A gradient by each token's vector. FD follows it, so it leads away from the label."""
        signs = np.where(np.array(labels) == _SPAM, -1.0, 1.0)[:, None, None]
        gradients = signs * np.tile(self._towards_spam, (max(map(len, sentences)), 1))
        return self.get_prob([parts.SEPARATOR.join(each) for each in sentences]), gradients

    @cached_property
    def _towards_spam(self) -> Floats:
        """The model's slopes by word, fitted by least squares as a direction among the vectors."""
        keyed = neighbours.vectors("en")
        words = [*keyed.index_to_key[:_GRADIENT_WORDS], *filter(keyed.has_index_for, self.words)]
        direction: Floats = np.linalg.lstsq(keyed[words], self.trial.jacobian((), words))[0]
        return direction

    def moves(self, text: str) -> list[Move]:
        """Most attackers work in lower case, so a change of case alone is no edit."""
        new = text.split(parts.SEPARATOR) if parts.SEPARATOR in text else text.split()
        moves = []
        for start, end, tokens in _differences(self.words, new):
            texts = tokens + [""] * (end - start - len(tokens))
            for place, token in enumerate(texts, start):
                if place >= end:
                    moves.append(Move(end if end < len(self.words) else AFTER, token, True))
                elif token.lower() != self.words[place]:
                    moves.append(Move(place, token))
        return moves


def _differences(old: list[str], new: list[str]) -> Iterator[tuple[int, int, list[str]]]:
    if len(old) == len(new):
        yield 0, len(old), new
        return
    lower = list(map(str.lower, new))
    # Trimming spares the matcher the commonest query, which has one word left out.
    head = _shared(old, lower)
    tail = _shared(old[head:][::-1], lower[head:][::-1])
    if head + tail == len(new):
        yield head, len(old) - tail, []
        return
    matcher = SequenceMatcher(None, old[head : len(old) - tail], lower[head : len(new) - tail])
    for kind, start, end, first, last in matcher.get_opcodes():
        if kind != "equal":
            yield head + start, head + end, new[head + first : head + last]


def _shared(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))
