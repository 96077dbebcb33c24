"""The gate for a model that has just been given a second opinion."""

from collections.abc import Sequence

from gateway.message import Reader
from gateway.scoring.version import Version
from hardening.gate.held_out import HeldOut
from hardening.gate.measuring import Attacker
from hardening.gate.rules import Reason
from hardening.gate.trial import try_candidate
from hardening.pace import Pace
from hardening.run import good_mail
from hardening.settings import HardeningSettings
from training.examples import Example

# The admin has chosen to pay its time, and a new site has too little mail to prove a gain.
_WAIVED = ("too-slow", "no-better")


def objections(
    pair: Version,
    alone: Version,
    examples: Sequence[Example],
    *,
    reader: Reader,
    settings: HardeningSettings,
    pace: Pace,
) -> list[Reason]:
    """The ways in which `pair` is worse than `alone` on the gate side of `examples`."""
    ruling = try_candidate(
        pair,
        alone,
        alone,
        held_out=HeldOut(examples),
        new_labels=[],
        attacker=Attacker(reader, good_mail(examples), settings.seed, settings.loop.queries),
        settings=settings.gate,
        pace=pace,
    )
    return [] if ruling.passed else [each for each in ruling.reasons if each.rule not in _WAIVED]
