"""From paired tests to a decision in plain words. Pure.

Harm must exceed a margin and be unlikely by chance. The total is tested at the set significance
and the groups share that among them, so that many small groups do not add up to a refusal. A few
messages can never pass such a test, so a large loss on the site's own mail refuses by its count.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from hardening.gate.comparing import EVERYTHING, YOURS, Comparison, Fault, most_telling
from hardening.gate.paired import Change
from hardening.settings import GateSettings

Rule = Literal[
    "too-little-data",
    "swapped-labels",
    "flipped-labels",
    "junks-more",
    "catches-less",
    "easier-to-evade",
    "too-slow",
    "no-better",
    "harder-to-evade",
    "catches-more",
    "junks-less",
    "learned",
    "tolerated",
]

# Past this many margins and this many messages, a loss needs no test to refuse.
_HAM_MARGINS, _SPAM_MARGINS = 2, 3
_FEW_IN_ALL, _FEW_OF_YOURS = 2, 1
# The guard set's spam is written to be hard and crowds the threshold, where any small shift shows.
GUARD_MARGIN = 0.1
# Where a site has spam enough of its own to judge by, the guard set's only shows a collapse.
GUARD_BACKSTOP = 0.25
_WAYS_TO_BE_BETTER = 4
# With nothing new to learn, another try each night would sooner or later be lucky.
_RETRY_MARGINS, _RETRY_SIGNIFICANCE = 5, 0.001


@dataclass(frozen=True, slots=True)
class Reason:
    rule: Rule
    text: str  # one sentence


@dataclass(frozen=True, slots=True)
class Learned:
    """On the labels that are new to the active model, whether trained on or not."""

    mistakes: Change
    doubts: Change  # the points by which mistakes and close calls fall short of a clear verdict
    surer: int  # how many of those moved the right way

    def shows_gain(self, significance: float) -> bool:
        better = (each.is_better(0, significance) for each in (self.mistakes, self.doubts))
        return any(better) and not self.mistakes.is_worse(0, significance)


def harms(comparisons: Sequence[Comparison], rival: str, settings: GateSettings) -> list[Reason]:
    """One reason for each kind of harm, from the widest group that shows it."""
    everything, *groups = comparisons
    yours = next((each for each in comparisons if each.own), None)
    has_own = most_telling(comparisons, settings.min_held_out).group == YOURS
    found: dict[Rule, Reason] = {}
    for each in comparisons:
        # A small site's own messages are lost in the total, and they are the only real ones.
        in_full = each is everything or (each is yours and not has_own)
        significance = settings.significance / (1 if in_full else len(groups))
        limits = settings
        if has_own and each.mostly_guard:
            limits = settings.model_copy(update={"spam_margin": GUARD_BACKSTOP})
        # A model that junks clearly less good mail may catch less for it, if not at equal rates.
        # Sparing model-written ham is no excuse for missing real spam.
        whole = yours if yours and each.own else everything
        more_careful = _junks_less(each, settings) or _junks_less(whole, settings)
        for rule, text in _harms_in(each, limits, significance, more_careful, each is yours):
            found.setdefault(rule, Reason(rule, text.format(rival=rival)))
    return list(found.values())


def tolerated(
    comparisons: Sequence[Comparison], rival: str, settings: GateSettings
) -> list[Reason]:
    """For a candidate that passed: the losses that only the guard set's wider margins let by."""
    strictly = [replace(each, mostly_guard=False) for each in comparisons]
    excuse = ", which is within the wider margin for model-written spam."
    return [
        Reason("tolerated", each.text.removesuffix(".") + excuse)
        for each in harms(strictly, rival, settings)
    ]


def _junks_less(comparison: Comparison, settings: GateSettings) -> bool:
    junked = comparison.changes.get("junked")
    return junked is not None and junked.is_better(settings.ham_margin, settings.significance)


def _harms_in(
    comparison: Comparison,
    settings: GateSettings,
    significance: float,
    more_careful: bool,
    is_all_yours: bool,
) -> Iterator[tuple[Rule, str]]:
    changes = comparison.changes
    where = "" if comparison.group == EVERYTHING else f" in {comparison.group}"

    def worse(fault: Fault, margin: float = settings.spam_margin) -> bool:
        return fault in changes and changes[fault].is_worse(margin, significance)

    def plainly_worse(fault: Fault, margin: float) -> bool:
        few = _FEW_OF_YOURS if is_all_yours else _FEW_IN_ALL
        return fault in changes and changes[fault].is_plainly_worse(margin, few)

    if worse("junked", settings.ham_margin) or (
        (is_all_yours or not where) and plainly_worse("junked", _HAM_MARGINS * settings.ham_margin)
    ):
        junked = _counts(changes["junked"])
        yield "junks-more", f"It junks more good mail than {{rival}}{where}: {junked}."
    live_margin = max(settings.spam_margin, GUARD_MARGIN if comparison.mostly_guard else 0)
    misses_more = worse("missed", live_margin) or (
        is_all_yours and plainly_worse("missed", _SPAM_MARGINS * settings.spam_margin)
    )
    start = f"It catches less spam than {{rival}}{where}"
    if worse("missed_at_equal_rate"):
        missed = _counts(changes["missed_at_equal_rate"])
        yield "catches-less", f"{start}: at equal false positives it misses {missed}."
    elif misses_more and not more_careful:
        yield "catches-less", f"{start}: it misses {_counts(changes['missed'])}."
    # On real spam, a threshold that rose for nothing is as bad as a weaker model.
    unexcused = worse("evaded_at_equal_rate") or (comparison.own and not more_careful)
    if worse("evaded", live_margin) and unexcused:
        passes = _shares(changes["evaded"])
        yield "easier-to-evade", f"It is easier to evade than {{rival}}{where}: {passes}."


def slowness(
    milliseconds: float, rivals_milliseconds: float, rival: str, settings: GateSettings
) -> list[Reason]:
    if milliseconds <= max(settings.fast_enough_ms, settings.max_slowdown * rivals_milliseconds):
        return []
    times = f"{milliseconds:.2f} ms a message against {rivals_milliseconds:.2f} ms"
    return [Reason("too-slow", f"It is too slow beside {rival}: {times}.")]


def gains(main: Comparison, learned: Learned | None, settings: GateSettings) -> list[Reason]:
    """`learned` is None when no label is new to the active model."""
    significance = settings.significance / _WAYS_TO_BE_BETTER if learned else _RETRY_SIGNIFICANCE
    margins = 1 if learned else _RETRY_MARGINS
    changes = main.changes

    def better(fault: Fault, margin: float = settings.spam_margin) -> bool:
        return fault in changes and changes[fault].is_better(margins * margin, significance)

    def leans_better(fault: Fault) -> bool:
        return fault in changes and changes[fault].after < changes[fault].before

    # A gain must show at both thresholds, or it may be no more than a shift of the threshold.
    found = []
    if better("evaded") and leans_better("evaded_at_equal_rate"):
        passes = _shares(changes["evaded"])
        found.append(Reason("harder-to-evade", f"It is harder to evade: {passes}."))
    if better("missed") and leans_better("missed_at_equal_rate"):
        missed = _counts(changes["missed"])
        found.append(Reason("catches-more", f"It catches more spam: it misses {missed}."))
    if better("junked", settings.ham_margin):
        junked = _counts(changes["junked"])
        found.append(Reason("junks-less", f"It junks less good mail: {junked}."))
    if learned and learned.shows_gain(settings.significance):
        wrong = learned.mistakes
        text = (
            f"It has learned from your labels: of {wrong.total:,} new ones, including those that "
            f"it trained on, it does better on {learned.surer:,} mistakes and close calls, and "
            f"gets {wrong.after:,.0f} wrong where the active model gets {wrong.before:,.0f}."
        )
        found.append(Reason("learned", text))
    return found


def no_better(main: Comparison, has_new_labels: bool) -> Reason:
    evaded = main.changes.get("evaded")
    since = "" if has_new_labels else ", which has already learned these labels"
    figures = f": {_shares(evaded)}, which is too little to rely on" if evaded else ""
    return Reason("no-better", f"It is no better than the active model{since}{figures}.")


def _counts(change: Change) -> str:
    return f"{change.after:,.0f} of {change.total:,} held-out messages against {change.before:,.0f}"


def _shares(change: Change) -> str:
    after, before = change.after / change.total, change.before / change.total
    return f"under fresh attacks {after:.1%} of spam gets through against {before:.1%}"
