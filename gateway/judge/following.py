"""One worker's copy of what the store says to judge by. Every method blocks."""

import contextlib
import math
import time
from copy import copy
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from sqlalchemy.exc import SQLAlchemyError

from gateway.corrections import Corrections
from gateway.errors import HauberkError
from gateway.judge.keepsakes import Keepsakes
from gateway.message import CHANNELS, Message, View
from gateway.scoring.features import Encoder
from gateway.scoring.starter import load_starter
from gateway.scoring.version import BadVersion, Version
from gateway.scoring.window_model import WindowModel
from gateway.store import labels, models
from gateway.store.alerts import Alerts
from gateway.store.database import Database

UNUSABLE_ALERT = "model-unusable"
FAILING_ALERT = "model-rolled-back"
RETRY_SECONDS = 30
_STANDBY_CACHE_BYTES = 1024 * 1024

# These also make a model fill its tables while it loads, and not on the event loop.
_TYPOS = " ".join(("qzxv" * 5)[:length] for length in range(3, 21))
_PROBES = [Message(channel, (View(f"A check: {_TYPOS}. 检查一下。"),)) for channel in CHANNELS]
# A command should load only the tables that its own messages need.
_QUICK_PROBES = [Message("mail", (View("Hello"),))]


@dataclass(frozen=True, slots=True)
class Lineup:
    version: Version
    activation_id: int = 0
    # The version before it, for as long as the new one is on probation.
    standby: Version | None = None


class Follower:
    """Replaces `lineup` and `corrections` whole, so the event loop may read them at any time."""

    def __init__(self, database: Database, probation: timedelta, live: bool) -> None:
        self._database = database
        self._registry = models.Registry(database)
        self._probation = probation
        self._probes = _PROBES if live else _QUICK_PROBES
        self._probation_ends = datetime.now(UTC)
        self._retry_at: float | None = None
        self._revisions: dict[str, int] = {}
        self.corrections = Corrections()
        may_be_down = database.is_shared and database.serving
        self._keepsakes = Keepsakes(database.state) if may_be_down else None
        try:
            self.lineup = Lineup(self._first_usable(self._registry.active_name()))
            self.refresh()
        except SQLAlchemyError:
            if not self._keepsakes:
                raise
            self.lineup = Lineup(self._keepsakes.model())
            self.corrections = Corrections(self._keepsakes.overrides())

    def refresh(self) -> None:
        """Catch up with the store. If this raises, what was loaded stays in use."""
        revisions = self._database.revisions()
        changed = {topic for topic in revisions if revisions[topic] != self._revisions.get(topic)}
        if models.TOPIC in changed or (self._retry_at and time.monotonic() > self._retry_at):
            self._follow_pointer()
            if self._keepsakes:
                self._keepsakes.keep_model(self.lineup.version)
        if labels.TOPIC in changed:
            overrides = labels.Labels(self._database).overrides()
            self.corrections = Corrections(overrides)
            if self._keepsakes:
                revision = f"{self._database.place} {revisions[labels.TOPIC]}"
                self._keepsakes.keep_overrides(revision, overrides)
        self._revisions = revisions
        if self.lineup.standby and datetime.now(UTC) > self._probation_ends:
            self.lineup = Lineup(self.lineup.version, self.lineup.activation_id)

    def roll_back(self, failing: str) -> None:
        """Withdraw a version that failed on a message which its predecessor could score."""
        reason = f"{failing} failed to score live mail"
        # Another worker may have been first.
        with contextlib.suppress(models.ActiveModelChanged):
            name = self._registry.rollback(reason, expected=failing)
            Alerts(self._database).raise_(FAILING_ALERT, f"{reason}, so {name} is active again.")

    def _follow_pointer(self) -> None:
        history = self._registry.history()
        active = next(each for each in history if not each.rolled_back)
        try:
            version = self._loaded(active.name, stands_by=False)
        except HauberkError as error:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            text = f"{error}. Mail is judged by {self.lineup.version.name} instead."
            Alerts(self._database).raise_(UNUSABLE_ALERT, text)
            return
        self._retry_at = None
        self._probation_ends = active.time + self._probation
        # A version that a rollback returned to has served its probation.
        is_new = active is history[0] and datetime.now(UTC) < self._probation_ends
        standby = None
        if is_new and (previous := self._registry.previous_name()):
            with contextlib.suppress(HauberkError):
                standby = self._loaded(previous, stands_by=True)
        self.lineup = Lineup(version, active.id, standby)
        alerts = Alerts(self._database)
        over = {UNUSABLE_ALERT, FAILING_ALERT} if active is history[0] else {UNUSABLE_ALERT}
        for key in over & {alert.key for alert in alerts.list()}:
            alerts.clear(key)

    def _loaded(self, name: str, *, stands_by: bool) -> Version:
        active, standby = self.lineup.version, self.lineup.standby
        if name == active.name and not stands_by:
            return active
        loaded = next((each for each in (active, standby) if each and each.name == name), None)
        return _with_new_cache(loaded or self._checked(name), small=stands_by)

    def _checked(self, name: str) -> Version:
        try:
            version = self._registry.load(name)
            scores = version.scores(self._probes).tolist()
            if second := version.second:
                scores += [second.revised(probe, 0) for probe in self._probes]
            if not all(map(math.isfinite, scores)):
                raise ArithmeticError("its scores are not numbers")
        except (HauberkError, SQLAlchemyError):
            raise
        except Exception as error:
            raise BadVersion(f"model {name} does not work: {error}") from error
        return version

    def _first_usable(self, active: str) -> Version:
        with contextlib.suppress(HauberkError):
            return self._checked(active)
        if previous := self._registry.previous_name():
            with contextlib.suppress(HauberkError):
                return self._checked(previous)
        return load_starter()


def _with_new_cache(version: Version, *, small: bool) -> Version:
    """A version that stands by scores little, and a full cache is a third of its memory."""
    if not isinstance(version.model, WindowModel):
        return version
    model, repair = copy(version.model), version.model.encoder.repair
    model.encoder = Encoder(repair, _STANDBY_CACHE_BYTES) if small else Encoder(repair)
    return replace(version, model=model)
