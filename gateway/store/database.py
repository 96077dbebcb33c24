"""The state folder and the database in it. Every call blocks, so keep them off an event loop."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    BigInteger,
    Column,
    Connection,
    DateTime,
    MetaData,
    String,
    Table,
    TypeDecorator,
    create_engine,
    event,
    inspect,
    select,
)
from sqlalchemy.dialects.sqlite import Insert
from sqlalchemy.exc import DatabaseError

from gateway.errors import HauberkError

FILE_NAME = "hauberk.db"
# Raise it with any change to the tables, and migrate older stores from then on.
SCHEMA_VERSION = 1
_SCHEMA = "schema"  # the topic whose revision is the version

metadata = MetaData()

revisions = Table(
    "revisions",
    metadata,
    Column("topic", String, primary_key=True),
    Column("revision", BigInteger, nullable=False),
)


class Moment(TypeDecorator[datetime]):
    """A column of times that come back in UTC. SQLite alone would drop the zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Database:
    def __init__(self, state: Path) -> None:
        self.state = state
        file = state / FILE_NAME
        url = URL.create("sqlite", database=str(file))
        # Parameters hold mail, which must not reach a log by way of an error's text.
        self.engine = create_engine(url, connect_args={"timeout": 30}, hide_parameters=True)
        event.listen(self.engine, "connect", _make_durable)
        with _private_folder(state, file):
            try:
                with self.engine.connect() as connection:
                    _open(connection, file)
            except DatabaseError as error:
                if getattr(error.orig, "sqlite_errorcode", None) != sqlite3.SQLITE_NOTADB:
                    raise
                raise HauberkError(f"{file} is not a Hauberk database: {error.orig}") from error

    def close(self) -> None:
        self.engine.dispose()

    def upsert(self, table: Table) -> Insert:
        """An INSERT that has `on_conflict_do_*`, which SQLite and PostgreSQL spell alike."""
        dialect = import_module(f"sqlalchemy.dialects.{self.engine.dialect.name}")
        statement: Insert = dialect.insert(table)
        return statement

    @contextmanager
    def changing(self, topic: str) -> Iterator[Connection]:
        """A transaction that no other on this topic overlaps, and that raises its revision."""
        first = self.upsert(revisions).values(topic=topic, revision=1)
        later = {"revision": revisions.c.revision + 1}
        with self.engine.begin() as connection:
            connection.execute(first.on_conflict_do_update(index_elements=["topic"], set_=later))
            yield connection

    def revisions(self) -> dict[str, int]:
        """A number for each topic, which differs whenever the topic has changed."""
        query = select(revisions).where(revisions.c.topic != _SCHEMA)
        with self.engine.connect() as connection:
            return {row.topic: row.revision for row in connection.execute(query)}


def all_tables() -> list[Table]:
    """Each after those that it refers to. A table is known once its module is imported."""
    for module in Path(__file__).parent.glob("[a-z]*.py"):
        import_module(f"gateway.store.{module.stem}")
    return metadata.sorted_tables


def check_schema(connection: Connection, file: Path) -> None:
    """Refuse a store or a backup that this release cannot use."""
    columns = connection.exec_driver_sql("SELECT name FROM pragma_table_info('revisions')")
    version = None
    if set(columns.scalars()) == set(revisions.c.keys()):
        version = connection.scalar(select(revisions.c.revision).filter_by(topic=_SCHEMA))
    if version is None:
        raise HauberkError(f"{file} is not a Hauberk database: it has no schema version")
    if version != SCHEMA_VERSION:
        raise HauberkError(
            f"{file} has schema version {version} and this release knows only {SCHEMA_VERSION}; "
            "use the later release of Hauberk that wrote it"
        )


@contextmanager
def _private_folder(state: Path, file: Path) -> Iterator[None]:
    """Make the folder and the file, and keep out other processes that start at the same time."""
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = os.open(state, os.O_RDONLY)
    except OSError as error:
        reason = "it is a file" if state.is_file() else error.strerror
        raise HauberkError(f"cannot use {state} as the state folder: {reason}") from error
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        if not file.exists():
            # A folder that holds other things is not ours to lock.
            if not any(state.iterdir()) and state.stat().st_uid == os.geteuid():
                state.chmod(0o700)
            # SQLite gives its journals the mode of this file.
            file.touch(mode=0o600)
        yield
    finally:
        os.close(folder)


def _make_durable(connection: Any, _record: Any) -> None:
    # FULL, because a 250 may rest on a commit. secure_delete, so that erased mail is gone.
    connection.executescript(
        "PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON"
    )


def _open(connection: Connection, file: Path) -> None:
    if not inspect(connection).get_table_names():
        # Left to itself, the driver would commit each table alone.
        connection.exec_driver_sql("BEGIN")
        metadata.create_all(connection, all_tables())
        connection.execute(revisions.insert().values(topic=_SCHEMA, revision=SCHEMA_VERSION))
        connection.commit()
    check_schema(connection, file)
    # The file keeps this setting, so it is made only once the file is known to be ours.
    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
