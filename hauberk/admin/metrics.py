"""Prometheus metrics. They are read from the store, so they cover every worker and survive
restarts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, get_args

import sqlalchemy as sa
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from gateway.message import CHANNELS
from gateway.policy import ACTIONS
from gateway.store.history import ALL_TIME, Status, history_counts
from hauberk.admin.overview import Overview
from hauberk.site import Site

_LATENCY_BOUNDS_MS = [2**power for power in range(17)]
_SCORE_BOUNDS = (-10, -5, 0, 2, 4, 5, 7, 10, 15, 20, 30)

Totals = Mapping[tuple[str, str], Mapping[str, int]]


class Metrics(Collector):
    def __init__(self, site: Site, overview: Overview) -> None:
        self._site, self._overview = site, overview

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        yield from _traffic(self._totals())
        yield from _state(self._overview)

    def _totals(self) -> Totals:
        keys = history_counts.c["channel", "measure", "bucket"]
        query = sa.select(*keys, sa.func.sum(history_counts.c.messages)).group_by(*keys)
        totals: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        with self._site.database.engine.connect() as connection:
            for row in connection.execute(query.where(history_counts.c.hour == ALL_TIME)):
                totals[row.channel, row.measure][row.bucket] = int(row[3])
        return totals


def _traffic(totals: Totals) -> Iterator[Metric]:
    for name, text, label, values in (
        ("messages", "Messages judged, by the strictest action.", "action", ACTIONS),
        ("outcomes", "Messages by what became of them on arrival.", "status", get_args(Status)),
    ):
        counter = CounterMetricFamily(f"hauberk_{name}", text, labels=["channel", label])
        for channel, value in product(CHANNELS, values):
            counter.add_metric([channel, value], totals[channel, label].get(value, 0))
        yield counter

    latency = HistogramMetricFamily(
        "hauberk_latency_seconds", "From a message's last byte to our reply.", labels=["channel"]
    )
    scores = HistogramMetricFamily("hauberk_score", "Scores in points.", labels=["channel"])
    for channel in CHANNELS:
        counts = totals[channel, "latency"]
        bounds = {str(ms / 1000): ms + 1 for ms in _LATENCY_BOUNDS_MS}
        seconds = totals[channel, "latency_us"].get("", 0) / 1e6
        latency.add_metric([channel], _buckets(counts, bounds), seconds)
        bounds = {str(float(points)): points for points in _SCORE_BOUNDS}
        scores.add_metric([channel], _buckets(totals[channel, "score"], bounds), None)
    yield from (latency, scores)


def _buckets(counts: Mapping[str, int], bounds: Mapping[str, int]) -> list[tuple[str, float]]:
    """For each label in `bounds`, the count of all the store's buckets below its number."""
    below = [
        (label, sum(count for bucket, count in counts.items() if int(bucket) < bound))
        for label, bound in bounds.items()
    ]
    return [*below, ("+Inf", sum(counts.values()))]


def _state(now: Overview) -> Iterator[Metric]:
    hops = {hop.address: bool(hop.up) for hop in now.hops}
    yield _gauge("next_hop_up", "Whether a next hop answers.", "address", hops)
    yield _gauge("held_copies", "Copies in the hold.", "state", {**now.held})
    yield _gauge("alert", "Alerts that are raised.", "key", {each.key: 1 for each in now.alerts})
    yield _gauge("model_info", "The active model.", "name", {now.active.name: 1})
    yield GaugeMetricFamily("hauberk_labels", "Labels in the store.", now.labels)
    job, report, due = now.hardening.last_job, now.hardening.last_report, now.hardening.next_run
    yield _gauge("last_job", "The latest job's state.", "state", {job.state: 1} if job else {})
    for name, text, when in (
        ("last", "When the last hardening run made its report.", report and report.created),
        ("next", "When the next scheduled hardening run is due.", due),
    ):
        if when:
            name = f"hauberk_hardening_{name}_run_timestamp_seconds"
            yield GaugeMetricFamily(name, text, when.timestamp())


def _gauge(name: str, text: str, label: str, values: Mapping[Any, float]) -> Metric:
    gauge = GaugeMetricFamily(f"hauberk_{name}", text, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
