"""A child's side of its link to the supervisor. When it closes, the other side is gone."""

import asyncio
import contextlib
import ctypes
import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import uvloop

from gateway.errors import HauberkError
from gateway.events import log_event
from gateway.store.database import Database
from hauberk.serving.services import Services, open_services
from hauberk.settings import Settings
from hauberk.site import Site

# From the child: it accepts connections, it no longer does, and it wants a successor.
READY, CLOSED, SWOLLEN = b"R", b"C", b"S"
# From the supervisor: a successor is ready.
RETIRE = b"X"
EXIT_SECONDS = 5  # beyond the drain
_YOUNG_OBJECTS = 2000  # that set off a collection: few enough for a pause under a millisecond
# After each system call the event loop waits this long for a busy thread, such as one that loads a
# model or writes history. A message makes some twenty calls, and Python's default is 5 ms.
_SWITCH_SECONDS = 0.0002
SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

log = logging.getLogger(__name__)


class Link:
    def __init__(self, end: socket.socket, drain_seconds: float) -> None:
        self._end = end
        self._last_chance = int(drain_seconds) + EXIT_SECONDS
        # Stop accepting. Clients that are connected may go on for a while.
        self.retiring = asyncio.Event()
        # Finish the messages in progress, and take no more.
        self.stopping = asyncio.Event()
        loop = asyncio.get_running_loop()
        loop.add_reader(end, self._listen)
        loop.add_signal_handler(signal.SIGTERM, self._stop)
        # A terminal sends these to the whole group. The supervisor acts on them.
        for number in (signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, lambda: None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)

    def report(self, news: bytes) -> None:
        with contextlib.suppress(OSError):
            self._end.send(news)

    def _listen(self) -> None:
        with contextlib.suppress(OSError):
            if self._end.recv(1) == RETIRE:
                self.retiring.set()
                return
        asyncio.get_running_loop().remove_reader(self._end)
        self._stop()

    def _stop(self) -> None:
        if not self.stopping.is_set():
            # Ends this process even if it hangs and no supervisor is left to do so.
            signal.alarm(self._last_chance)
        self.retiring.set()
        self.stopping.set()


Sockets = Mapping[str, socket.socket]
Role = Callable[[Services, Sockets, Link], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Plan:
    """What one generation of children runs by."""

    settings: Settings
    config: Path | None
    state: Path
    instance: str


def _give_back_large_blocks() -> None:
    """Left to itself, glibc keeps for good the memory that one 25 MB message needed."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        m_trim_threshold, m_mmap_threshold = -1, -3
        mallopt(m_mmap_threshold, 1024 * 1024)
        mallopt(m_trim_threshold, 4 * 1024 * 1024)


def run(role: Role, plan: Plan, sockets: Sockets, end: socket.socket) -> NoReturn:
    """The whole life of a forked child."""

    async def main() -> None:
        link = Link(end, plan.settings.serve.drain_seconds)
        database = Database(plan.state, plan.settings.store, serving=True)
        with Site(plan.settings, database, plan.config) as site:
            async with open_services(site, plan.instance) as services:
                # What is loaded by now lives for ever, so the collector need not visit it again.
                gc.freeze()
                gc.set_threshold(_YOUNG_OBJECTS)
                await role(services, sockets, link)

    status = 1
    try:
        _give_back_large_blocks()
        sys.setswitchinterval(_SWITCH_SECONDS)
        # Not uvloop.run, which would wait for a thread that a dead disk or database holds up.
        uvloop.new_event_loop().run_until_complete(main())
        status = 0
    except HauberkError as error:
        log_event(str(error), logging.ERROR)
    except BaseException:
        log.exception("a process failed")
    finally:
        logging.shutdown()
        os._exit(status)
