"""Attack, refit, and attack again. It needs no store, and repeats from its seed.

Only the training side is attacked. Every refit starts from the same parent and takes the copies
of all rounds so far, so that closing one hole does not reopen another.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import cycle, islice
from random import Random
from typing import Any

from gateway.message import Reader
from gateway.scoring.families import DEFAULT_FAMILY
from gateway.scoring.version import Version
from hardening.attacks import ATTACKS, Attack, Batch, Outcome, add_noise, run_batches
from hardening.gate.held_out import Kind, by_kind, distinct, in_turn
from hardening.gate.measuring import usable_attacks
from hardening.pace import Pace
from hardening.settings import LoopSettings
from hardening.steadying import balanced, with_replay_only, with_samples_faded, without_drift
from training.examples import Example
from training.fitting import fit_version, stays_near

# These teach most for their cost, so they get this many times the messages of the others.
_MAIN_ATTACKS = {"textbugger-white": 14, "chinese": 8, "textbugger": 3, "jsma": 3, "adaptive": 2}
_ATTACKS_A_MESSAGE = 4
_SITE_TURNS = 6
_BATCH = 10


@dataclass(frozen=True, slots=True)
class Round:
    """The attacks are on the model as it entered the round."""

    attacked: int
    evaded: int
    spam_copies: int
    ham_copies: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Hardened:
    version: Version
    rounds: tuple[Round, ...]
    cut_short: bool  # by the time budget, so the seed alone may not repeat it


def harden(
    examples: Sequence[Example],
    *,
    parent: Version | None,
    reader: Reader,
    settings: LoopSettings | None = None,
    seed: int = 0,
    family: str | None = None,
    pace: Pace | None = None,
    **options: Any,
) -> Hardened:
    """Harden `parent`, or with none a model fitted from scratch. There is always one refit.

    `options` are the family's own.
    """
    settings, pace = settings or LoopSettings(), pace or Pace()
    family = family or (parent.manifest.family if parent else DEFAULT_FAMILY)
    # A hardened parent has something to lose. Any other is made over.
    replaying = parent is not None and stays_near(parent, family, hardened=True)
    examples = with_samples_faded(examples) if parent else examples
    if parent and replaying:
        examples = with_replay_only(examples, parent)

    def fit(copies: Sequence[Example]) -> Version:
        everything = balanced([*examples, *copies]) if replaying else [*examples, *copies]
        fitted = fit_version(
            everything, family=family, parent=parent, seed=seed, hardened=True, **options
        )
        return without_drift(fitted, parent, examples) if parent and replaying else fitted

    # Copies of a user's labels would multiply their weight past the cap.
    own = distinct(e for e in examples if e.side == "training" and e.weight and not e.reporter)
    spam = [each for each in own if each.spam and not (replaying and each.model_written)]
    ham = [each for each in own if not each.spam]
    spam_kinds, ham_kinds = by_kind(spam), by_kind(ham)
    random = Random(seed)
    if parent is None:
        pace.progress("Fitting a first model", 0)
    version = parent or fit(())
    copies: list[Example] = []
    rounds: list[Round] = []
    fitting, cut_short = 0.0, False
    for number in range(settings.rounds):
        if rounds and pace.seconds_left < 1.5 * fitting:
            return Hardened(version, tuple(rounds), cut_short=True)
        started = time.monotonic()
        title = f"Round {number + 1} of {settings.rounds}"
        round_seed = random.randrange(2**31)
        targets = _targets(spam_kinds, random)
        batches = [
            Batch(
                attack,
                batch,
                round_seed + turn // len(ATTACKS),
                replace(attack.budget, queries=settings.queries),
            )
            for turn, (attack, batch) in enumerate(_share_out(targets, settings))
        ]
        outcomes: list[Outcome] = []
        with closing(run_batches(batches, version, reader=reader, ham=ham)) as results:
            for done in range(len(batches)):
                if pace.seconds_left < fitting:
                    cut_short = True
                    break
                pace.progress(
                    f"{title}: attacking", (number + 0.6 * done / len(batches)) / settings.rounds
                )
                outcomes += next(results)
        spam_copies = [each.example for each in outcomes if each.message != each.original.message]
        ham_copies = [
            add_noise(example, round_seed, reader)
            for kind, alike in by_kind(spam_copies).items()
            for pool in [ham_kinds.get(kind) or ham_kinds.get(kind._replace(guard=True), [])]
            for example in random.sample(pool, min(len(pool), len(alike)))
        ]
        copies += spam_copies + ham_copies
        pace.progress(f"{title}: refitting", (number + 0.6) / settings.rounds)
        fit_started = time.monotonic()
        version = fit(copies)
        fitting = time.monotonic() - fit_started
        rounds.append(
            Round(
                attacked=sum(each.attacked for each in outcomes),
                evaded=sum(each.evaded for each in outcomes),
                spam_copies=len(spam_copies),
                ham_copies=len(ham_copies),
                seconds=time.monotonic() - started,
            )
        )
    return Hardened(version, tuple(rounds), cut_short)


def _targets(kinds: Mapping[Kind, Sequence[Example]], random: Random) -> list[Example]:
    """Each channel and language in turn, with more turns for the site's own spam."""
    lists = []
    for kind, spam in kinds.items():
        shuffled, turns = random.sample(spam, len(spam)), 1 if kind.guard else _SITE_TURNS
        lists += [shuffled[start::turns] for start in range(turns)]
    return in_turn(lists)


def _share_out(
    spam: Sequence[Example], settings: LoopSettings
) -> Iterator[tuple[Attack, list[Example]]]:
    """Small batches with the attacks in turn, so that a round that is cut short is still mixed."""
    trained = usable_attacks(with_unseen=False)[0]
    turns = in_turn([attack] * _MAIN_ATTACKS.get(attack.name, 1) for attack in trained)
    left = min(settings.messages, len(spam) * _ATTACKS_A_MESSAGE)
    size = max(1, min(_BATCH, left // len(turns)))
    # Each attack starts at another message, and takes none twice.
    queues = {
        attack.name: _suitable(attack, spam, start=place * len(spam) // len(trained))
        for place, attack in enumerate(trained)
    }
    for attack in islice(cycle(turns), len(turns) * len(spam)):
        if batch := list(islice(queues[attack.name], min(size, left))):
            left -= len(batch)
            yield attack, batch


def _suitable(attack: Attack, spam: Sequence[Example], start: int) -> Iterator[Example]:
    return (each for each in (*spam[start:], *spam[:start]) if attack.applies_to(each.message))
