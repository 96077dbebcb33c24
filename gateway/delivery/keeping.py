"""Keeps the claims on copies from their first byte sent until the hold knows what came of them."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from gateway.events import log_event
from gateway.store.claims import Claims
from gateway.store.hold import Copy
from gateway.store.threads import in_store_thread

_RENEWALS_PER_LEASE = 10
_PAUSE_SECONDS = 0.1


@contextmanager
def keeping(claims: Claims, copies: Iterable[Copy]) -> Iterator[None]:
    """The event loop does the renewing, so a process that hangs still loses its claims."""
    renew = partial(claims.renew, [copy.id for copy in copies])

    async def go_on_renewing() -> None:
        while True:
            await asyncio.sleep(claims.lease.total_seconds() / _RENEWALS_PER_LEASE)
            await insist(renew)

    renewing = asyncio.create_task(go_on_renewing())
    try:
        yield
    finally:
        renewing.cancel()


async def insist(write: Callable[[], object]) -> None:
    """Repeat a write until the store takes it. Giving up would have a copy delivered twice."""
    first = True
    while True:
        try:
            await in_store_thread(write)
            return
        except Exception as error:
            if first:
                log_event("the hold cannot be written; trying on", logging.ERROR, error=str(error))
            first = False
            await asyncio.sleep(_PAUSE_SECONDS)
