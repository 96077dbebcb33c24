"""Writes history in batches on a thread. History may be lost; mail never waits for it."""

import asyncio
import contextlib
import logging
from typing import Self

from gateway.events import log_event
from gateway.store.history import Entry, History, HistorySettings

_BATCH_SECONDS = 0.25
_MOST_WAITING = 20_000
_MOST_WAITING_BYTES = 64 * 1024 * 1024


class Recorder:
    def __init__(self, history: History, settings: HistorySettings) -> None:
        self._history = history
        self._keeps_bodies = settings.body_days > 0
        self._entries: list[Entry] = []
        self._bodies: dict[str, bytes] = {}
        self._body_bytes = 0
        self._dropped = 0
        self._failing = False
        self._closing = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._writing = asyncio.create_task(self._write_until_closed())
        return self

    async def __aexit__(self, *_exception: object) -> None:
        self._closing.set()
        await self._writing

    def add(self, entry: Entry, raw: bytes) -> None:
        if len(self._entries) >= _MOST_WAITING:
            self._dropped += 1
            return
        self._entries.append(entry)
        if raw and self._keeps_bodies and self._body_bytes < _MOST_WAITING_BYTES:
            self._bodies[entry.id] = raw
            self._body_bytes += len(raw)

    async def _write_until_closed(self) -> None:
        closing = False
        while not closing:
            with contextlib.suppress(TimeoutError):
                closing = await asyncio.wait_for(self._closing.wait(), _BATCH_SECONDS)
            if self._entries:
                await self._write()

    async def _write(self) -> None:
        entries, bodies = self._entries, self._bodies
        self._entries, self._bodies, self._body_bytes = [], {}, 0
        try:
            await asyncio.to_thread(self._history.add, entries, bodies)
        except Exception as error:
            # Rows are tried again. Bodies are not, as they may be what fills the disk.
            self._entries[:0] = entries
            self._dropped += len(self._entries[_MOST_WAITING:])
            del self._entries[_MOST_WAITING:]
            if not self._failing:
                log_event("history cannot be written", logging.ERROR, error=str(error))
            self._failing = True
        else:
            if self._failing or self._dropped:
                log_event("history is written again", rows_lost=self._dropped)
            self._failing, self._dropped = False, 0
