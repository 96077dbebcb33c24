"""A job as its own process sees it."""

import contextlib
import os
import select
import signal
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from sqlalchemy.exc import OperationalError

from gateway.store.jobs import SAVING, Jobs, State

T = TypeVar("T")

_HEARTBEAT_SECONDS = 0.5


class RunningJob:
    """Until it calls `commit`, a job may be ended at any instruction, and should write nothing."""

    def __init__(self, jobs: Jobs, job_id: int) -> None:
        self.id = job_id
        self._jobs = jobs
        self._progress = ("Starting", 0.0)
        self._committed = False
        self._turn = threading.Lock()
        threading.Thread(target=self._watch, daemon=True).start()

    def progress(self, stage: str, done: float) -> None:
        """Say what is going on, and how much of the whole job is done, from 0 to 1."""
        self._progress = (SAVING if self._committed else stage, done)

    def commit(self) -> None:
        """Pass the point of no return. Does not return if the job has been cancelled."""
        with self._turn:
            self._progress = (SAVING, self._progress[1])
            if not _once_the_store_answers(lambda: self._jobs.beat(self.id, *self._progress)):
                self._stop("cancelled")
            self._committed = True

    def finish(
        self, state: State, result: Mapping[str, Any] | None = None, error: str | None = None
    ) -> None:
        self._committed = True  # or the watch would take an ended job for a cancelled one
        _once_the_store_answers(lambda: self._jobs.finish(self.id, state, result, error))

    def _watch(self) -> None:
        while not _is_orphaned():
            # The database may be away for a while. `commit` checks again before anything counts.
            with self._turn, contextlib.suppress(OperationalError):
                if not self._jobs.beat(self.id, *self._progress) and not self._committed:
                    self._stop("cancelled")
        with self._turn:
            if not self._committed:
                self._stop("interrupted", "the process that started it has ended")

    def _stop(self, state: State, error: str | None = None) -> None:
        try:
            self._jobs.finish(self.id, state, error=error)
        finally:
            # Our own group, so that a library's worker processes end too.
            os.killpg(os.getpid(), signal.SIGKILL)


def _is_orphaned() -> bool:
    """Waits a heartbeat for the end of the pipe from the process that started the job."""
    return bool(select.select([sys.stdin], [], [], _HEARTBEAT_SECONDS)[0])


def _once_the_store_answers(call: Callable[[], T]) -> T:
    while True:
        try:
            return call()
        except OperationalError:
            if _is_orphaned():
                raise
