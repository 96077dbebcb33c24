"""One answer for a mail server that keeps the message and only asks what to do with it."""

import re
from dataclasses import dataclass, replace

from gateway.pipeline import Assessment
from gateway.policy import ACTIONS, Decision, Policy
from gateway.scoring.calibration import SPAM_THRESHOLD

_MOST_WORDS = 10


@dataclass(frozen=True, slots=True)
class Symbol:
    """What SpamAssassin calls a rule. Printable ASCII, since clients put it into headers."""

    name: str
    points: float
    words: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Advice:
    assessment: Assessment  # with the decision for every recipient
    decision: Decision
    # Clients compare these two themselves, so score >= required exactly when the policy says spam.
    score: float
    required: float

    @property
    def spam(self) -> bool:
        return self.decision.action != "deliver"

    @property
    def symbols(self) -> list[Symbol]:
        """The first carries the whole score. The others only say what was noticed."""
        verdict = self.assessment.verdict
        evidence = verdict.evidence if verdict else ()
        words = [_printable(each.text) for each in evidence if each.kind == "word"][:_MOST_WORDS]
        symbols = [Symbol("HAUBERK_SPAM" if self.spam else "HAUBERK_HAM", self.score, (*words,))]
        if self.decision.reason:
            symbols.append(Symbol("HAUBERK_POLICY", 0.0, (_printable(self.decision.reason),)))
        signals = dict.fromkeys(each.text for each in evidence if each.kind == "signal")
        names = (re.sub("[^A-Z0-9]+", "_", signal.upper()) for signal in signals)
        return symbols + [Symbol(f"HAUBERK_{name}", 0.0) for name in names]


def advise(assessment: Assessment, policy: Policy, *, can_refuse: bool) -> Advice:
    """Where recipients' policies differ, the mildest holds. What cannot be done becomes a tag."""
    recipient, decision = min(
        assessment.decisions.items(),
        key=lambda pair: (ACTIONS.index(pair[1].action), pair[1].changes.subject_tag is not None),
    )
    if decision.action == "quarantine" or (decision.action == "reject" and not can_refuse):
        decision = replace(decision, action="tag")
    tag_at = policy.rules_for(recipient).tag_at
    required = SPAM_THRESHOLD if tag_at == "never" else round(tag_at, 1)
    score = assessment.verdict.score if assessment.verdict else 0.0
    if decision.action != "deliver":
        score = max(score, required)
    elif decision.reason or score >= required:
        score = min(score, 0.0, required - 0.1)
    else:
        # Clients get one decimal, which must not round up to the threshold.
        score = min(score, required - 0.1)
    alike = replace(assessment, decisions=dict.fromkeys(assessment.decisions, decision))
    return Advice(alike, decision, score, required)


def _printable(text: str) -> str:
    return ascii(text[:60])[1:-1]
