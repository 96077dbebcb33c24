"""A finding as plain data: what the JSON report holds, and the HTML one shows."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any

from gateway.scoring.calibration import SPAM_THRESHOLD
from hardening.attacks import ATTACKS, Outcome
from hardening.gate.comparing import YOURS, Comparison
from hardening.gate.measuring import Measured
from hardening.gate.rules import GUARD_BACKSTOP, GUARD_MARGIN
from hardening.gate.trial import ACTIVE, ANCHOR, Ruling
from hardening.probes import EDIT_SHARES, GAMMAS, THETAS
from hardening.report.excerpts import excerpts
from hardening.run import Attempt, Finding
from hardening.settings import HardeningSettings
from training.evaluation import Share, share

Data = dict[str, Any]
Outcomes = Mapping[str, Mapping[int, Outcome]]  # by attack and row


def details(finding: Finding, anchor: str, settings: HardeningSettings) -> Data:
    labels = [each for each in finding.examples if each.label_id is not None]
    return {
        "rules": [reason.rule for reason in finding.reasons],
        "anchor": anchor,
        "seconds": finding.seconds,
        "settings": settings.model_dump(include={"seed", "time_budget", "loop", "gate"}),
        "labels": {
            "ham": sum(not each.spam for each in labels),
            "spam": sum(each.spam for each in labels),
            "new": finding.new_labels,
            "corrections": sum(each.correction and not each.reporter for each in labels),
            "from_users": sum(bool(each.reporter) for each in labels),
            "looking_wrong": [example.label_id for example, _ in finding.audit.suspects],
        },
        "excerpts": excerpts(finding),
        **(_attempt(finding.attempt) if finding.attempt else {}),
    }


def headline(finding: Finding) -> Data:
    """Shares under the active model and the candidate, for the trend across runs."""
    found: Data = {"last_label": finding.last_label}
    if finding.attempt:
        for fault in ("evaded", "missed", "junked"):
            if change := finding.attempt.ruling.main.changes.get(fault):
                found[fault] = [change.before / change.total, change.after / change.total]
    return found


def _attempt(attempt: Attempt) -> Data:
    ruling, probes = attempt.ruling, attempt.probes
    held_out = ruling.held_out
    before, after = (_in_main(ruling, each) for each in (ruling.incumbent, ruling.candidate))
    axes = {"edit_shares": EDIT_SHARES, "thetas": THETAS, "gammas": GAMMAS}
    return {
        "cut_short": attempt.hardened.cut_short or ruling.cut_short or probes is None,
        "held_out": {
            "ham": int((~held_out.spam).sum()),
            "spam": int(held_out.spam.sum()),
            "guard": sum(each.label_id is None for each in held_out.examples),
            "attacked": len(ruling.candidate.attacked_rows),
        },
        "main": _comparison(ruling.main),
        "guard_in_main": ruling.main.group != YOURS,
        "guard_margin": GUARD_BACKSTOP if ruling.main.group == YOURS else GUARD_MARGIN,
        "attacks": _attacks(before, after),
        "any_attack": {
            "before": _any_attack(before),
            "after": _any_attack(after),
        },
        "not_run": dict(ruling.not_run),
        "against_active": [_comparison(each) for each in ruling.comparisons[ACTIVE]],
        "against_anchor": [_comparison(each) for each in ruling.comparisons.get(ANCHOR, ())],
        "new_label_mistakes": ruling.learned and asdict(ruling.learned.mistakes),
        "milliseconds": [ruling.incumbent.milliseconds, ruling.candidate.milliseconds],
        "rounds": [asdict(each) for each in attempt.hardened.rounds],
        "probes": probes and asdict(probes) | axes,
    }


def _in_main(ruling: Ruling, model: Measured) -> Outcomes:
    examples, everything = ruling.held_out.examples, ruling.main.group != YOURS
    return {
        name: {row: o for row, o in by_row.items() if everything or examples[row].label_id}
        for name, by_row in model.outcomes.items()
    }


def _attacks(before: Outcomes, after: Outcomes) -> list[Data]:
    return [
        {
            "name": name,
            "summary": attack.summary,
            "unseen": attack.unseen,
            "before": _evasion(before[name].values()),
            "after": _evasion(after[name].values()),
        }
        for name, attack in ATTACKS.items()
        if after.get(name)
    ]


def _evasion(outcomes: Collection[Outcome]) -> Data:
    """The share of the spam that a model catches which the attack gets past it."""
    caught = (each for each in outcomes if each.score_before >= SPAM_THRESHOLD)
    return asdict(share([each.score_after < SPAM_THRESHOLD for each in caught]))


def _any_attack(attacks: Outcomes) -> Data:
    by_row = defaultdict(list)
    for outcomes in attacks.values():
        for row, outcome in outcomes.items():
            by_row[row].append(outcome)
    return _evasion([min(each, key=lambda o: o.score_after) for each in by_row.values()])


def _comparison(comparison: Comparison) -> Mapping[str, Any]:
    found: Data = {"group": comparison.group}
    for fault, change in comparison.changes.items():
        found[fault] = asdict(change)
        if fault in ("junked", "missed"):
            found[fault]["intervals"] = [
                Share(int(count), change.total).interval for count in (change.before, change.after)
            ]
    return found
