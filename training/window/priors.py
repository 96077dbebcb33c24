"""What is believed of each weight before fitting: where it starts, its freedom and its bounds."""

from dataclasses import replace

import numpy as np

from gateway.scoring.canonical.token import DISGUISES
from gateway.scoring.features import TYPO
from gateway.scoring.heads import BIAS, DISGUISE_STEPS, FACT_WORTH, LENGTH_SLOTS
from gateway.scoring.model import Floats
from gateway.scoring.slots import (
    NOTHING,
    ROUTING,
    SIGNALS,
    SLOTS,
    TRAITS,
    WORDS,
    fact_slot,
    mark_slot,
)
from training.window.lessons import Lessons
from training.window.solver import Prior

# Each signal's starting worth in margin. Several hardly occur in public corpora, so fitting
# alone would leave them at nothing.
_SIGNALS = {
    0.6: """link-look-alike-domain sender-look-alike-domain link-brand-in-domain
        sender-brand-in-domain link-holds-a-page password-field active-attachment
        executable-attachment svg-attachment dmarc-fail styled-letters-in-header
        name-claims-brand""",
    0.3: """html-attachment qr-link archive-attachment sender-domain-cannot-exist spf-fail
        repeated-from-or-subject many-parts name-claims-other-domain link-to-ip-address
        link-unrelated-to-claimed-brand link-text-names-other-domain link-text-names-brand
        link-disguises-its-host much-hidden-text replies-go-to-other-freemail""",
    0.1: "spf-softfail dkim-fail",
    0.0: "malformed-mime attachment-not-read",
}
SIGNAL_MARGINS = {name: worth for worth, names in _SIGNALS.items() for name in names.split()}
_SIGNAL_SLOTS = [fact_slot(name, SIGNALS) for name in SIGNAL_MARGINS]
_DISGUISE_SLOTS = [mark_slot(mark) for mark in (TYPO, *DISGUISES)]

_LIMIT = 15.0  # about the most that a stored weight can hold
# In a hardened model no word can pull a window down, and none can pull a whole text far.
_LOWEST_WORD = {"window": 0.0, "whole": -0.2}
# Nor is any trait worth much, since a sender can give themselves most of them.
_LOWEST_TRAIT = -0.5

# Freedom, as multiples of a word's. Routing headers say much about one site's mail. Traits are
# few and easily forged. A disguise is evidence only if its weight can keep up with the words.
_ROUTING, _FACT, _DISGUISE = 4.0, 0.1, 10.0
_STIFFNESS, _STIFFNESS_HALVED_AT = 1000, 1000


def first_weights() -> Floats:
    weights = np.zeros(SLOTS)
    weights[_SIGNAL_SLOTS] = np.array(list(SIGNAL_MARGINS.values())) / FACT_WORTH
    return weights


def prior(lessons: Lessons, head: str, centre: Floats, *, bounded: bool) -> Prior:
    lowest, highest = np.full(SLOTS, -_LIMIT), np.full(SLOTS, _LIMIT)
    if bounded:
        lowest[_all(WORDS)], lowest[_all(TRAITS)] = _LOWEST_WORD[head], _LOWEST_TRAIT
    lowest[_all(SIGNALS)] = lowest[_DISGUISE_SLOTS] = lowest[DISGUISE_STEPS] = 0
    lowest[NOTHING] = highest[NOTHING] = 0

    return Prior(centre, _freedom(lessons, head), lowest, highest)


def held_back(belief: Prior, shares_of_earlier_ham: Floats, new_ham: int) -> Prior:
    """Slow the features of the good mail that an ancestor learned, which is not here to object."""
    stiffness = _STIFFNESS / (1 + new_ham / _STIFFNESS_HALVED_AT)
    looseness = 1 / (1 + stiffness * shares_of_earlier_ham)
    return replace(belief, freedom=belief.freedom * looseness, looseness=looseness)


def _freedom(lessons: Lessons, head: str) -> Floats:
    """Rare features, and those that lean to one class (Wang and Manning, 2012), move most."""
    (in_ham, ham), (in_spam, spam) = (lessons.presence(head, spam) for spam in (False, True))
    messages = ham + spam + 2
    rarity = 1.5 * np.log(messages / (in_ham + in_spam + 1)) / np.log(messages)
    smoothing = 2 / messages
    lean = np.abs(np.log((in_spam / (spam + 1) + smoothing) / (in_ham / (ham + 1) + smoothing)))
    freedom: Floats = (rarity + 0.1) * (lean + 0.3)
    freedom[_all(ROUTING)] *= _ROUTING
    freedom[_all(TRAITS)] *= _FACT
    freedom[_all(SIGNALS)] *= _FACT
    freedom[_DISGUISE_SLOTS] *= _DISGUISE
    freedom[BIAS], freedom[LENGTH_SLOTS], freedom[DISGUISE_STEPS] = 1, 0.02, 3
    return freedom


def _all(kind: range) -> slice:
    return slice(kind.start, kind.stop)
