"""From labelled examples to a calibrated version."""

import hashlib
from collections.abc import Sequence
from typing import Any

from gateway.errors import HauberkError
from gateway.message import CHANNELS, Channel, Message
from gateway.scoring.families import DEFAULT_FAMILY
from gateway.scoring.version import Manifest, Version
from training.calibrating import FEWEST_HAM, calibrate
from training.examples import Example
from training.families import fit_function


def fit_version(
    examples: Sequence[Example],
    *,
    family: str = DEFAULT_FAMILY,
    parent: Version | None = None,
    seed: int = 0,
    hardened: bool = False,
    **options: Any,
) -> Version:
    """Fit on the training side and calibrate on the validation side. The gate side is not read.

    `options` are the family's own.
    """
    fit = fit_function(family)
    training = [example for example in examples if example.side == "training" and example.weight]
    if parent is None and len({example.spam for example in training}) < 2:
        raise HauberkError("training needs both ham and spam: add them with `hauberk learn`")
    alike = parent and stays_near(parent, family, hardened)
    inherited = parent.manifest.calibration if parent and alike else {}
    ham = {each: calibration_ham(examples, each, bool(inherited)) for each in CHANNELS}
    model = fit(
        training,
        held_out_ham=[message for messages in ham.values() for message in messages],
        parent=parent.model if parent else None,
        seed=seed,
        hardened=hardened,
        **options,
    )
    manifest = Manifest(
        family,
        {
            channel: inherited[channel]
            if inherited and not messages
            else calibrate(channel, model.margins(messages))
            for channel, messages in ham.items()
        },
        hardened=hardened,
        parent=parent.name if parent else None,
        data_fingerprint=_fingerprint(training),
        seed=seed,
        metrics={
            "training_ham": sum(not (each.spam or each.adversarial) for each in training),
            "training_spam": sum(each.spam and not each.adversarial for each in training),
            "training_adversarial": sum(each.adversarial for each in training),
        },
    )
    return Version.seal(manifest, model)


def stays_near(parent: Version, family: str, hardened: bool) -> bool:
    """Whether a fit is pulled towards the parent's weights, and so has margins on its scale."""
    same_kind = (parent.manifest.family, parent.manifest.hardened) == (family, hardened)
    return same_kind and (family == DEFAULT_FAMILY or bool(parent.second))


def calibration_ham(
    examples: Sequence[Example], channel: Channel, can_inherit: bool = False
) -> list[Message]:
    # One message a group, or a single chatty sender would set the threshold.
    ham = {
        example.group or example.raw: example
        for example in examples
        if (example.side, example.message.channel) == ("validation", channel)
        and not (example.spam or example.correction or example.adversarial)
    }.values()
    if can_inherit and sum(not example.model_written for example in ham) < FEWEST_HAM:
        return []
    return [example.message for example in ham]


def _fingerprint(examples: Sequence[Example]) -> str:
    digests = sorted(hashlib.sha256(each.raw).digest() + bytes([each.spam]) for each in examples)
    return hashlib.sha256(b"".join(digests)).hexdigest()
