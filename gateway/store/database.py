"""The store: SQLite in the state folder, or a PostgreSQL that several gateways share.

Every call blocks, so keep them off an event loop.
"""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from sqlalchemy import Connection, Table, event, select
from sqlalchemy.dialects.sqlite import Insert
from sqlalchemy.exc import OperationalError

from gateway.errors import HauberkError
from gateway.events import log_event
from gateway.extras import install_command
from gateway.store.engines import Backend
from gateway.store.engines.sqlite import FILE_NAME, Sqlite, waiting_copies
from gateway.store.schema import SCHEMA_VERSION, revisions, stored_version
from gateway.store.settings import IN_THE_CLEAR, StoreSettings

# In the state folder. It names the shared store that was last reached from there.
_SHARED = "shared-store"


class Database:
    def __init__(
        self,
        state: Path,
        settings: StoreSettings | None = None,
        *,
        serving: bool = False,
        name: str | None = None,
    ) -> None:
        """Open the store, and migrate it if it is new or older.

        A `serving` process leaves migrating to a child, as it would carry Alembic for life, and
        may start while a shared store that it knows is down. `name` is that of a Sign to keep up.
        """
        self.state = state
        self.settings = settings = settings or StoreSettings()
        self.is_shared = settings.url is not None
        self.serving = serving
        self._prepared, self._preparing = False, threading.Lock()
        _make_private(state)
        self.backend = _backend(state, settings, serving, name)
        self.engine = self.backend.engine
        self.place = self.backend.place
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.backend.close()

    @property
    def skew(self) -> timedelta:
        """How far the store's clock is ahead of this machine's."""
        return self.backend.skew()

    def now(self) -> datetime:
        """By the store's clock, on which all machines agree."""
        return datetime.now(UTC) + self.skew

    def upsert(self, table: Table) -> Insert:
        """An INSERT that has `on_conflict_do_*`, which SQLite and PostgreSQL spell alike."""
        dialect = import_module(f"sqlalchemy.dialects.{self.engine.dialect.name}")
        statement: Insert = dialect.insert(table)
        return statement

    @contextmanager
    def changing(self, *topics: str) -> Iterator[Connection]:
        """A transaction that no other on these topics overlaps, and that raises their revisions."""
        later = {"revision": revisions.c.revision + 1}
        step = self.upsert(revisions).on_conflict_do_update(index_elements=["topic"], set_=later)
        with self.engine.begin() as connection:
            for topic in sorted(topics):
                connection.execute(step, {"topic": topic, "revision": 1})
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """For a long read. It sees one moment of the store, and fetches a few rows at a time."""
        with self.engine.connect() as connection:
            self.backend.begin_snapshot(connection)
            yield connection.execution_options(yield_per=20, blobs=True)

    def revisions(self) -> dict[str, int]:
        """A number for each topic, which differs whenever the topic has changed."""
        with self.engine.connect() as connection:
            return {row.topic: row.revision for row in connection.execute(select(revisions))}

    def _open(self) -> None:
        note = self.state / _SHARED
        is_known = note.is_file() and note.read_text(encoding="utf-8") == self.place
        try:
            with self.backend.first_connection() as connection:
                self._prepare(connection)
        except OperationalError as error:
            if not self.is_shared:
                raise
            reason = f"cannot reach the store {self.place}: {' '.join(str(error.orig).split())}"
            # One that was never reached is more likely mistyped than down.
            if not (self.serving and is_known):
                raise HauberkError(reason) from None
            log_event("starting without the store", logging.ERROR, error=reason)
            event.listen(self.engine, "engine_connect", self._prepare_late)
        if self.is_shared and not is_known:
            note.write_text(self.place, encoding="utf-8")

    def _prepare(self, connection: Connection) -> None:
        with self.backend.alone(connection):
            is_older = stored_version(connection, self.place) < SCHEMA_VERSION
            if is_older and not self.serving:
                from gateway.store.migrations import upgrade

                upgrade(connection)
        if is_older and self.serving:
            command = [sys.executable, "-Pm", "gateway.store.migrations", str(self.state)]
            settings = self.settings.model_dump_json(context=IN_THE_CLEAR)
            done = subprocess.run(command, input=settings, capture_output=True, text=True)
            if done.returncode:
                raise HauberkError(f"{self.place} could not be migrated: {done.stderr.strip()}")
        self._prepared = True

    def _prepare_late(self, connection: Connection) -> None:
        try:
            with self._preparing:
                if not self._prepared:
                    self._prepare(connection)
        except BaseException:
            connection.close()
            raise


def has_store(state: Path, settings: StoreSettings) -> bool:
    """Whether opening it would find more than a new, empty folder."""
    return settings.url is not None or any((state / n).is_file() for n in (FILE_NAME, _SHARED))


def _backend(state: Path, settings: StoreSettings, serving: bool, name: str | None) -> Backend:
    if settings.url is None:
        # Without this, a forgotten --config would quietly teach a store that no gateway reads.
        if (note := state / _SHARED).exists():
            raise HauberkError(
                f"{state} belongs to a gateway whose store is {note.read_text(encoding='utf-8')}; "
                f"give its config file with --config, or delete {note} to go back to SQLite"
            )
        return Sqlite(state / FILE_NAME)
    if serving and (waiting := waiting_copies(state / FILE_NAME)):
        raise HauberkError(
            f"{state / FILE_NAME} still holds {waiting} message(s), which no gateway would see "
            "again; release or delete them under the old config, or move them with `hauberk "
            "backup` and `hauberk restore` and then delete that file"
        )
    if not find_spec("psycopg"):
        raise HauberkError(f"store.url needs `{install_command('postgresql')}`")
    from gateway.store.engines.postgresql import Postgresql

    return Postgresql(settings, serving, name)


def _make_private(state: Path) -> None:
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that holds other things is not ours to lock.
        if not any(state.iterdir()) and state.stat().st_uid == os.geteuid():
            state.chmod(0o700)
    except OSError as error:
        reason = "it is a file" if state.is_file() else error.strerror
        if isinstance(error, PermissionError):
            reason = "permission denied; run as its owner, or give another with --state"
        raise HauberkError(f"cannot use {state} as the state folder: {reason}") from error
