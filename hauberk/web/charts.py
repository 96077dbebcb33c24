"""The geometry of the console's bar charts, in a box of one unit a column and 100 units high."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gateway.policy import ACTIONS
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.store.reports import Report
from hauberk.admin.traffic import Period, Traffic

ACTION_NAMES = {
    "deliver": "Passed",
    "tag": "Tagged",
    "quarantine": "Quarantined",
    "reject": "Rejected",
}
_SCORES = range(-10, 26)
_TREND_RUNS = 12
# The form of a step's label, and the steps from one label to the next.
_TIME_LABELS = {"day": ("%H:%M", 4), "week": ("%a", 4), "month": ("%d %b", 6)}


@dataclass(frozen=True, slots=True)
class Column:
    label: str
    tip: str
    values: Mapping[str, float]  # by CSS class, from the bottom up


@dataclass(frozen=True, slots=True)
class Chart:
    columns: Sequence[Column]
    top: float
    ticks: Sequence[str]  # from the top down

    def boxes(self, column: Column) -> list[tuple[str, float, float]]:
        """Each value's class, upper edge and height."""
        found, edge = [], 100.0
        for name, value in column.values.items():
            if value:
                height = max(100 * value / self.top, 0.6)
                found.append((name, round(edge := edge - height, 2), round(height, 2)))
        return found


def over_time(traffic: Traffic, period: Period) -> Chart:
    form, every = _TIME_LABELS[period]
    starts = [step.start.astimezone() for step in traffic.steps]
    phase = next(n for n, start in enumerate(starts) if start.hour < 6) % every
    columns = []
    for number, (step, start) in enumerate(zip(traffic.steps, starts, strict=True)):
        values: dict[str, int] = {action: step.actions.get(action, 0) for action in ACTIONS}
        counts = ", ".join(f"{n:,} {ACTION_NAMES[a].lower()}" for a, n in values.items() if n)
        label = f"{start:{form}}" if number % every == phase else ""
        columns.append(Column(label, f"{start:%d %b %H:%M}: {counts or 'none'}", values))
    return _chart(columns)


def scores(traffic: Traffic) -> Chart:
    counts = dict.fromkeys(_SCORES, 0)
    for points, count in traffic.scores.items():
        counts[max(_SCORES[0], min(points, _SCORES[-1]))] += count
    ends = {_SCORES[0]: f"Under {_SCORES[1]}", _SCORES[-1]: f"{_SCORES[-1]} or more"}
    return _chart(
        [
            Column(
                "" if points % 5 else str(points),
                f"{ends.get(points, f'{points} to {points + 1}')} points: {count:,}",
                {"tag" if points >= SPAM_THRESHOLD else "deliver": count},
            )
            for points, count in counts.items()
        ]
    )


def latency(traffic: Traffic) -> Chart:
    bounds = [2**power for power in range(max(11, max(traffic.latency_ms, default=0).bit_length()))]
    counts = {bound: traffic.latency_ms.get(bound, 0) for bound in bounds}
    return _chart(
        [
            Column("" if n % 2 else f"{ms:,}", f"Under {ms:,} ms: {count:,}", {"deliver": count})
            for n, (ms, count) in enumerate(counts.items())
        ]
    )


def trend(reports: Sequence[Report]) -> Chart | None:
    """Evasion before and after, for the newest runs that attacked a candidate."""
    columns = []
    for report in reversed([each for each in reports if "evaded" in each.headline][:_TREND_RUNS]):
        before, after = report.headline["evaded"]
        tip = f"Report {report.id}, {report.decision}: {before:.1%} to {after:.1%}"
        columns += [
            Column(str(report.id), tip, {"tag": 100 * before}),
            Column("", tip, {"deliver": 100 * after}),
            Column("", "", {}),
        ]
    room = [Column("", "", {})] * (3 * _TREND_RUNS - len(columns))
    return _chart(columns + room, "{:g}%".format) if columns else None


def _chart(columns: Sequence[Column], tick: Callable[[float], str] = "{:,.0f}".format) -> Chart:
    highest = max(2, *(sum(column.values.values()) for column in columns))
    unit = 10 ** math.floor(math.log10(highest))
    rounded = (round(n * unit) for n in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10))
    top = next(each for each in rounded if each >= highest and each % 2 == 0)
    return Chart(columns, top, [tick(top), tick(top / 2), tick(0)])
