"""The same disguised mail through Hauberk and through the peers, at equal false positives."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path

import numpy as np

from benchmarks.evasion.cells import counted
from benchmarks.markdown import table
from benchmarks.peers import score_with_peer
from benchmarks.peers.running import Labelled
from benchmarks.setting import READER, Setting, progress
from gateway.scoring.model import Floats
from gateway.scoring.version import Version
from hardening.attacks import ATTACKS, run_attack
from training.evaluation import share, threshold_at
from training.reference import MAIL_SETS

_BLIND = ("unicode", "spaced", "salting", "decoy-parts", "typos", "good-words")
_FALSE_POSITIVE_RATE = 0.01
_MOST_DISGUISED = 150

Scorer = Callable[[Sequence[bytes]], Floats]


def peers_table(setting: Setting, peers: Sequence[str], training: Labelled, cache: Path) -> str:
    ham, spam = setting.of("mail", spam=False), setting.of("mail", spam=True)
    spam = spam[: min(setting.messages, _MOST_DISGUISED)]
    # With no queries nothing adapts to a filter, and with no threshold every message is disguised.
    disguised = [
        outcome.raw
        for name in _BLIND
        for outcome in run_attack(
            name,
            setting.models["baseline"],
            spam,
            reader=READER,
            ham=setting.attackers_ham("mail"),
            seed=setting.seed,
            budget=replace(ATTACKS[name].budget, queries=0),
            thresholds={"mail": -inf},
        )
    ]
    scorers: dict[str, Scorer] = {n: partial(_own, v) for n, v in setting.models.items()}
    scorers |= {name: partial(_peer, name, list(training), cache) for name in peers}
    columns = []
    for name, scorer in scorers.items():
        progress(f"Disguised mail through {name}")
        clean: dict[bytes, float] = {}
        # One corpus at a time, as the accuracy benchmark asks, so that both share cached answers.
        for source in MAIL_SETS:
            raws = [each.raw for each in setting.held_out if each.source.startswith(source)]
            clean.update(zip(raws, scorer(raws).tolist(), strict=True))
        line = threshold_at(np.array([clean[each.raw] for each in ham]), _FALSE_POSITIVE_RATE)
        caught = np.array([clean[each.raw] > line for each in spam])
        passed = scorer(disguised).reshape(len(_BLIND), -1) <= line
        columns.append([share(caught), *(share(row[caught]) for row in passed)])
    names = ("caught before any disguise", *_BLIND)
    rows = [(name, *map(counted, row)) for name, *row in zip(names, *columns, strict=True)]
    title = "Caught mail that a blind disguise gets through, at 1% false positives (peers offline)"
    return table(title, ("Disguise", *scorers), rows)


def _own(version: Version, raws: Sequence[bytes]) -> Floats:
    return version.scores([READER.read(raw) for raw in raws])


def _peer(name: str, training: Labelled, cache: Path, raws: Sequence[bytes]) -> Floats:
    return score_with_peer(name, training, raws, cache).scores
