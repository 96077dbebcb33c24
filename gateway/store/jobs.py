"""Long work as rows: what runs, how far it is, and how it ended.

A unique column lets only one row be running, whichever process or machine asks. The row names a
Sign that the job's process holds, so a job that dies is known for dead at the next look.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from gateway.errors import HauberkError
from gateway.store.columns import Id, Json, Key, Moment, StoreTime, Text
from gateway.store.database import Database
from gateway.store.engines import Sign
from gateway.store.schema import metadata

# "interrupted": its process, or the one that asked for it, died or was stopped.
State = Literal["running", "done", "failed", "cancelled", "interrupted"]
KILLED = "its process was killed"
SAVING = "Saving the result"  # the last stage, in which a job can no longer be cancelled
_FROZEN = timedelta(minutes=1)  # a job that is silent for this long can be cancelled over its head

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("kind", Text, nullable=False),
    sa.Column("options", Json, nullable=False),
    sa.Column("asked_by", Text, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("slot", sa.Integer, unique=True),  # 1 while running, then NULL
    sa.Column("sign", Text, nullable=False),
    sa.Column("stage", Text, nullable=False, default="Starting"),
    sa.Column("progress", sa.Double, nullable=False, default=0.0),
    sa.Column("cancel", sa.Boolean, nullable=False, default=False),
    sa.Column("result", Json),
    sa.Column("error", Text),
    sa.Column("started", Moment, nullable=False),
    sa.Column("heartbeat", Moment, nullable=False),
    sqlite_autoincrement=True,
)

schedules = sa.Table(
    "schedules",
    metadata,
    sa.Column("kind", Key, primary_key=True),
    sa.Column("since", StoreTime, nullable=False),
    sa.Column("served", StoreTime, nullable=False),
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
_SAVING = jobs.c.stage == SAVING


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database, self._engine = database, database.engine

    def claim(
        self,
        kind: str,
        options: Mapping[str, Any],
        asked_by: str,
        last_served: datetime | None = None,
    ) -> tuple[int, Sign]:
        """Add a running job, which counts as alive while its sign is held. Raises Busy.

        With `last_served` it also serves the kind's schedule, unless someone else has since.
        """
        if other := self.running():
            raise _busy(other)
        sign, now = self._database.backend.new_sign(), datetime.now(UTC)
        row = {"kind": kind, "options": dict(options), "asked_by": asked_by, "sign": sign.name}
        insert = jobs.insert().values(state="running", slot=1, started=now, heartbeat=now, **row)
        serve = schedules.update().filter_by(kind=kind, served=last_served)
        serve = serve.values(served=self._database.now())
        try:
            with self._engine.begin() as connection:
                if last_served and not connection.execute(serve).rowcount:
                    raise Busy("another gateway has served the schedule")
                return connection.execute(insert.returning(jobs.c.id)).scalar_one(), sign
        except BaseException as error:
            sign.close()
            if isinstance(error, IntegrityError):
                raise _busy(self.running()) from None
            raise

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

    def cancel(self, job_id: int) -> bool:
        """Ask a job to stop. False if it has ended, or has begun to save its result."""
        return self._update(job_id, _RUNNING & ~_SAVING, cancel=True) is not None

    def beat(self, job_id: int, stage: str, progress: float) -> bool:
        """Record progress, and say whether the job should go on."""
        now = datetime.now(UTC)
        row = self._update(job_id, _RUNNING, stage=stage, progress=progress, heartbeat=now)
        return row is not None and not row.cancel

    def finish(
        self,
        job_id: int,
        state: State,
        result: Mapping[str, Any] | None = None,
        error: str | None = None,
    ) -> None:
        """End a running job. The first ending stands, unless one taken for dead went on saving."""
        end = {"progress": 1.0} if state == "done" else {}
        self._update(
            job_id,
            _RUNNING | _SAVING if state == "done" else _RUNNING,
            state=state,
            slot=None,
            result=result,
            error=error,
            heartbeat=datetime.now(UTC),
            **end,
        )

    def prune(self, keep: int) -> None:
        newest = sa.select(jobs.c.id).order_by(jobs.c.id.desc()).limit(keep)
        with self._engine.begin() as connection:
            connection.execute(jobs.delete().where(~_RUNNING, jobs.c.id.not_in(newest)))

    def timetable(self, kind: str) -> tuple[datetime, datetime]:
        """When this kind was first scheduled, and when its schedule was last served.

        Both are by the store's clock, or machines whose clocks differ would each have a turn.
        """
        query = sa.select(schedules.c.since, schedules.c.served).where(schedules.c.kind == kind)
        with self._engine.connect() as connection:
            if row := connection.execute(query).first():
                return row.since, row.served
        now = self._database.now()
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

    def _update(
        self, job_id: int, condition: sa.ColumnElement[bool], **values: Any
    ) -> sa.Row[Any] | None:
        update = jobs.update().where(jobs.c.id == job_id, condition).values(**values)
        with self._engine.begin() as connection:
            return connection.execute(update.returning(jobs.c.cancel)).first()

    def _read(self, query: sa.Executable) -> list[Job]:
        self._bury_dead()
        with self._engine.connect() as connection:
            return [Job(*row) for row in connection.execute(query)]

    def _bury_dead(self) -> None:
        with self._engine.connect() as connection:
            row = connection.execute(sa.select(jobs).where(_RUNNING)).first()
        if row is None:
            return
        if self._database.backend.gone([row.sign]):
            self.finish(row.id, "interrupted", error=KILLED)
        elif row.cancel and datetime.now(UTC) - row.heartbeat > _FROZEN:
            self.finish(row.id, "cancelled")


def _busy(other: Job | None) -> Busy:
    name = f"job {other.id} ({other.kind}, from {other.asked_by})" if other else "a job"
    return Busy(f"{name} is already running; only one runs at a time")
