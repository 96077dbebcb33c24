"""Looks after a model that the gate promoted, for as long as it is on probation."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np

from gateway.message import LimitExceeded, Message, Reader
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.store.alerts import Alerts
from gateway.store.database import Database
from gateway.store.labels import Labels
from gateway.store.models import Activation, ActiveModelChanged, Registry
from gateway.store.shadow import Shadow, ShadowCounts
from hardening.promotion import settle
from hardening.settings import HardeningSettings

DIVERGENCE_ALERT, ROLLBACK_ALERT = "model-diverges", "model-junked-good-mail"
PROBATION = timedelta(days=3)
_FEWEST_COMPARED = 200
_MOST_DIVERGENCE = 0.05
_FEWEST_JUNKED = 5
_LABELS_READ = 1000


class Watch:
    def __init__(self, database: Database, reader: Reader, settings: HardeningSettings) -> None:
        self._database, self._reader, self._settings = database, reader, settings
        self._checked: object = None

    def look(self) -> None:
        """Alert if live verdicts diverge, and roll back if more known-good mail is flagged."""
        registry, alerts = Registry(self._database), Alerts(self._database)
        activation, previous = registry.activation(), registry.previous_name()
        raised = {alert.key: alert for alert in alerts.list()}
        if ROLLBACK_ALERT in raised and activation.time > raised[ROLLBACK_ALERT].last_seen:
            alerts.clear(ROLLBACK_ALERT)
        on_probation = activation.by_gate and datetime.now(UTC) - activation.time < PROBATION
        counts = Shadow(self._database).counts(activation.id) if on_probation else ShadowCounts()
        text = _divergence(counts, activation.name)
        if not text and DIVERGENCE_ALERT in raised:
            alerts.clear(DIVERGENCE_ALERT)
        elif text and DIVERGENCE_ALERT not in raised:
            alerts.raise_(DIVERGENCE_ALERT, text)

        revisions = self._database.revisions()
        if revisions == self._checked:
            return
        if on_probation and previous and (why := self._harm(activation, previous, counts)):
            with suppress(ActiveModelChanged):
                name = registry.rollback(why, expected=activation.name)
                alerts.raise_(ROLLBACK_ALERT, f"{why} {name} is active again.")
        settle(self._database)
        self._checked = revisions

    def _harm(self, activation: Activation, previous: str, counts: ShadowCounts) -> str:
        """People report the active model's mistakes and never the previous one's. So a few are
        expected, and they must also be many for the traffic, and come from several people."""
        reporters, messages = self._good_mail_since(activation.time)
        if len(messages) < _FEWEST_JUNKED:
            return ""
        registry = Registry(self._database)
        now, before = (
            registry.load(name).scores(messages) >= SPAM_THRESHOLD
            for name in (activation.name, previous)
        )
        junked = len(set(np.compress(now & ~before, reporters)))
        rise = junked - int(np.sum(before & ~now))
        usual = self._settings.gate.ham_margin * max(counts.compared, len(messages))
        if rise < _FEWEST_JUNKED or rise <= usual:
            return ""
        return f"{activation.name} flagged {junked} good messages that {previous} lets through."

    def _good_mail_since(self, time: datetime) -> tuple[Sequence[str], Sequence[Message]]:
        """With each message, who vouches for it: a user counts once, the admin once a group."""
        labels = Labels(self._database)
        recent = labels.list(limit=_LABELS_READ)
        ham = {e.id: e.batch for e in recent if e.created > time and not e.spam}
        trusted = {"", *self._settings.trusted_reporters}
        voices, messages = [], []
        for label, raw in labels.standing(sorted(set(ham.values()))) if ham else ():
            if label.id in ham:
                with suppress(LimitExceeded):
                    messages.append(self._reader.read(raw, label.channel))
                    voices.append(label.group if label.reporter in trusted else label.reporter)
        return voices, messages


def _divergence(counts: ShadowCounts, name: str) -> str:
    differing = counts.newly_spam + counts.newly_ham
    if counts.compared < _FEWEST_COMPARED or differing <= _MOST_DIVERGENCE * counts.compared:
        return ""
    return (
        f"{name} and the model before it disagreed on {differing} of {counts.compared} live "
        f"messages: {counts.newly_spam} newly flagged and {counts.newly_ham} newly passed. "
        "If that is not what the report led you to expect, run `hauberk models rollback`."
    )
