"""A mail worker: serves every door until it is told to go."""

import asyncio
import contextlib
import os
import socket
import time

from gateway.judge.verdicts import ScoringFailed
from gateway.message import CHANNELS, Reader
from gateway.resident import resident_mb
from gateway.scoring.canonical import chunks, tokens
from gateway.smtp.server import Relay
from hauberk.serving.child import CLOSED, READY, SWOLLEN, Link, Sockets
from hauberk.serving.doors import DOORS
from hauberk.serving.services import Services
from hauberk.serving.settings import ServeSettings

# It makes reading and folding load each of their tables.
_SAMPLE = (
    "From: a@example.org\r\nContent-Type: text/html\r\n\r\n"
    "<p style='color:gray'>Héllo, c l a i m y o u r 𝐩𝐫𝐢𝐳𝐞 рау 4th 你好，检查一下发漂"
).encode()
_LOOKS = 10
_COPIES = 3  # of a message in progress: as it came, as it leaves, and one in transit


def load_shared_tables() -> None:
    """Call before forking, so that all the processes hold one copy."""
    for chunk in chunks(Reader().read(_SAMPLE).text):
        tokens(chunk)


async def work(services: Services, sockets: Sockets, link: Link) -> None:
    loop = asyncio.get_running_loop()
    # What a model loads on first use should not load while a client waits.
    for channel in CHANNELS:
        with contextlib.suppress(ScoringFailed):
            await services.judge.judge(_SAMPLE, channel)
    servers = {name: DOORS[name].server(services) for name in sockets}
    listeners = [
        await loop.create_server(server.protocol, sock=sockets[name], backlog=socket.SOMAXCONN)
        for name, server in servers.items()
    ]
    relays = [each for each in servers.values() if isinstance(each, Relay)]
    link.report(READY)
    watching = asyncio.create_task(_watch_memory(services.site.settings.serve, relays, link))
    await link.retiring.wait()
    has_grown = watching.done()
    watching.cancel()
    for listener in listeners:
        listener.close()
    link.report(CLOSED)

    # After a reload, clients get the first half of the time to finish in their own way.
    drain = services.site.settings.serve.drain_seconds
    began = time.monotonic()
    while True:
        await asyncio.sleep(0.02)
        waited = time.monotonic() - began
        if link.stopping.is_set() or waited > drain / 2:
            for server in servers.values():
                server.wind_down()
        # No one asked for this worker to go, so a slow next hop must not cause a duplicate.
        if has_grown and not link.stopping.is_set() and any(each.is_delivering for each in relays):
            continue
        if waited > drain or not any(server.is_busy for server in servers.values()):
            return


async def _watch_memory(settings: ServeSettings, relays: list[Relay], link: Link) -> None:
    most, looks_over = resident_mb(os.getpid()) + settings.worker_growth_mb, 0
    # Judging a huge message takes memory too, but not for this long.
    while looks_over < _LOOKS:
        await asyncio.sleep(settings.drain_seconds / _LOOKS)
        # A slow sender or next hop can keep one here for minutes.
        mail_mb = _COPIES * sum(each.buffered for each in relays) / 2**20
        looks_over = looks_over + 1 if resident_mb(os.getpid()) - mail_mb > most else 0
    link.report(SWOLLEN)
