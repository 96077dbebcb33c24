"""Starts the children, replaces those that die, and acts on signals. It handles no mail.

A reload starts a whole new generation of children on the same sockets, and retires the old one
only when the new one is ready. So settings never change under a running process, and settings that
do not work change nothing.
"""

import contextlib
import gc
import logging
import os
import resource
import secrets
import select
import signal
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from gateway.errors import HauberkError
from gateway.events import log_event
from gateway.store.database import Database
from hauberk.serving import child
from hauberk.serving.admin import administer
from hauberk.serving.child import CLOSED, EXIT_SECONDS, READY, RETIRE, SIGNALS, SWOLLEN, Plan, Role
from hauberk.serving.doors import DOORS
from hauberk.serving.listeners import Listeners
from hauberk.serving.worker import load_shared_tables, work
from hauberk.settings import Settings

# The console gives way to mail, and jobs give way to both.
_ADMIN_NICENESS = 5
_MOST_DEFAULT_WORKERS = 4
_RESTART_PAUSE_SECONDS = 1.0  # after a child that died while starting


@dataclass(eq=False, slots=True)
class _Child:
    role: Role
    pid: int
    link: socket.socket
    news: bytes = b""

    def retire(self) -> None:
        with contextlib.suppress(OSError):
            self.link.send(RETIRE)


@dataclass(eq=False, slots=True)
class _Generation:
    plan: Plan
    listeners: Listeners
    children: list[_Child] = field(default_factory=list)
    # Children to start, each with the earliest time.
    wanted: list[tuple[Role, float]] = field(default_factory=list)


class Supervisor:
    def __init__(self, load: Callable[[], Settings], config: Path | None, state: Path) -> None:
        self._load = load
        self._plan = Plan(load(), config, state, secrets.token_hex(6))
        self._generations: list[_Generation] = []
        self._current: _Generation | None = None
        self._signals: set[int] = set()
        self._alarm, self._bell = socket.socketpair()

    def run(self) -> None:
        _allow_many_connections()
        load_shared_tables()
        # Or the collector, by visiting these objects, would make each child copy them.
        gc.freeze()
        self._bell.setblocking(False)
        signal.set_wakeup_fd(self._bell.fileno())
        for number in SIGNALS:
            signal.signal(number, lambda received, _frame: self._signals.add(received))
        try:
            if self._start(self._plan):
                self._announce("ready")
            while not self._is_stopping:
                if signal.SIGHUP in self._signals:
                    self._signals.discard(signal.SIGHUP)
                    self._reload()
                else:
                    self._attend()
        finally:
            self._stop()

    @property
    def _is_stopping(self) -> bool:
        return not self._signals.isdisjoint((signal.SIGTERM, signal.SIGINT))

    def _start(self, plan: Plan) -> bool:
        """Make a new generation the current one. False if we were stopped meanwhile."""
        old = self._current
        new = _Generation(plan, Listeners(plan.settings, old.listeners if old else None))
        self._generations.append(new)
        workers = plan.settings.serve.workers or min(_cores(), _MOST_DEFAULT_WORKERS)
        for role in [*[work] * workers, administer]:
            self._fork(new, role)
        while len(new.children) > workers and not all(READY in c.news for c in new.children):
            if self._is_stopping:
                return False
            self._attend()
        if len(new.children) <= workers:
            self._retire(new)
            raise HauberkError("a process failed to start; the log says why")
        self._current, self._plan = new, plan
        if old:
            self._retire(old)
        return True

    def _reload(self) -> None:
        try:
            plan = replace(self._plan, settings=self._load())
            if plan.settings.store.url and not self._plan.settings.store.url:
                # Until they are retired, the old children put mail into the old store.
                raise HauberkError("to leave SQLite, stop the gateway; see docs/scaling.md")
            if plan.settings.store != self._plan.settings.store:
                # The children would take a wrong password for a store that is down, and start.
                database = Database(plan.state, plan.settings.store, serving=True)
                with contextlib.closing(database):
                    database.revisions()
            if self._start(plan):
                self._announce("reloaded")
        except Exception as error:  # whatever it is, the old children go on
            log_event("reload refused; the old settings stay", logging.ERROR, error=str(error))

    def _announce(self, event: str) -> None:
        assert self._current is not None
        children = self._current.children
        upstream = self._plan.settings.smtp.upstream
        log_event(
            event,
            logging.INFO,
            **self._current.listeners.addresses(),
            next_hop=upstream.address if upstream else str(self._plan.state / "Maildir"),
            workers=[each.pid for each in children if each.role is work],
            admin=next((each.pid for each in children if each.role is administer), None),
        )

    def _retire(self, generation: _Generation) -> None:
        generation.wanted.clear()
        generation.listeners.close()
        for each in generation.children:
            each.retire()
        deadline = time.monotonic() + EXIT_SECONDS
        while time.monotonic() < deadline and not self._is_stopping:
            if all(CLOSED in each.news for each in generation.children):
                break
            self._attend(0.1)

    def _stop(self) -> None:
        self._current = None
        for generation in self._generations:
            generation.listeners.close()
        self._signal_all(signal.SIGTERM)
        deadline = time.monotonic() + self._plan.settings.serve.drain_seconds + EXIT_SECONDS
        while self._children() and time.monotonic() < deadline:
            self._attend(0.1)
        self._signal_all(signal.SIGKILL)
        if self._is_stopping:
            log_event("stopped")

    def _children(self) -> list[_Child]:
        return [each for generation in self._generations for each in generation.children]

    def _signal_all(self, number: int) -> None:
        for each in self._children():
            os.kill(each.pid, number)

    def _attend(self, seconds: float | None = None) -> None:
        """Start what is wanted, then wait for one round of news."""
        if current := self._current:
            for role, when in current.wanted[:]:
                if when <= time.monotonic():
                    current.wanted.remove((role, when))
                    self._replace(current, role)
            seconds = 0.1 if current.wanted else seconds
        links = [each.link for each in self._children()]
        readable, _, _ = select.select([self._alarm, *links], [], [], seconds)
        if self._alarm in readable:
            self._alarm.recv(64)
        for generation in self._generations:
            for each in [each for each in generation.children if each.link in readable]:
                self._hear(generation, each)
        self._generations = [g for g in self._generations if g.children or g is self._current]

    def _hear(self, generation: _Generation, speaker: _Child) -> None:
        with contextlib.suppress(ConnectionError):
            if news := speaker.link.recv(64):
                speaker.news += news
                self._renew(generation, speaker, news)
                return
        speaker.link.close()
        generation.children.remove(speaker)
        status = os.waitstatus_to_exitcode(os.waitpid(speaker.pid, 0)[1])
        if generation is self._current and not self._is_stopping and SWOLLEN not in speaker.news:
            log_event("a process died and is replaced", logging.ERROR, pid=speaker.pid, exit=status)
            pause = 0 if READY in speaker.news else _RESTART_PAUSE_SECONDS
            generation.wanted.append((speaker.role, time.monotonic() + pause))

    def _renew(self, generation: _Generation, speaker: _Child, news: bytes) -> None:
        """A worker that has grown too large goes on until its successor is ready."""
        if READY in news and speaker.role is work:
            for each in generation.children:
                if SWOLLEN in each.news and each is not speaker:
                    each.retire()
        if SWOLLEN in news and generation is self._current:
            log_event("a worker has grown and is replaced", logging.WARNING, pid=speaker.pid)
            generation.wanted.append((work, time.monotonic()))

    def _replace(self, generation: _Generation, role: Role) -> None:
        try:
            self._fork(generation, role)
        except OSError as error:
            # The shortage that killed one child must not end the others.
            log_event("a process cannot be started yet", logging.ERROR, error=str(error))
            generation.wanted.append((role, time.monotonic() + _RESTART_PAUSE_SECONDS))

    def _fork(self, generation: _Generation, role: Role) -> None:
        ours, theirs = socket.socketpair()
        # Held back until the child has handlers of its own.
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        pid = None
        try:
            pid = os.fork()
        finally:
            if pid != 0:
                signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
                theirs.close()
        if pid:
            generation.children.append(_Child(role, pid, ours))
            return
        signal.set_wakeup_fd(-1)
        for inherited in (ours, self._alarm, self._bell, *(c.link for c in self._children())):
            inherited.close()
        doors = tuple(DOORS) if role is work else ("http",)
        for other in self._generations:
            other.listeners.close(but=doors if other is generation else ())
        sockets = {
            name: each for name, each in generation.listeners.sockets.items() if name in doors
        }
        if role is administer:
            os.nice(_ADMIN_NICENESS)  # before any thread starts, since each has its own
        child.run(role, generation.plan, sockets, theirs)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _allow_many_connections() -> None:
    # The usual soft limit of 1,024 files is below the limit on connections.
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 65536), hard))
