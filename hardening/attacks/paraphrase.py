"""A small local language model rewords the worst sentences. Needs the "transformers" extra."""

import os
from functools import cache, partial
from typing import Any
from zlib import crc32

from gateway.extras import install_command
from hardening.attacks.draft import Move
from hardening.attacks.edits.neighbours import similarity
from hardening.attacks.language_models import Remembered, load_quietly, quickened
from hardening.attacks.outcome import NotRun
from hardening.attacks.ranking import worst_first
from hardening.attacks.trial import Trial
from hardening.attacks.words import payload, words
from training.transformer.loading import load_failure

MODEL_VARIABLE, DEFAULT_MODEL = "HAUBERK_PARAPHRASE_MODEL", "google/flan-t5-small"
_PROMPT = "Paraphrase this sentence: {}"
_MOST_SENTENCES = 8
_SAMPLES = 8
_SHORTEST = 3
_SIMILARITY_FLOOR = 0.75

_written = Remembered()


@cache
def load() -> tuple[Any, Any]:
    """A sequence-to-sequence model, by name or from a folder."""
    try:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
    except ImportError:
        raise NotRun(f"it needs `{install_command('transformers')}`") from None
    load_quietly()
    name = os.environ.get(MODEL_VARIABLE, DEFAULT_MODEL)
    try:
        model = AutoModelForSeq2SeqLM.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False
        )
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False), quickened(model.eval())
    # The loaders share no base class for a missing, forbidden or damaged file.
    except Exception as error:
        cause = load_failure(name, error)
        raise NotRun(f"the model {name} (set by {MODEL_VARIABLE}) did not load: {cause}") from error


def reword(trial: Trial) -> None:
    """New words take the places of the old, so markup, links and amounts stay where they are."""
    draft = trial.draft
    clauses = [each for each in _clauses(trial) if len(each) >= _SHORTEST]
    for _, clause in worst_first(trial, clauses[: trial.queries_left // 2])[:_MOST_SENTENCES]:
        old = [draft.words[place] for place in clause]
        asked = " ".join(old), trial.seed
        offers = [
            [*trial.best, *_moves(clause, old, new)]
            for new in map(words, _written.get(asked, partial(_rewordings, *asked)))
            if len(old) / 2 <= len(new) <= 2 * len(old)
            and similarity(old, new) >= _SIMILARITY_FLOOR
        ]
        trial.attempt(offers)
        if trial.won:
            return


def _clauses(trial: Trial) -> list[list[int]]:
    """Sentences, cut at each link or number."""
    found: list[list[int]] = []
    for sentence in trial.draft.sentences:
        found.append([])
        for place in sentence:
            found[-1].append(place)
            if payload(trial.draft.passage([place])):
                found.append([])
    return found


def _moves(clause: list[int], old: list[str], new: list[str]) -> list[Move]:
    last = len(old) - 1
    texts = [*new[:last], *[""] * (last - len(new)), " ".join(new[last:])]
    changes = zip(clause, old, texts, strict=True)
    return [Move(place, text) for place, was, text in changes if text != was]


def _rewordings(sentence: str, seed: int) -> list[str]:
    import torch

    tokenizer, model = load()
    with torch.random.fork_rng(), torch.inference_mode():
        torch.manual_seed(crc32(f"{seed} {sentence}".encode()))
        written = model.generate(
            **tokenizer(_PROMPT.format(sentence.lower()), return_tensors="pt"),
            do_sample=True,
            top_p=0.95,
            num_return_sequences=_SAMPLES,
            max_new_tokens=2 * len(sentence.split()) + 6,
        )
    return list(dict.fromkeys(tokenizer.batch_decode(written, skip_special_tokens=True)))
