"""One hardening run, from labels and models to a finding. It writes nothing."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.message import Reader
from gateway.scoring.version import Version
from hardening.audit import Audit, audit
from hardening.gate.held_out import HeldOut, by_kind, distinct, in_turn
from hardening.gate.measuring import Attacker
from hardening.gate.rules import Reason
from hardening.gate.trial import Ruling, too_little_data, try_candidate
from hardening.loop import Hardened, harden
from hardening.pace import Pace
from hardening.probes import Probes, probe
from hardening.reporters import cap_reporters
from hardening.settings import HardeningSettings
from training.examples import Example

_GOOD_WORD_SOURCES = 2000


@dataclass(frozen=True, slots=True)
class Attempt:
    hardened: Hardened
    ruling: Ruling
    probes: Probes | None  # None when time ran out


@dataclass(frozen=True, slots=True)
class Finding:
    passed: bool
    reasons: Sequence[Reason]
    examples: Sequence[Example]
    new_labels: int
    last_label: int
    audit: Audit
    attempt: Attempt | None  # None when the labels were refused before any training
    seconds: float


def last_label_of(version: Version) -> int:
    """The id of the newest label that a version was hardened on."""
    return int(version.manifest.metrics.get("last_label", 0))


def examine(
    examples: Sequence[Example],
    incumbent: Version,
    anchor: Version,
    *,
    reader: Reader,
    settings: HardeningSettings,
    pace: Pace,
) -> Finding:
    """`examples` are the site's labels and the packaged samples, on all three sides."""
    started = time.monotonic()
    pace.progress("Checking the labels", 0)
    learned = last_label_of(incumbent)
    examples = [
        # A correction cannot calibrate, so the validation side has no use for it.
        replace(each, side="training") if each.correction and each.side == "validation" else each
        for each in cap_reporters(examples, anchor, learned, settings)
    ]
    labels = {each.label_id: each for each in examples if each.label_id is not None}
    new = [each for label_id, each in labels.items() if label_id > learned]
    old = [each for label_id, each in labels.items() if label_id <= learned and not each.reporter]
    last_label = max(labels, default=0)
    held_out = HeldOut(examples)
    checked = audit(new, old, incumbent, settings.gate)
    reasons = [*checked.objections, *too_little_data(examples, held_out, settings.gate)]
    attempt = None
    if not reasons:
        hardened = harden(
            examples,
            parent=incumbent,
            reader=reader,
            settings=settings.loop,
            seed=settings.seed,
            pace=pace.part(0.05, 0.6),
        )
        hardened = replace(hardened, version=_with_last_label(hardened.version, last_label))
        attacker = Attacker(reader, good_mail(examples), settings.seed, settings.loop.queries)
        ruling = try_candidate(
            hardened.version,
            incumbent,
            anchor,
            held_out=held_out,
            new_labels=[each for each in new if each.weight],
            attacker=attacker,
            settings=settings.gate,
            pace=pace.part(0.6, 0.88),
        )
        attempt = Attempt(hardened, ruling, probe(ruling, attacker, pace.part(0.88, 0.98)))
        reasons = list(ruling.reasons)
    passed = attempt is not None and attempt.ruling.passed
    seconds = time.monotonic() - started
    return Finding(passed, reasons, examples, len(new), last_label, checked, attempt, seconds)


def _with_last_label(version: Version, last_label: int) -> Version:
    metrics = {**version.manifest.metrics, "last_label": last_label}
    return replace(version, manifest=replace(version.manifest, metrics=metrics))


def good_mail(examples: Sequence[Example]) -> list[Example]:
    ham = distinct(e for e in examples if e.side == "training" and not (e.spam or e.reporter))
    return in_turn(by_kind(ham[: 5 * _GOOD_WORD_SOURCES]).values())[:_GOOD_WORD_SOURCES]
