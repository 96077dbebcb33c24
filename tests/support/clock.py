"""For tests of timeouts. By a real clock, a short one also fires when the machine is busy."""

import asyncio
import contextvars
import heapq
import itertools

import uvloop

_NEVER = 1e6


class StillLoop(uvloop.Loop):
    """An event loop whose time passes only in `skip`."""

    def __init__(self):
        super().__init__()
        self._now, self._timers, self._order = 0.0, [], itertools.count()

    def time(self):
        return self._now

    def call_later(self, delay, callback, *arguments, context=None):
        handle = super().call_later(_NEVER, callback, *arguments)
        call = (context or contextvars.copy_context(), callback, arguments)
        heapq.heappush(self._timers, (self._now + delay, next(self._order), handle, call))
        return handle

    async def skip(self, seconds):
        """First reads what has been sent to its sockets."""
        end = self._now + seconds
        await self._catch_up()
        while self._timers and self._timers[0][0] <= end:
            when, _, handle, (context, callback, arguments) = heapq.heappop(self._timers)
            if not handle.cancelled():
                handle.cancel()
                self._now = max(self._now, when)
                context.run(callback, *arguments)
                await self._catch_up()
        self._now = max(self._now, end)

    async def _catch_up(self):
        for _ in range(10):  # a turn of the loop for each task or future that passes news on
            await asyncio.sleep(0)
