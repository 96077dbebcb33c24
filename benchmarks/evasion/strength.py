"""Whether the attacks are strong enough for a low evasion rate to mean anything."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np

from benchmarks.evasion.cells import Cell, cell, counted, measure
from benchmarks.evasion.word_model import fit_word_model
from benchmarks.markdown import table, verdict
from benchmarks.setting import READER, Setting
from gateway.message import CHANNELS
from gateway.scoring.calibration import SPAM_THRESHOLD
from hardening.attacks.blind import random_moves
from hardening.attacks.draft import Draft
from hardening.attacks.edits.typos import any_typo
from hardening.attacks.search import spellings
from training.evaluation import share

_THEIRS = "openattack-textbugger"
_RACED = 100
_SAME_SCORE = 0.01


def against_openattack(setting: Setting) -> str:
    cells: dict[tuple[str, float, str], Cell] = {}
    for channel in CHANNELS:
        victim = fit_word_model([each for each in setting.train if each.message.channel == channel])
        for words in (0.1, 0.3):
            theirs = cell(setting, _THEIRS, words, victim, channel)
            for attack in (_THEIRS, "textbugger", "textbugger-white"):
                cells[channel, words, attack] = replace(
                    theirs, attack=attack, targets=theirs.targets[:_RACED], timed=True
                )
    results = measure(setting, cells)
    rows: list[Sequence[object]] = []
    for (name, words, attack), own in results.items():
        peer = results[name, words, _THEIRS]
        compared = (peer.not_run, "")
        if attack != _THEIRS and peer.evaded:
            as_strong = verdict(own.share.count >= peer.share.count)
            compared = as_strong, f"{peer.cpu_ms / own.cpu_ms:.1f}x"
        cost = f"{own.queries:.0f}", f"{own.cpu_ms:.1f}"
        rows.append((name, f"{words:.0%}", attack, own, *cost, *compared))
    headings = ("Channel", "Words", "Attack", "Through", "Queries", "CPU ms", "As strong", "Faster")
    return table("TextBugger on an undefended word-level model", headings, rows)


def against_controls(setting: Setting) -> str:
    hardened = setting.models["hardened"]
    searches = ("textbugger", "textbugger-white", "jsma", "adaptive")
    wanted = [(attack, model) for attack in searches for model in setting.models]
    results = measure(
        setting,
        {
            (channel, attack, model): cell(setting, attack, 0.3, setting.models[model], channel)
            for channel in CHANNELS
            for attack, model in (*wanted, ("typos", "hardened"))
        },
    )
    rows = []
    for channel in CHANNELS:
        for attack in searches:
            old, fresh = (results[channel, attack, model] for model in setting.models)
            both = [name for name in fresh.evaded if name in old.evaded]
            reused = [READER.read(old.attacked[name].encode("latin-1"), channel) for name in both]
            shares = (
                share([fresh.evaded[name] for name in both]),
                share([results[channel, "typos", "hardened"].evaded[name] for name in both]),
                share(hardened.scores(reused) < SPAM_THRESHOLD),
            )
            beats = verdict(shares[0].count > max(each.count for each in shares[1:]))
            rows.append((channel, attack, *map(counted, shares), beats))
    headings = ("Channel", "Attack", "Fresh", "Random typos", "Made on the baseline", "Beats both")
    return table("Searches on the hardened model, 30% of the words", headings, rows)


def rewriting_table(setting: Setting) -> str:
    """How often the score that a search works with is not that of the real message."""
    version, random = setting.models["hardened"], Random(setting.seed)
    spam = [each for each in setting.train if each.spam and each.message.channel == "mail"]
    pairs = []
    for example in spam[: 2 * setting.messages]:
        draft = Draft(example, READER)
        offer = partial(spellings, (any_typo,), random=random)
        moves = random_moves(draft, offer, len(draft.words) // 3, random)
        rewritten, edited = READER.read(draft.raw()), READER.read(draft.raw(moves))
        pairs.append(version.scores([example.message, rewritten, draft.message(moves), edited]))
    scores = np.array(pairs)
    rows = [
        (
            name,
            counted(share(abs(one - other) > _SAME_SCORE)),
            counted(share((one >= SPAM_THRESHOLD) != (other >= SPAM_THRESHOLD))),
        )
        for name, one, other in (
            ("The original, and its unedited rewrite", scores[:, 0], scores[:, 1]),
            ("The search's copy, and the real edited mail", scores[:, 2], scores[:, 3]),
        )
    ]
    return table("Rewriting training spam", ("Compared", "Scores differ", "Verdicts differ"), rows)
