"""Short pieces of messages for the report, each with the label that it came from."""

from collections.abc import Iterator, Sequence
from typing import Any

from gateway.scoring.calibration import SPAM_THRESHOLD
from hardening.attacks import Outcome
from hardening.gate.held_out import Kind, in_turn
from hardening.gate.trial import Ruling
from hardening.report.pieces import edited_pieces
from hardening.run import Finding
from training.examples import Example

_EXAMPLES, _LISTED = 6, 25
_LISTED_LENGTH = 100

Excerpt = dict[str, Any]


def excerpts(finding: Finding) -> dict[str, list[Excerpt]]:
    found = {
        "suspects": [
            _listed(example) | {"score": score}
            for example, score in finding.audit.suspects[:_LISTED]
        ]
    }
    if finding.attempt:
        ruling = finding.attempt.ruling
        old, new = ruling.incumbent, ruling.candidate
        junked = (new.flagged & ~old.flagged & ~ruling.held_out.spam).nonzero()[0]
        found["newly_junked"] = [
            _listed(ruling.held_out.examples[row]) | {"score": float(new.scores[row])}
            for row in junked[:_LISTED]
        ]
        found["now_caught"] = _varied(list(_now_caught(ruling)))
        found["still_passing"] = _varied(
            [
                _attacked(name, outcome, old.version.scores([outcome.message])[0], None)
                for name, outcome in _evasions(new.outcomes)
            ]
        )
    return found


def _evasions(outcomes: dict[str, dict[int, Outcome]]) -> list[tuple[str, Outcome]]:
    """A few for each attack, with the attacks in turn."""
    return in_turn(
        [(name, o) for o in by_row.values() if o.score_before >= SPAM_THRESHOLD > o.score_after][
            :12
        ]
        for name, by_row in outcomes.items()
    )


def _now_caught(ruling: Ruling) -> Iterator[Excerpt]:
    for name, outcome in _evasions(ruling.incumbent.outcomes):
        [score] = ruling.candidate.version.scores([outcome.message])
        if score >= SPAM_THRESHOLD:
            yield _attacked(name, outcome, None, score)


def _varied(found: Sequence[Excerpt]) -> list[Excerpt]:
    """Different messages, and as far as they go, different attacks and kinds of message."""
    chosen: list[Excerpt] = []
    while len(chosen) < _EXAMPLES:
        left = [e for e in found if all(e["group"] != other["group"] for other in chosen)]
        if not left:
            break
        chosen.append(
            min(left, key=lambda e: sum(e[k] == o[k] for o in chosen for k in ("attack", "kind")))
        )
    return chosen


def _attacked(name: str, outcome: Outcome, before: float | None, after: float | None) -> Excerpt:
    """`before` and `after` are the two models' scores; None is the model that was attacked."""
    return {
        **_origin(outcome.original),
        "attack": name,
        "note": outcome.note,
        "pieces": edited_pieces(outcome),
        "before": outcome.score_after if before is None else float(before),
        "after": outcome.score_after if after is None else float(after),
    }


def _listed(example: Example) -> Excerpt:
    text = " ".join(example.message.text[: 10 * _LISTED_LENGTH].split())
    return {
        **_origin(example),
        "spam": example.spam,
        "batch": example.source,
        "reporter": example.reporter,
        "text": text[:_LISTED_LENGTH] + ("…" if len(text) > _LISTED_LENGTH else ""),
    }


def _origin(example: Example) -> Excerpt:
    kind = Kind.of(example)
    return {
        "label_id": example.label_id,
        "group": example.group,
        "kind": str(kind),
        "language": kind.language,
    }
