"""The connections to one next hop.

A delivery has a connection to itself only while it waits for a reply. In between, the connection
rests here with the delivery's transaction open, and another delivery takes it over if it needs
to; the first then repeats its commands on a new one. So slow clients hold none of the next hop's
few sessions.
"""

import asyncio
import logging
import math
import time
from dataclasses import dataclass, field

from gateway.delivery.connection import Connection, HopFailure
from gateway.delivery.dialer import Dialer
from gateway.endpoint import Endpoint
from gateway.envelope import Client
from gateway.events import log_event
from gateway.smtp.settings import HopSettings

_IDLE_SECONDS = 5.0
_REUSE_SECONDS = 60.0  # so that a busy fallback connection does not outlast the outage
_AVOID_SECONDS = 10.0  # how long the fallback goes first after the main address has failed


@dataclass(eq=False, slots=True)
class Line:
    connection: Connection
    endpoint: Endpoint
    # False once it speaks for one client, or has errors counted against it.
    shareable: bool
    in_transaction: bool = False
    owner: object = None  # the delivery whose transaction is open
    rested: float = 0.0  # when it came back; 0 for a new one
    opened: float = field(default_factory=time.monotonic)


class Pool:
    def __init__(self, settings: HopSettings, dialer: Dialer) -> None:
        self._settings = settings
        self._dialer = dialer
        self._endpoints = [Endpoint.parse(a) for a in (settings.address, settings.fallback) if a]
        self._failed_at: dict[Endpoint, float] = {}
        self._turns = asyncio.Semaphore(settings.connections)
        self._taken = 0
        self._resting: list[Line] = []  # oldest first
        self._sweep: asyncio.TimerHandle | None = None
        # What each address offered when it was last dialled.
        self.offers: dict[Endpoint, dict[str, str]] = {}
        self.dialled_at = -math.inf

    async def take(self, owner: object, client: Client, *, fresh: bool = False) -> Line:
        """The owner's line if it is still here, or another. Hand it back with `put`."""
        if self._turns.locked():
            try:
                await asyncio.wait_for(self._turns.acquire(), self._settings.patience)
            except TimeoutError:
                raise HopFailure("every connection to it is busy") from None
        else:
            await self._turns.acquire()
        self._taken += 1
        try:
            return self._reuse(owner, fresh) or await self._dial(client)
        except BaseException:
            self._end_turn()
            raise

    def put(self, line: Line) -> None:
        self._end_turn()
        line.shareable &= time.monotonic() - line.opened < _REUSE_SECONDS
        if line.connection.failure or not (line.owner or line.shareable):
            line.connection.quit()
            return
        line.rested = time.monotonic()
        self._resting.append(line)
        self._sweep_later()

    def disown(self, line: Line, owner: object) -> None:
        if line.owner is owner:
            line.owner = None
            if not line.shareable and line in self._resting:
                self._retire(line)

    def blame(self, endpoint: Endpoint, failure: HopFailure) -> bool:
        """Avoid an address for a while. Says whether there is another."""
        if endpoint not in self._failed_at:
            log_event("next hop is down", logging.WARNING, hop=str(endpoint), why=failure)
        self._failed_at[endpoint] = time.monotonic()
        return len(self._endpoints) > 1

    def close(self) -> None:
        if self._sweep:
            self._sweep.cancel()
        for line in self._resting[:]:
            self._retire(line)

    def _end_turn(self) -> None:
        self._taken -= 1
        self._turns.release()

    def _reuse(self, owner: object, fresh: bool) -> Line | None:
        resting = self._resting = [line for line in self._resting if not line.connection.failure]
        is_full = self._taken + len(resting) > self._settings.connections
        found = next((line for line in resting if line.owner is owner), None)
        found = found or next((line for line in reversed(resting) if line.owner is None), None)
        if not found and is_full and resting[0].shareable:
            found = resting[0]
        if found and not fresh:
            resting.remove(found)
            return found
        if is_full:
            self._retire(resting[0])
        return None

    async def _dial(self, client: Client) -> Line:
        self.dialled_at = now = time.monotonic()
        failures = []
        recent = now - _AVOID_SECONDS
        for endpoint in sorted(
            self._endpoints, key=lambda e: self._failed_at.get(e, recent) > recent
        ):
            try:
                connection = await self._dialer.dial(endpoint, client)
            except HopFailure as failure:
                self.blame(endpoint, failure)
                failures.append(failure)
                continue
            if self._failed_at.pop(endpoint, None):
                log_event("next hop is back", hop=str(endpoint))
            self.offers[endpoint] = connection.extensions
            shareable = self._settings.client_info not in ("xclient", "proxy")
            return Line(connection, endpoint, shareable)
        raise failures[0]

    def _retire(self, line: Line) -> None:
        self._resting.remove(line)
        line.connection.quit()

    def _sweep_later(self) -> None:
        if self._resting and not self._sweep:
            self._sweep = asyncio.get_running_loop().call_later(1, self._close_idle)

    def _close_idle(self) -> None:
        self._sweep = None
        while self._resting and self._resting[0].rested < time.monotonic() - _IDLE_SECONDS:
            self._retire(self._resting[0])
        self._sweep_later()
