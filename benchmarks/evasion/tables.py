"""Evasion against its targets, and what hardening costs on clean messages."""

from collections.abc import Sequence

from benchmarks.evasion.cells import Result, cell, counted, measure, name_of
from benchmarks.markdown import table, verdict
from benchmarks.setting import Setting
from gateway.message import CHANNELS
from training.evaluation import Share, caught_at, evaluate, share

_HALF = "half the baseline"
# The attack, the share of words if not its own, and the target. None is no target.
_ROWS: tuple[tuple[str, float | None, float | str | None], ...] = (
    *((name, None, 0.01) for name in ("unicode", "spaced", "salting", "decoy-parts")),
    ("typos", 0.6, 0.03),
    ("good-words", None, 0.03),
    ("good-words-between", 0.5, 0.1),
    *((name, 0.1, 0.03) for name in ("textbugger", "textbugger-white", "jsma")),
    *((name, 0.3, 0.1) for name in ("textbugger", "textbugger-white", "jsma", "chinese")),
    ("chinese-blind", 0.6, 0.1),
    ("synonyms", 0.3, _HALF),
    ("adaptive", 0.3, _HALF),
    ("combined", 0.3, None),
    ("false-reply", None, None),
)
_IMMUNE = 0.9
_CLEAN_LOSS = 0.005
_FALSE_POSITIVE_RATES = (0.005, 0.01)


def evasion_tables(setting: Setting) -> str:
    results = measure(
        setting,
        {
            (channel, attack, words, model): cell(setting, attack, words, version, channel)
            for channel in CHANNELS
            for model, version in setting.models.items()
            for attack, words, _ in _ROWS
        },
    )
    tables = []
    for channel in CHANNELS:
        rows: list[Sequence[object]] = []
        for attack, words, target in _ROWS:
            before, after = (results[channel, attack, words, model] for model in setting.models)
            if after.evaded or after.not_run:
                name = f"{attack}, {words:.0%} of words" if words else attack
                goal = f"{target:.0%}" if isinstance(target, float) else target or ""
                enough = after.not_run or after.share.total == setting.messages
                met = _judged(before, after, target) if enough else "too few"
                rows.append((name, before, after, goal, met, f"{after.queries:.0f}"))
        for name, counted_rows in (
            ("any attack", _ROWS),
            ("any attack that has a target", [row for row in _ROWS if row[2]]),
        ):
            shares = []
            for model, version in setting.models.items():
                own = [results[channel, a, w, model].evaded for a, w, _ in counted_rows]
                first = map(name_of, setting.caught(version, channel)[: setting.messages])
                shares.append(share([any(each.get(name) for each in own) for name in first]))
            rows.append((name, *map(counted, shares), "", "", ""))
        immune = [
            share([version.is_padding_proof(e.message) for e in setting.caught(version, channel)])
            for version in setting.models.values()
        ]
        judged = f"at least {_IMMUNE:.0%}", verdict(_rate(immune[1]) >= _IMMUNE)
        rows.append(("provably immune to padding", *map(counted, immune), *judged, ""))
        headings = ("Attack", "Baseline", "Hardened", "Target", "", "Queries")
        tables.append(table(f"Caught spam that gets through: {channel}", headings, rows))
    return "\n".join(tables)


def clean_table(setting: Setting) -> str:
    rows: list[Sequence[object]] = []
    default = [evaluate(version, setting.held_out) for version in setting.models.values()]
    for channel in CHANNELS:
        ham, spam = ([e.message for e in setting.of(channel, side)] for side in (False, True))
        scores = [(each.scores(ham), each.scores(spam)) for each in setting.models.values()]
        for rate in _FALSE_POSITIVE_RATES:
            before, after = (caught_at(*pair, rate) for pair in scores)
            met = verdict(_rate(before) - _rate(after) <= _CLEAN_LOSS)
            rows.append((channel, f"caught at {rate:.1%} false positives", before, after, met))
        own = [each[channel] for each in default]
        rows.append((channel, "caught at the default threshold", *(a.spam_caught for a in own), ""))
        rows.append((channel, "false positives there", *(a.false_positives for a in own), ""))
    headings = ("Channel", "Measure", "Baseline", "Hardened", "Loses at most 0.5 points")
    return table("Clean messages", headings, rows)


def _judged(before: Result, after: Result, target: float | str | None) -> str:
    if after.not_run or target is None:
        return after.not_run
    limit = target if isinstance(target, float) else _rate(before.share) / 2
    return verdict(_rate(after.share) <= limit)


def _rate(result: Share) -> float:
    return result.rate or 0.0
