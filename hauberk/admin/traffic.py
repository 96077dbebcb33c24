"""Traffic over a period, added up from the history's hourly counts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

import sqlalchemy as sa

from gateway.message import Channel
from gateway.store.history import history_counts
from hauberk.site import Site

Period = Literal["day", "week", "month"]
# The number of steps, and the hours in each.
_STEPS: dict[Period, tuple[int, int]] = {"day": (24, 1), "week": (28, 6), "month": (30, 24)}


@dataclass(frozen=True, slots=True)
class Step:
    start: datetime
    actions: dict[str, int]


@dataclass(frozen=True, slots=True)
class Traffic:
    total: int
    steps: list[Step]
    actions: dict[str, int]
    statuses: dict[str, int]
    channels: dict[str, int]
    scores: dict[int, int]  # by whole points, rounded down; the ends take all beyond them
    latency_ms: dict[int, int]  # by the power of two that it stayed under
    median_ms: int | None
    p99_ms: int | None


def traffic(site: Site, period: Period = "day", channel: Literal["", Channel] = "") -> Traffic:
    steps, hours = _STEPS[period]
    now = datetime.now(UTC).astimezone()
    # Steps begin on the local clock's hours, so that a day is a calendar day.
    first = int(now.timestamp() // 3600) - now.hour % hours - (steps - 1) * hours
    row, total = history_counts.c, sa.func.sum(history_counts.c.messages)
    chosen = [row.hour >= first, *([row.channel == channel] if channel else [])]
    by_hour = sa.select(row.hour, row.channel, row.bucket, total).where(row.measure == "action")
    by_bucket = sa.select(row.measure, row.bucket, total).where(row.measure != "action")
    series = [Counter[str]() for _ in range(steps)]
    channels = Counter[str]()
    measures: dict[str, dict[str, int]] = {"status": {}, "score": {}, "latency": {}}
    with site.database.engine.connect() as connection:
        query = by_hour.where(*chosen).group_by(row.hour, row.channel, row.bucket)
        for hour, name, action, count in connection.execute(query):
            series[min((hour - first) // hours, steps - 1)][action] += int(count)
            channels[name] += int(count)
        spreads = by_bucket.where(*chosen).group_by(row.measure, row.bucket)
        for measure, bucket, count in connection.execute(spreads):
            measures.setdefault(measure, {})[bucket] = int(count)
    start, latency = datetime.fromtimestamp(first * 3600, UTC), _by_number(measures["latency"])
    return Traffic(
        total=channels.total(),
        steps=[Step(start + timedelta(hours=n * hours), dict(s)) for n, s in enumerate(series)],
        actions=dict(sum(series, Counter())),
        statuses=measures["status"],
        channels=dict(channels),
        scores=_by_number(measures["score"]),
        latency_ms=latency,
        median_ms=_quantile(latency, 0.5),
        p99_ms=_quantile(latency, 0.99),
    )


def _by_number(counts: Mapping[str, int]) -> dict[int, int]:
    return dict(sorted((int(bucket), count) for bucket, count in counts.items()))


def _quantile(counts: Mapping[int, int], share: float) -> int | None:
    left = share * sum(counts.values())
    for bound, count in counts.items():
        if (left := left - count) <= 0:
            return bound
    return None
