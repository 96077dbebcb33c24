"""The attacks of adversarial training, spread over the cores and kept in checkpoints."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, TypeVar

from gateway.message import Reader, View
from gateway.scoring.version import Version
from hardening.attacks import ATTACKS, Attack, Budget
from hardening.attacks.campaign import Campaign, campaign_against
from hardening.attacks.spreading import spread
from hardening.studies.enron_attacks.bugging import Bugger
from hardening.studies.enron_attacks.facing import UNLIMITED, Facing, are_right
from hardening.studies.run import Run
from training.examples import Example

THEIRS = ATTACKS["openattack-textbugger"]
_MAILS_A_STEP, _MAILS_A_TASK = 6000, 50
# A copy is kept if it comes within this margin of the boundary, on the right side of it.
_NEAR = 0.4

T = TypeVar("T")
# What became of one mail, as JSON. It is None if there is nothing to keep.
Entry = dict[str, Any] | None
Method = Callable[[Campaign, Sequence[Example]], list[Entry]]


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float = 0  # of all the processes together
    seconds: float = 0  # on the clock

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.cpu_seconds + other.cpu_seconds, self.seconds + other.seconds)


@dataclass(frozen=True)
class Attacked:
    entries: list[tuple[Example, dict[str, Any]]]
    cost: Cost


def timed(work: Callable[[], T]) -> tuple[T, Cost]:
    cpu, clock = time.process_time(), time.monotonic()
    return work(), Cost(time.process_time() - cpu, time.monotonic() - clock)


def attack_all(
    run: Run, title: str, version: Version, mails: Sequence[Example], method: Method
) -> Attacked:
    campaign = campaign_against(version, run.reader, ())

    def step(some: Sequence[Example]) -> dict[str, Any]:
        tasks = [some[at : at + _MAILS_A_TASK] for at in range(0, len(some), _MAILS_A_TASK)]
        done, cost = timed(lambda: list(spread(campaign, partial(_task, method), tasks)))
        elsewhere = sum(spent.cpu_seconds for _, spent, process in done if process != os.getpid())
        entries = [each for entries, *_ in done for each in entries]
        return {"entries": entries, "cost": vars(cost + Cost(cpu_seconds=elsewhere))}

    entries, cost = [], Cost()
    for start in range(0, len(mails), _MAILS_A_STEP):
        some = mails[start : start + _MAILS_A_STEP]
        key = {
            "model": version.name,
            "threshold": version.manifest.calibration["mail"],
            "mails": [each.group for each in some],
        }
        part = run.step(f"{title}, {start} of {len(mails)}", key, partial(step, some))
        entries += [pair for pair in zip(some, part["entries"], strict=True) if pair[1]]
        cost += Cost(**part["cost"])
    return Attacked(entries, cost)


def by_search(
    campaign: Campaign,
    mails: Sequence[Example],
    *,
    seed: int,
    attack: Attack = THEIRS,
    budget: Budget = UNLIMITED,
) -> list[Entry]:
    """As OpenAttack does, this tries to change the model's verdict, even one that is wrong."""
    version = campaign.version
    facing = {spam: Facing(version, spam, (), campaign.reader) for spam in (False, True)}

    def entry(mail: Example, right: bool) -> Entry:
        outcome = facing[mail.spam == right].attack(attack, mail, budget, seed)
        if not outcome.attacked:
            return None
        raw = {"raw": outcome.raw.decode("latin-1")} if outcome.evaded and right else {}
        return {"right": right, "flipped": outcome.evaded, "changed": outcome.word_share, **raw}

    return list(map(entry, mails, are_right(version, mails)))


def in_one_step(campaign: Campaign, mails: Sequence[Example], *, seed: int) -> list[Entry]:
    messages = list(map(_bugger(campaign, seed), mails))
    margins = campaign.version.model.margins(messages).tolist()
    return [
        {"subject": message.subject, "texts": [view.text for view in message.views]}
        if (margin if mail.spam else -margin) < _NEAR and message != mail.message
        else None
        for mail, message, margin in zip(mails, messages, margins, strict=True)
    ]


def copies(attacked: Attacked, reader: Reader) -> list[Example]:
    """The attacked mails that were kept."""
    found = []
    for mail, entry in attacked.entries:
        if "raw" in entry:
            raw = entry["raw"].encode("latin-1")
            found.append(replace(mail, raw=raw, message=reader.read(raw, "mail")))
        elif "texts" in entry:
            pairs = zip(entry["texts"], mail.message.views, strict=True)
            views = tuple(View(text, view.kind, view.traits) for text, view in pairs)
            message = replace(mail.message, subject=entry["subject"], views=views)
            found.append(replace(mail, message=message))
    return found


def _task(method: Method, campaign: Campaign, mails: Sequence[Example]) -> tuple[Any, Cost, int]:
    return *timed(partial(method, campaign, mails)), os.getpid()


@lru_cache(maxsize=1)
def _bugger(campaign: Campaign, seed: int) -> Bugger:
    return Bugger(campaign.version.model, seed)
