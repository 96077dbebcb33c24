"""Judges messages by the active version, and follows the store without ever waiting for it."""

import asyncio
import contextlib
import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import Self

from gateway.judge.consulting import Consultant
from gateway.judge.following import Follower
from gateway.judge.heavy import HeavyPool
from gateway.judge.settings import JudgeSettings
from gateway.judge.shadowing import Shadowing
from gateway.judge.verdicts import GTUBE_POINTS, Explain, ScoringFailed, unjudged, verdict_on
from gateway.message import Channel, LimitExceeded, Message, Reader
from gateway.scoring.version import Version
from gateway.store.database import Database
from gateway.verdict import Verdict

log = logging.getLogger(__name__)


class Judge:
    """Use as `async with Judge(...) as judge`.

    With live=False it keeps the version that it starts with, neither shadows nor rolls back, and
    waits for a second opinion however long it takes.
    """

    def __init__(
        self,
        database: Database,
        reader: Reader,
        settings: JudgeSettings | None = None,
        *,
        live: bool = True,
    ) -> None:
        self._database = database
        self._reader = reader
        self._settings = settings = settings or JudgeSettings()
        self._live = live
        self._heavy = HeavyPool(reader, settings)
        self._consultant = Consultant(settings.second_opinion_seconds if live else None)
        self._shadowing = Shadowing(database, settings.shadow_share)
        self._failing: str | None = None
        self._closing = asyncio.Event()

    async def __aenter__(self) -> Self:
        probation = timedelta(hours=self._settings.shadow_hours if self._live else 0)
        self._follower = await asyncio.to_thread(Follower, self._database, probation, self._live)
        self._polling = asyncio.create_task(self._poll())
        return self

    async def __aexit__(self, *_exception: object) -> None:
        self._closing.set()
        try:
            await self._polling
        finally:
            self._consultant.close()
            await self._heavy.end_idle(0)

    @property
    def model_name(self) -> str:
        return self._follower.lineup.version.name

    async def judge(
        self,
        raw: bytes,
        channel: Channel = "mail",
        recipients: Sequence[str] = (),
        explain: Explain = False,
    ) -> Verdict:
        """A message past a limit is spam with an `error`. An exception is a fault of our own."""
        lineup = self._follower.lineup
        try:
            light = self._reader.read_if_light(raw, channel)
        except LimitExceeded as limit:
            return unjudged(lineup.version.name, str(limit))
        try:
            verdict = await self._by(lineup.version, raw, channel, explain, light)
        except ScoringFailed:
            if lineup.standby is None:
                raise
            # If this fails too, the fault is not the new version's.
            verdict = await self._by(lineup.standby, raw, channel, explain, light)
            log.exception("%s judged in place of %s", verdict.model, lineup.version.name)
            self._shadowing.count_error(lineup)
            self._failing = lineup.version.name
        else:
            if verdict.message is None or verdict.score == GTUBE_POINTS:
                return verdict
            if light:
                self._shadowing.offer(lineup, verdict)
        corrections = self._follower.corrections
        if not light:
            return await asyncio.to_thread(corrections.apply, raw, verdict, recipients)
        return corrections.apply(raw, verdict, recipients)

    async def _by(
        self,
        version: Version,
        raw: bytes,
        channel: Channel,
        explain: Explain,
        light: Message | None,
    ) -> Verdict:
        # A family that is too slow for an event loop says so with `heavy = True`.
        if not light or getattr(version.model, "heavy", False):
            verdict = await self._heavy.verdict_for(version, raw, channel, explain)
        else:
            verdict = verdict_on(version.fast, light, explain)
        if second := version.second:
            return await self._consultant.reviewed(second, verdict, explain)
        return verdict

    async def _poll(self) -> None:
        in_touch, last_round = True, not self._live
        while not last_round:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), self._settings.poll_seconds)
            last_round = self._closing.is_set()
            await self._heavy.end_idle()
            try:
                await asyncio.to_thread(self._synchronise)
            except Exception:
                if in_touch:
                    log.exception("cannot follow the store; %s goes on judging", self.model_name)
                in_touch = False
            else:
                in_touch = True

    def _synchronise(self) -> None:
        failing, self._failing = self._failing, None
        try:
            if failing:
                self._follower.roll_back(failing)
            self._shadowing.flush()
        finally:
            self._follower.refresh()
