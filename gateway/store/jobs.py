"""Long work as rows: what runs, how far it is, and how it ended.

A unique column lets only one row be running, whichever process or machine asks. The job's process
holds a lock on a file in its state folder, which the kernel frees the moment that it dies. Other
machines cannot see that file, and go by the row's heartbeat.
"""

import fcntl
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO, Literal

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from gateway.errors import HauberkError
from gateway.store.database import Database, Moment, metadata

# "interrupted": its process, or the one that asked for it, died or was stopped.
State = Literal["running", "done", "failed", "cancelled", "interrupted"]
SILENCE_LIMIT = timedelta(minutes=1)  # after this, another machine's job counts as dead

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("asked_by", sa.String, nullable=False),
    sa.Column("state", sa.String, nullable=False),
    sa.Column("slot", sa.Integer, unique=True),  # 1 while running, then NULL
    sa.Column("lock_name", sa.String, nullable=False),
    sa.Column("stage", sa.String, nullable=False, default="Starting"),
    sa.Column("progress", sa.Double, nullable=False, default=0.0),
    sa.Column("cancel", sa.Boolean, nullable=False, default=False),
    sa.Column("result", sa.JSON),
    sa.Column("error", sa.String),
    sa.Column("started", Moment, nullable=False),
    sa.Column("heartbeat", Moment, nullable=False),
    sqlite_autoincrement=True,
)

schedules = sa.Table(
    "schedules",
    metadata,
    sa.Column("kind", sa.String, primary_key=True),
    sa.Column("since", Moment, nullable=False),
    sa.Column("served", Moment, nullable=False),
)


class Busy(HauberkError):
    """Another job is running."""


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    kind: str
    options: Mapping[str, Any]
    asked_by: str
    state: State
    stage: str
    progress: float  # from 0 to 1
    cancel: bool
    result: Mapping[str, Any] | None
    error: str | None
    started: datetime
    heartbeat: datetime  # the last sign of life, so for a finished job its end


_JOB = sa.select(*(jobs.c[name] for name in Job.__slots__))
_RUNNING = jobs.c.state == "running"


class Jobs:
    def __init__(self, database: Database) -> None:
        self._engine = database.engine
        self._locks = database.state / "jobs"

    def claim(self, kind: str, options: Mapping[str, Any], asked_by: str) -> tuple[int, BinaryIO]:
        """Add a running job. It counts as alive while any process has the returned file open."""
        self._bury_dead()
        self._locks.mkdir(mode=0o700, exist_ok=True)
        path = self._locks / f"{uuid.uuid4().hex}.lock"
        lock = path.open("xb")
        fcntl.flock(lock, fcntl.LOCK_EX)
        now = datetime.now(UTC)
        insert = jobs.insert().values(
            kind=kind, options=dict(options), asked_by=asked_by, state="running", slot=1
        )
        try:
            with self._engine.begin() as connection:
                insert = insert.values(lock_name=path.name, started=now, heartbeat=now)
                return connection.execute(insert.returning(jobs.c.id)).scalar_one(), lock
        except IntegrityError:
            lock.close()
            path.unlink()
            other = self.running()
            name = f"job {other.id} ({other.kind}, from {other.asked_by})" if other else "a job"
            raise Busy(f"{name} is already running; only one runs at a time") from None

    def get(self, job_id: int) -> Job:
        found = self._read(_JOB.where(jobs.c.id == job_id))
        if not found:
            raise HauberkError(f"there is no job {job_id}")
        return found[0]

    def running(self) -> Job | None:
        return next(iter(self._read(_JOB.where(_RUNNING))), None)

    def recent(self, limit: int = 50, kind: str | None = None) -> list[Job]:
        """Newest first."""
        query = _JOB.where(jobs.c.kind == kind) if kind else _JOB
        return self._read(query.order_by(jobs.c.id.desc()).limit(limit))

    def cancel(self, job_id: int) -> None:
        """Ask a job to stop. One that has begun to save its result finishes."""
        self._update(job_id, cancel=True)

    def beat(self, job_id: int, stage: str, progress: float) -> bool:
        """Record progress, and say whether the job should go on."""
        row = self._update(job_id, stage=stage, progress=progress, heartbeat=datetime.now(UTC))
        return row is not None and not row.cancel

    def finish(
        self,
        job_id: int,
        state: State,
        result: Mapping[str, Any] | None = None,
        error: str | None = None,
    ) -> None:
        """End a running job. The first ending stands."""
        end = {"progress": 1.0} if state == "done" else {}
        row = self._update(
            job_id,
            state=state,
            slot=None,
            result=result,
            error=error,
            heartbeat=datetime.now(UTC),
            **end,
        )
        if row is not None:
            (self._locks / row.lock_name).unlink(missing_ok=True)

    def prune(self, keep: int) -> None:
        newest = sa.select(jobs.c.id).order_by(jobs.c.id.desc()).limit(keep)
        with self._engine.begin() as connection:
            connection.execute(jobs.delete().where(~_RUNNING, jobs.c.id.not_in(newest)))

    def timetable(self, kind: str) -> tuple[datetime, datetime]:
        """When this kind was first scheduled, and when its schedule was last served."""
        query = sa.select(schedules.c.since, schedules.c.served).where(schedules.c.kind == kind)
        with self._engine.connect() as connection:
            if row := connection.execute(query).first():
                return row.since, row.served
        now = datetime.now(UTC)
        try:
            with self._engine.begin() as connection:
                connection.execute(schedules.insert().values(kind=kind, since=now, served=now))
        except IntegrityError:
            return self.timetable(kind)
        return now, now

    def mark_served(self, kind: str, when: datetime) -> None:
        with self._engine.begin() as connection:
            connection.execute(
                schedules.update().where(schedules.c.kind == kind).values(served=when)
            )

    def _update(self, job_id: int, **values: Any) -> sa.Row[Any] | None:
        update = jobs.update().where(jobs.c.id == job_id, _RUNNING).values(**values)
        with self._engine.begin() as connection:
            return connection.execute(update.returning(jobs.c.cancel, jobs.c.lock_name)).first()

    def _read(self, query: sa.Executable) -> list[Job]:
        self._bury_dead()
        with self._engine.connect() as connection:
            return [Job(*row) for row in connection.execute(query)]

    def _bury_dead(self) -> None:
        with self._engine.connect() as connection:
            row = connection.execute(sa.select(jobs).where(_RUNNING)).first()
        if row is not None and not _is_alive(self._locks / row.lock_name, row.heartbeat):
            self.finish(row.id, "interrupted", error="its process was killed")


def _is_alive(lock_path: Path, heartbeat: datetime) -> bool:
    try:
        with lock_path.open("rb") as lock:
            # Shared, so that two processes that look at once do not take each other for the job.
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return datetime.now(UTC) - heartbeat < SILENCE_LIMIT
    return False
