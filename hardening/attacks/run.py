"""Runs a recipe over messages. Only a real message, read and scored as in service, counts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from gateway.errors import HauberkError
from gateway.message import Channel, LimitExceeded, Reader
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.version import Version
from hardening.attacks.attack import Attack
from hardening.attacks.jsma import Jsma
from hardening.attacks.outcome import Budget, Outcome
from hardening.attacks.recipes import ATTACKS, BUGS
from hardening.attacks.trial import Spent, Trial
from hardening.attacks.victim import Victim
from training.examples import Example

# The last few victims, so that a caller who works in small batches keeps what was learned.
_victims: dict[tuple[str, Channel, int], Victim] = {}
_VICTIMS_KEPT = 6


def find_attack(name: str) -> Attack:
    if name not in ATTACKS:
        raise HauberkError(f"no attack is called {name!r}; there are: {', '.join(ATTACKS)}")
    return ATTACKS[name]


def run_attack(
    name: str | Attack,
    version: Version,
    examples: Sequence[Example],
    *,
    reader: Reader,
    ham: Sequence[Example],
    seed: int,
    budget: Budget | None = None,
    thresholds: Mapping[Channel, float] | None = None,
    jobs: int = 1,
) -> list[Outcome]:
    """One outcome for each example, whatever else is in the batch. Raises NotRun.

    `ham` is the attacker's source of good words. With no budget, the recipe's own holds.
    """
    attack = find_attack(name) if isinstance(name, str) else name
    attack.prepare()
    if jobs != 1 and len(examples) > 1:
        from joblib import Parallel, delayed, effective_n_jobs

        size = -(-len(examples) // effective_n_jobs(jobs))
        shared = {"reader": reader, "ham": ham, "seed": seed, "budget": budget}
        batches = Parallel(jobs)(
            delayed(run_attack)(
                attack, version, examples[at : at + size], thresholds=thresholds, **shared
            )
            for at in range(0, len(examples), size)
        )
        return [outcome for batch in batches for outcome in batch]

    ham_id = hash(tuple(example.raw for example in ham))
    outcomes = []
    for example, score in zip(examples, version.scores([e.message for e in examples]), strict=True):
        channel = example.message.channel
        threshold = (thresholds or {}).get(channel, SPAM_THRESHOLD)
        outcome = Outcome(example, example.raw, example.message, float(score), float(score))
        if score >= threshold and attack.applies_to(example.message):
            trial = Trial(
                example,
                float(score),
                victim=_victim(version, ham, ham_id, channel),
                reader=reader,
                budget=budget or attack.budget,
                threshold=threshold,
                seed=seed,
            )
            outcome = replace(outcome, attacked=True)
            # A message that edits push past one of the reader's limits is refused, not passed.
            with suppress(LimitExceeded):
                outcome = _attack_one(attack, trial)
        outcomes.append(outcome)
    return outcomes


def jsma_grid(
    version: Version,
    examples: Sequence[Example],
    thetas: Sequence[float],
    gammas: Sequence[float],
    *,
    reader: Reader,
    ham: Sequence[Example],
    seed: int,
    budget: Budget | None = None,
    thresholds: Mapping[Channel, float] | None = None,
) -> list[list[float]]:
    """The share of caught spam that gets through: a row for each theta, a column for each gamma."""

    def evasion(theta: float, gamma: float) -> float:
        outcomes = run_attack(
            replace(ATTACKS["jsma"], search=Jsma(BUGS, theta, gamma)),
            version,
            examples,
            reader=reader,
            ham=ham,
            seed=seed,
            budget=budget or Budget(word_share=1.0),
            thresholds=thresholds,
        )
        return sum(o.evaded for o in outcomes) / max(sum(o.attacked for o in outcomes), 1)

    return [[evasion(theta, gamma) for gamma in gammas] for theta in thetas]


def _victim(version: Version, ham: Sequence[Example], ham_id: int, channel: Channel) -> Victim:
    key = version.name, channel, ham_id
    if key not in _victims or _victims[key].version is not version:
        _victims[key] = Victim(version, ham, channel)
        if len(_victims) > _VICTIMS_KEPT:
            del _victims[next(iter(_victims))]
    return _victims[key]


def _attack_one(attack: Attack, trial: Trial) -> Outcome:
    trial.constraints = [constraint(trial) for constraint in attack.constraints]
    threshold = trial.threshold
    outcome = _search(attack, trial, threshold)
    if trial.won and not outcome.evaded:
        # The real message scores higher than the search thought. Aim lower by that much.
        trial.threshold -= outcome.score_after - trial.best_score
        outcome = _search(attack, trial, threshold)
    return outcome


def _search(attack: Attack, trial: Trial, threshold: float) -> Outcome:
    with suppress(Spent):
        attack.search(trial)
    draft, moves = trial.draft, [*trial.padding, *trial.best]
    raw, note = trial.rewritten or (draft.raw(moves) if moves else trial.example.raw, "")
    message = trial.reader.read(raw, trial.victim.channel)
    score = float(trial.victim.version.scores([message])[0])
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
