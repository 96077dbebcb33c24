"""A job as its own process sees it."""

import contextlib
import os
import select
import signal
import sys
import threading

from sqlalchemy.exc import OperationalError

from gateway.store.jobs import Jobs, State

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
        self._progress = (stage, done)

    def commit(self) -> None:
        """Pass the point of no return. Does not return if the job has been cancelled."""
        with self._turn:
            if not self._jobs.beat(self.id, *self._progress):
                self._stop("cancelled")
            self._committed = True

    def _watch(self) -> None:
        while not select.select([sys.stdin], [], [], _HEARTBEAT_SECONDS)[0]:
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
