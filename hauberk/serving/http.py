"""uvicorn as the admin process runs it."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Iterator
from typing import cast

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

# Far below the limit on open files, which the hold's retries and the store share with HTTP.
MOST_CONNECTIONS = 1000


class _Connection(H11Protocol):
    """Past the cap, the client that has kept us waiting longest makes room.

    uvicorn waits for a request for ever, and its own cap lets silent clients shut out the rest.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.heard = time.monotonic()
        if len(self.connections) > MOST_CONNECTIONS:
            connections = cast(set[_Connection], self.connections)
            slowest = min(connections, key=lambda each: (each.waits_for_us, each.heard))
            connections.discard(slowest)
            slowest.transport.abort()

    def data_received(self, data: bytes) -> None:
        self.heard = time.monotonic()
        super().data_received(data)

    @property
    def waits_for_us(self) -> bool:
        return bool(self.cycle and not self.cycle.more_body and not self.cycle.response_started)


class HttpServer(uvicorn.Server):
    def __init__(self, app: FastAPI, drain_seconds: float) -> None:
        config = uvicorn.Config(
            app,
            http=_Connection,
            ws="none",
            log_config=None,
            log_level=logging.WARNING,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=max(1, int(drain_seconds / 6)),
        )
        super().__init__(config)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process has handlers of its own."""
        yield
