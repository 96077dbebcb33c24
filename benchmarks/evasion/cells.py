"""One attack on one model and channel. Each result is kept in the cache folder as it finishes."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import TypeVar

from joblib import Parallel, delayed

from benchmarks.setting import READER, Setting, code_digest, digest, progress
from gateway.message import Channel
from gateway.scoring.version import Version
from hardening.attacks import ATTACKS, Budget, NotRun, run_attack
from hardening.attacks.edits.neighbours import nearest_words
from hardening.attacks.search import replacements
from hardening.attacks.words import words
from training.evaluation import Share, share
from training.examples import Example

Key = TypeVar("Key")

# A worker's copy of each model, so that its caches stay warm from cell to cell.
_versions: dict[str, Version] = {}


@dataclass(frozen=True)
class Cell:
    attack: str
    budget: Budget
    version: Version
    channel: Channel
    targets: Sequence[Example]
    timed: bool = False  # whether it must gain nothing from the cells before it


@dataclass(frozen=True)
class Result:
    evaded: dict[str, bool]  # by name_of the original
    attacked: dict[str, str]  # the attacked bytes, as Latin-1
    queries: float = 0.0  # these two are means
    cpu_ms: float = 0.0
    not_run: str = ""

    @property
    def share(self) -> Share:
        return share(list(self.evaded.values()))

    def __str__(self) -> str:
        return "not run" if self.not_run else counted(self.share)


def counted(result: Share) -> str:
    return f"{result}, n={result.total}" if result.total else "no data"


def name_of(example: Example) -> str:
    return digest([example.raw])


def cell(
    setting: Setting, attack: str, word_share: float | None, version: Version, channel: Channel
) -> Cell:
    recipe = ATTACKS[attack]
    budget = replace(recipe.budget, word_share=word_share or recipe.budget.word_share)
    return Cell(attack, budget, version, channel, setting.targets(version, channel, recipe))


def measure(setting: Setting, cells: Mapping[Key, Cell]) -> dict[Key, Result]:
    paths = {}
    for key, each in cells.items():
        about = repr((each.attack, each.budget, each.version.name, setting.seed)).encode()
        name = digest([code_digest(), about, *(target.raw for target in each.targets)])
        paths[key] = setting.cache / f"cell-{name}.json"
    missing = {path: cells[key] for key, path in paths.items() if not path.exists()}
    Parallel(setting.jobs)(
        delayed(_run)(each, setting.attackers_ham(each.channel), setting.seed, path)
        for path, each in missing.items()
    )
    return {key: Result(**json.loads(path.read_bytes())) for key, path in paths.items()}


def _run(cell: Cell, ham: Sequence[Example], seed: int, path: Path) -> None:
    version = _versions.setdefault(cell.version.name, cell.version)
    attack = partial(run_attack, cell.attack, reader=READER, ham=ham, budget=cell.budget, seed=seed)
    try:
        if cell.timed:
            # Imports and near words are loaded for every attacker alike. Scores and bugs are not.
            attack(version, cell.targets[:1])
            for target in cell.targets:
                for word in words(target.message.text.lower()):
                    nearest_words(word, Random(0))
            replacements.cache_clear()
            version = replace(version)
        started = time.process_time()
        outcomes = attack(version, cell.targets)
    except NotRun as reason:
        result = Result({}, {}, not_run=str(reason))
    else:
        count = max(len(outcomes), 1)
        result = Result(
            {name_of(each.original): each.evaded for each in outcomes},
            {name_of(each.original): each.raw.decode("latin-1") for each in outcomes},
            sum(each.queries for each in outcomes) / count,
            1000 * (time.process_time() - started) / count,
        )
    unfinished = path.with_suffix(".part")
    unfinished.write_text(json.dumps(asdict(result)), encoding="ascii")
    unfinished.replace(path)
    about = f"{cell.attack} at {cell.budget.word_share:.0%}, {version.name}, {cell.channel}"
    progress(f"{about}: {result}; {result.queries:.0f} queries, {result.cpu_ms:.0f} ms a message")
