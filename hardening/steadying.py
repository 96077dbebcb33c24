"""Keeps a refit on few labels from shifting the scores of mail that it has not seen.

The parent was fitted and calibrated on far more good mail than a new site has, and none of that is
here to push back. Nor could the gate tell: a rise from 0.5% to 2% does not show in thirty messages.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gateway.message import CHANNELS
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.version import Version
from hardening.gate.held_out import by_kind, distinct
from training.calibrating import calibrate
from training.examples import Example

# Heavy samples would drown a few corrections, and light ones give way to a mailbox of labels.
_LIGHTEST_REPLAY, _HEAVIEST_REPLAY, _LABELS_FOR_FULL_REPLAY = 0.1, 2.0, 100
_SAMPLES_HALVED_AT = 1000  # real messages of a channel
# What one class of a site's labels may weigh in all, with none of the other to answer it.
_SPAM_ALONE, _HAM_ALONE = 2, 20
_HAM_FOR_HALF_SPAM = 100
_HAM_FOR_FULL_COPIES = 2000
_FEWEST_HAM = 10
_FEWEST_FOR_ROUTING = 30  # of each class


def with_samples_faded(examples: Sequence[Example]) -> list[Example]:
    """The packaged samples stand in for mail that a site lacks, and fade as it gains its own."""
    real = Counter(
        each.message.channel
        for each in examples
        if each.side == "training" and each.weight and not each.model_written
    )
    return [
        replace(each, weight=each.weight / (1 + real[each.message.channel] / _SAMPLES_HALVED_AT))
        if each.model_written
        else each
        for each in examples
    ]


def with_replay_only(examples: Sequence[Example], parent: Version) -> list[Example]:
    """Keep the packaged samples only to hold the parent's verdicts in place.

    It has learned them already, and learning the hard spam among them over again would raise
    scores in every run. The channels are fitted apart, so one without labels needs no samples and
    stays as it is.
    """
    own = [each for each in examples if not each.model_written]
    taught = [each for each in own if each.side == "training" and each.weight]
    channels = {each.message.channel for each in taught}
    ordinary = Counter(each.message.channel for each in taught if not each.correction)
    weights = {
        channel: min(
            max(ordinary[channel] / _LABELS_FOR_FULL_REPLAY, _LIGHTEST_REPLAY), _HEAVIEST_REPLAY
        )
        for channel in CHANNELS
    }
    samples = [each for each in examples if each.model_written and each.message.channel in channels]
    scores = parent.fast.scores([each.message for each in samples])
    return own + [
        replace(each, weight=each.weight * weights[each.message.channel])
        for each, score in zip(samples, scores, strict=True)
        if not each.spam or score >= SPAM_THRESHOLD
    ]


def balanced(examples: Sequence[Example]) -> list[Example]:
    """Let each class of a site's labels count only as far as the other can answer it.

    Spam alone cannot show which of its words and habits the site's good mail shares. It shares the
    site's own servers for certain, so routing headers wait until both classes are well known.
    """
    weights: dict[tuple[str, bool], float] = defaultdict(float)
    # Corrections share a weight of their own, or a mailbox of easy labels would dilute them.
    pools: dict[tuple[str, bool, bool], float] = defaultdict(float)
    for each in examples:
        if each.side == "training" and not (each.model_written or each.adversarial):
            weights[each.message.channel, each.spam] += each.weight
            pools[each.message.channel, each.spam, each.correction] += each.weight

    def factor(example: Example) -> float:
        channel = example.message.channel
        ham, spam = weights[channel, False], weights[channel, True]
        utmost = min(1, (ham + 1) / _HAM_FOR_FULL_COPIES) if example.adversarial else 1
        if example.model_written:
            return utmost
        # A few dozen good messages are soon learned by heart, and then hold nothing back.
        most_spam = _SPAM_ALONE + ham**2 / (ham + _HAM_FOR_HALF_SPAM)
        most = most_spam if example.spam else _HAM_ALONE + spam
        return min(utmost, most / max(pools[channel, example.spam, example.correction], most))

    if min(weights["mail", side] for side in (False, True)) < _FEWEST_FOR_ROUTING:
        examples = [replace(each, message=replace(each.message, routing=())) for each in examples]
    return [replace(each, weight=each.weight * factor(each)) for each in examples]


def without_drift(version: Version, parent: Version, examples: Sequence[Example]) -> Version:
    """Move each threshold only as far as good mail gives cause."""
    calibration = dict(version.manifest.calibration)
    ham = distinct(e for e in examples if e.side == "validation" and not (e.spam or e.correction))
    for channel in CHANNELS:
        line, before = calibration[channel], parent.manifest.calibration[channel]
        alike = [each for each in ham if each.message.channel == channel]
        if line == before:
            threshold = line.threshold + _drift(alike, parent, version) / line.slope
        else:
            # The samples are hard by design, so a site's own mail must confirm that it has to rise.
            own = version.model.margins([each.message for each in alike if not each.model_written])
            threshold = min(
                line.threshold, max(before.threshold, calibrate(channel, own).threshold)
            )
        calibration[channel] = replace(line, threshold=threshold)
    return Version.seal(replace(version.manifest, calibration=calibration), version.model)


def _drift(ham: Sequence[Example], before: Version, after: Version) -> float:
    """A few messages cannot set a threshold, but scored by both models they can measure a shift.

    Learning a site's ham lowers every score, and left alone that would let more spam through.
    """
    kinds = by_kind(ham)
    own = [e for kind, alike in kinds.items() if not kind.guard for e in alike]
    samples = [e for kind, alike in kinds.items() if kind.guard for e in alike]
    shift = _shift(own if len(own) >= _FEWEST_HAM else samples, before, after)
    if shift >= 0:
        return shift
    # Junked mail is the greater harm, so go no further than every kind has fallen.
    enough = [each for each in (own, *kinds.values()) if len(each) >= _FEWEST_HAM]
    return min(0, max([shift, *(_shift(each, before, after) for each in enough)]))


def _shift(ham: Sequence[Example], before: Version, after: Version) -> float:
    """In points, among the third of the ham that is nearest to being junked."""
    if len(ham) < _FEWEST_HAM:
        return 0.0
    old, new = (model.scores([each.message for each in ham]) for model in (before, after))
    shifts = (new - old)[np.argsort(old + new)[-len(ham) // 3 :]]
    # Less one standard error, or noise would walk the threshold about run after run.
    error = shifts.std(ddof=1) / np.sqrt(len(shifts))
    return float(np.sign(shifts.mean()) * max(0, abs(shifts.mean()) - error))
