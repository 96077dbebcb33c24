"""The state of a site at a glance."""

from dataclasses import dataclass

from gateway.store.alerts import Alert, Alerts
from gateway.store.audit import Actor, Audit
from gateway.store.history import History
from gateway.store.hold import State
from gateway.store.models import Activation, Registry
from hauberk.admin import labels, models, quarantine, runs
from hauberk.admin.hops import HopHealth
from hauberk.site import Site


@dataclass(frozen=True, slots=True)
class Overview:
    active: Activation
    newer_starter: str | None
    hardening: runs.Timetable
    hops: list[HopHealth]  # none where mail goes to the Maildir
    alerts: list[Alert]
    held: dict[State, int]
    labels: int
    has_seen_mail: bool


def overview(site: Site, hops: list[HopHealth]) -> Overview:
    return Overview(
        active=Registry(site.database).activation(),
        newer_starter=models.newer_starter(site),
        hardening=runs.timetable(site),
        hops=hops,
        alerts=Alerts(site.database).list(),
        held=quarantine.counts(site),
        labels=labels.count(site),
        has_seen_mail=bool(History(site.database).select(limit=1)),
    )


def dismiss_alert(site: Site, actor: Actor, key: str) -> None:
    """It comes back when its cause raises it again."""
    Alerts(site.database).clear(key)
    Audit(site.database).record(actor, "dismissed an alert", key)
