"""How much caught spam each attack gets past a model. Nothing is changed or sent."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from random import Random
from typing import Any

from gateway.errors import HauberkError
from gateway.message import CHANNELS, Reader
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.version import Version
from hardening.attacks import Attack, Budget, NotRun, Outcome, run_attack
from hauberk.admin.teaching import Progress
from hauberk.site import Site
from training.dataset import spam_from_paths, stored_examples, written_examples
from training.evaluation import share
from training.examples import Example
from training.sources import Reading


def spam_and_ham(
    site: Site, paths: Sequence[str], reading: Reading
) -> tuple[list[Example], list[Example]]:
    """The spam to attack, and the ham from which the attacker takes good words."""
    known = stored_examples(site.database, site.reader) + written_examples(site.reader)
    if paths:
        spam = spam_from_paths(site.reader, paths, reading)
    else:
        held_out = (each for each in known if each.spam and each.side == "gate")
        spam = [each for each in held_out if reading.channel in (None, each.message.channel)]
    if not spam:
        raise HauberkError("there is no spam to attack: give a PATH that holds some")
    return spam, [each for each in known if not each.spam and each.side == "training"]


def at_most(spam: Sequence[Example], count: int, seed: int) -> list[Example]:
    """So many of each channel."""
    kept = []
    for channel in CHANNELS:
        own = [each for each in spam if each.message.channel == channel]
        kept += Random(seed).sample(own, count) if len(own) > count else own
    return kept


def measure(
    version: Version,
    budgets: Mapping[Attack, Budget],
    spam: list[Example],
    ham: list[Example],
    *,
    reader: Reader,
    seed: int,
    examples: int,
    progress: Progress,
) -> dict[str, Any]:
    """Each row shows up to `examples` of its evasions."""
    results, rows, not_run = [], [], {}
    for attack, budget in budgets.items():
        progress(f"Attacking with {attack.name}")
        try:
            outcomes = run_attack(
                attack, version, spam, reader=reader, ham=ham, seed=seed, budget=budget
            )
        except NotRun as reason:
            not_run[attack.name] = str(reason)
        else:
            results.append(outcomes)
            rows += _rows(attack, budget, outcomes, examples)
    caught = version.scores([each.message for each in spam]) >= SPAM_THRESHOLD
    return {
        "model": version.name,
        "messages": len(spam),
        "caught": int(caught.sum()),
        "attacks": rows,
        "any": _any_attack(results),
        "not_run": not_run,
    }


def _rows(
    attack: Attack, budget: Budget, outcomes: list[Outcome], examples: int
) -> list[dict[str, Any]]:
    rows = []
    for channel in CHANNELS:
        if own := [o for o in outcomes if o.attacked and o.message.channel == channel]:
            evasions = [
                {"id": o.original.source, "before": o.score_before, "after": o.score_after}
                | {"text": o.text, "note": o.note}
                for o in own
                if o.evaded
            ]
            rows.append(
                {
                    "attack": attack.name,
                    "channel": channel,
                    "budget": asdict(budget),
                    "evaded": asdict(share([each.evaded for each in own])),
                    "mean_queries": sum(each.queries for each in own) / len(own),
                    "mean_word_share": sum(each.word_share for each in own) / len(own),
                    "examples": evasions[:examples],
                }
            )
    return rows


def _any_attack(results: list[list[Outcome]]) -> dict[str, Any]:
    flags: dict[str, list[bool]] = {}
    for outcomes in zip(*results, strict=True):
        if any(each.attacked for each in outcomes):
            evaded = any(each.evaded for each in outcomes)
            flags.setdefault(outcomes[0].message.channel, []).append(evaded)
    return {channel: asdict(share(each)) for channel, each in flags.items()}
