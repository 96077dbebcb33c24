"""From paired tests to a decision in plain words. Pure.

Harm must exceed a margin and be unlikely by chance. The total is tested at the set significance
and the groups share that among them, so that many small groups do not add up to a refusal.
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

# Past twice the margin and this many messages, junked good mail needs no test to refuse.
_FEW_JUNKED = 2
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
    junked = everything.changes.get("junked")
    # A model that junks clearly less good mail may catch less for it, if not at equal rates.
    more_careful = junked and junked.is_better(settings.ham_margin, settings.significance)
    has_own = most_telling(comparisons, settings.min_held_out).group == YOURS
    found: dict[Rule, Reason] = {}
    for each in comparisons:
        # A small site's own messages are lost in the total, and they are the only real ones.
        in_full = each is everything or (each.group == YOURS and not has_own)
        significance = settings.significance / (1 if in_full else len(groups))
        limits = settings
        if has_own and each.mostly_guard:
            limits = settings.model_copy(update={"spam_margin": GUARD_BACKSTOP})
        for rule, text in _harms_in(each, limits, significance, bool(more_careful)):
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


def _harms_in(
    comparison: Comparison, settings: GateSettings, significance: float, more_careful: bool
) -> Iterator[tuple[Rule, str]]:
    changes = comparison.changes
    where = "" if comparison.group == EVERYTHING else f" in {comparison.group}"

    def worse(fault: Fault, margin: float = settings.spam_margin) -> bool:
        return fault in changes and changes[fault].is_worse(margin, significance)

    if junked := changes.get("junked"):
        most = max(_FEW_JUNKED, 2 * settings.ham_margin * junked.total)
        plainly = not where and junked.after - junked.before > most
        if plainly or worse("junked", settings.ham_margin):
            yield "junks-more", f"It junks more good mail than {{rival}}{where}: {_counts(junked)}."
        more_careful |= junked.is_better(settings.ham_margin, settings.significance)
    live_margin = max(settings.spam_margin, GUARD_MARGIN if comparison.mostly_guard else 0)
    start = f"It catches less spam than {{rival}}{where}"
    if worse("missed_at_equal_rate"):
        missed = _counts(changes["missed_at_equal_rate"])
        yield "catches-less", f"{start}: at equal false positives it misses {missed}."
    elif worse("missed", live_margin) and not more_careful:
        yield "catches-less", f"{start}: it misses {_counts(changes['missed'])}."
    if worse("evaded", live_margin) and worse("evaded_at_equal_rate"):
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
        text = (
            "It has learned from your labels: counting those that it trained on, it gets wrong "
            f"{_counts(learned.mistakes, 'newly labelled')}, and does better on "
            f"{learned.surer:,} mistakes and close calls."
        )
        found.append(Reason("learned", text))
    return found


def no_better(main: Comparison, has_new_labels: bool) -> Reason:
    evaded = main.changes.get("evaded")
    since = "" if has_new_labels else ", which has already learned these labels"
    figures = f": {_shares(evaded)}, which is too little to rely on" if evaded else ""
    return Reason("no-better", f"It is no better than the active model{since}{figures}.")


def _counts(change: Change, which: str = "held-out") -> str:
    return f"{change.after:,.0f} of {change.total:,} {which} messages against {change.before:,.0f}"


def _shares(change: Change) -> str:
    after, before = change.after / change.total, change.before / change.total
    return f"under fresh attacks {after:.1%} of spam gets through against {before:.1%}"
