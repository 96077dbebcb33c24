"""All that attacks on one model have in common, and the attack on one message.

Only a real message, read and scored as in service, counts.
"""

import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from typing import Self

from gateway.errors import HauberkError
from gateway.message import CHANNELS, Channel, LimitExceeded, Reader
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.version import Version
from hardening.attacks.attack import Attack
from hardening.attacks.outcome import Budget, Outcome
from hardening.attacks.trial import Spent, Trial
from hardening.attacks.victim import Victim
from training.examples import Example

CAMPAIGNS_KEPT = 3  # the gate compares three models


@dataclass(frozen=True, slots=True)
class Batch:
    attack: Attack
    examples: Sequence[Example]
    seed: int
    budget: Budget | None = None  # with none, the recipe's own holds
    thresholds: Mapping[Channel, float] | None = None


class Campaign:
    def __init__(self, version: Version, reader: Reader, ham: Sequence[Example]) -> None:
        self.version, self.reader = version, reader
        self._victims = {channel: Victim(version, ham, channel) for channel in CHANNELS}

    def run(self, batch: Batch) -> list[Outcome]:
        """One outcome for each example, whatever else is in the batch. Raises NotRun."""
        attack, examples, outcomes = batch.attack, batch.examples, []
        attack.prepare()
        scores = self.version.scores([each.message for each in examples]).tolist()
        for example, score in zip(examples, scores, strict=True):
            channel = example.message.channel
            threshold = (batch.thresholds or {}).get(channel, SPAM_THRESHOLD)
            outcome = Outcome(example, example.raw, example.message, score, score)
            if score >= threshold and attack.applies_to(example.message):
                trial = Trial(
                    example,
                    score,
                    victim=self._victims[channel],
                    reader=self.reader,
                    budget=batch.budget or attack.budget,
                    threshold=threshold,
                    seed=batch.seed,
                )
                outcome = replace(outcome, attacked=True)
                # A message that edits push past one of the reader's limits is refused, not passed.
                with suppress(LimitExceeded):
                    outcome = _attack_one(attack, trial, self.version)
            outcomes.append(outcome)
        return outcomes

    def pack(self) -> bytes:
        """For a worker process. Of the good mail it holds only what an attacker reads."""
        texts = {channel: victim.ham_by_language for channel, victim in self._victims.items()}
        stored = self.version.manifest.to_json(), self.version.weights()
        return pickle.dumps((metadata.version("hauberk"), stored, self.reader, texts))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        release, stored, reader, texts = pickle.loads(packed)
        if release != (ours := metadata.version("hauberk")):
            raise HauberkError(f"a worker has Hauberk {ours}, not {release}")
        campaign = cls(Version.load(*stored), reader, ())
        for channel, victim in campaign._victims.items():
            victim.ham_by_language = texts[channel]
        return campaign


# The last few, so that a caller who works in small batches keeps what was learned.
_campaigns: dict[tuple[int, Reader, int], Campaign] = {}


def campaign_against(version: Version, reader: Reader, ham: Sequence[Example]) -> Campaign:
    """`ham` is the attacker's source of good words."""
    key = id(version), reader, hash(tuple(example.raw for example in ham))
    if key not in _campaigns:
        _campaigns[key] = Campaign(version, reader, ham)
        if len(_campaigns) > CAMPAIGNS_KEPT:
            del _campaigns[next(iter(_campaigns))]
    return _campaigns[key]


def _attack_one(attack: Attack, trial: Trial, version: Version) -> Outcome:
    trial.constraints = [constraint(trial) for constraint in attack.constraints]
    threshold = trial.threshold
    outcome = _search(attack, trial, version, threshold)
    if trial.won and not outcome.evaded:
        # The real message scores higher than the search thought. Aim lower by that much.
        trial.threshold -= outcome.score_after - trial.best_score
        outcome = _search(attack, trial, version, threshold)
    return outcome


def _search(attack: Attack, trial: Trial, version: Version, threshold: float) -> Outcome:
    with suppress(Spent):
        attack.search(trial)
    draft, moves = trial.draft, [*trial.padding, *trial.best]
    raw, note = trial.rewritten or (draft.raw(moves) if moves else trial.example.raw, "")
    message = trial.reader.read(raw, trial.victim.channel)
    score = float(version.scores([message])[0])
    text, edits = draft.shown(moves)
    return Outcome(
        trial.example,
        raw,
        message,
        trial.score_before,
        score,
        attacked=True,
        evaded=score < threshold,
        queries=trial.queries,
        word_share=sum(move.place >= 0 for move in moves) / max(len(draft.words), 1),
        text=text,
        edits=edits,
        note=note,
    )
