"""A backup is one SQLite file: a snapshot of the whole store, taken without stopping any writer.

A restore works inside the live store, so a running gateway simply follows it. What Hauberk has
learned is replaced in one transaction. Everything else is only added to, so that no mail which was
accepted since the backup is lost, and no revoked token comes back to life.
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from gateway.errors import HauberkError
from gateway.store import labels, models
from gateway.store.audit import Actor, Audit
from gateway.store.database import Database, all_tables, check_schema
from gateway.store.hold import held, held_bodies
from gateway.store.jobs import Jobs
from gateway.store.models import Registry
from hauberk.admin.labels import count
from hauberk.site import Site

_LEARNED = {
    *("versions", "activations", "shadow_counts", "reports"),
    *("labelled_messages", "labelled_message_bands", "labelled_message_parties", "labels"),
}
_OF_THE_MOMENT = {"revisions", "jobs", "schedules", "alerts", "sessions", "digested"}
_HOLD = {"held", "held_bodies"}
_STEP = 5_000  # rows in one transaction, so that mail never waits long for the store
_MAYBE_DELIVERED = "Restored from a backup. It may have been delivered since; release it if not."


@dataclass(frozen=True, slots=True)
class Saved:
    file: str
    size: int


@dataclass(frozen=True, slots=True)
class Restored:
    model: str
    labels: int
    held: int  # copies that came back


def back_up(site: Site, actor: Actor, file: Path) -> Saved:
    live = _sqlite_file(site.database)
    if file.is_dir() or not file.parent.is_dir():
        raise HauberkError(f"cannot write {file}: name a file in a folder that exists")
    if file.resolve().parent == live.resolve().parent and file.name.startswith(live.name):
        raise HauberkError(f"{file} is the store itself; name another file")
    Registry(site.database).activation()  # a new store gets its starter model
    Audit(site.database).record(actor, "made a backup")
    # Private from the start, and under its own name only once it is whole.
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as folder:
        draft = Path(folder) / file.name
        draft.touch(mode=0o600)
        with site.database.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(draft),))
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(file)
    return Saved(str(file), file.stat().st_size)


def restore(
    site: Site,
    actor: Actor,
    file: Path,
    *,
    replace: bool = False,
    progress: Callable[[str], None] = lambda _text: None,
) -> Restored:
    database = site.database
    if file.resolve() == _sqlite_file(database).resolve():
        raise HauberkError(f"{file} is the store itself; name a file from `hauberk backup`")
    progress("Checking the backup")
    _check(file)
    if Jobs(database).running():
        raise HauberkError("a job is running; wait for it or cancel it, then restore")
    if not replace and (count(site) or len(Registry(database).history()) > 1):
        raise HauberkError(
            f"{site.state} has labels or models of its own; pass --replace to give them up"
        )
    with database.engine.connect() as connection:
        connection.exec_driver_sql("ATTACH ? AS backup", (str(file),))
        try:
            _replace_learned(database, connection)
            copies = _merge_hold(connection)
            for table in all_tables():
                if table.name not in _LEARNED | _OF_THE_MOMENT | _HOLD:
                    progress(f"Restoring {table.name}")
                    _merge(connection, table)
        finally:
            connection.invalidate()  # or the pool would hand it on with the backup attached
    # These are written again from the store when they are asked for.
    shutil.rmtree(site.state / "reports", ignore_errors=True)
    Audit(database).record(actor, "restored a backup", file.name)
    return Restored(Registry(database).active_name(), count(site), copies)


def _sqlite_file(database: Database) -> Path:
    if database.engine.dialect.name != "sqlite":
        raise HauberkError("this store is not SQLite; back it up with its database's own tools")
    return Path(str(database.engine.url.database))


def _check(file: Path) -> None:
    if not file.is_file():
        raise HauberkError(f"cannot read {file}: no such file")
    url = sa.URL.create("sqlite", database=file.resolve().as_uri())
    backup = sa.create_engine(
        url.update_query_dict({"mode": "ro", "uri": "true"}), poolclass=sa.NullPool
    )
    try:
        with backup.connect() as connection:
            check_schema(connection, file)
            verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
    except sa.exc.DBAPIError as error:
        raise HauberkError(f"{file} is damaged, or is no backup: {error.orig}") from error
    if verdict != "ok":
        raise HauberkError(f"{file} is damaged: {verdict}")


def _saved(table: sa.Table) -> sa.TableClause:
    return sa.table(table.name, *(sa.column(each.name) for each in table.c), schema="backup")


def _add_missing(table: sa.Table, rows: sa.Select[*tuple[object, ...]]) -> sa.Insert:
    return table.insert().prefix_with("OR IGNORE").from_select(rows.selected_columns.keys(), rows)


def _replace_learned(database: Database, connection: sa.Connection) -> None:
    tables = [table for table in all_tables() if table.name in _LEARNED]
    for table in reversed(tables):
        connection.execute(table.delete())
    for table in tables:
        connection.execute(_add_missing(table, sa.select(_saved(table))))
    connection.commit()
    for topic in (models.TOPIC, labels.TOPIC):
        with database.changing(topic):
            pass  # which has every worker load them again


def _merge_hold(connection: sa.Connection) -> int:
    """A copy that was on its way waits for the admin, since sending it could make a duplicate."""
    saved, saved_bodies = _saved(held).alias("saved"), _saved(held_bodies)
    on_its_way = saved.c.state == "queued"
    changed = {
        "state": sa.case((on_its_way, "failed"), else_=saved.c.state).label("state"),
        "reply": sa.case((on_its_way, _MAYBE_DELIVERED), else_=saved.c.reply).label("reply"),
    }
    copies = sa.select(*(changed.get(each.name, each) for each in saved.c))
    # A message that its sender has sent again since is here under another id, with the same key.
    is_here = sa.exists().where((held.c.id == saved.c.id) | (held.c.key == saved.c.key))
    missing = connection.scalars(sa.select(saved.c.id).where(~is_here)).all()
    restored = 0
    for start in range(0, len(missing), _STEP // 25):
        step = saved.c.id.in_(missing[start : start + _STEP // 25])
        theirs = saved_bodies.c.id.in_(sa.select(saved.c.body_id).where(step))
        connection.execute(_add_missing(held_bodies, sa.select(saved_bodies).where(theirs)))
        restored += connection.execute(_add_missing(held, copies.where(step))).rowcount
        connection.commit()
    return restored


def _merge(connection: sa.Connection, table: sa.Table) -> None:
    saved = _saved(table)
    if table.name == "history_counts":
        # Its ids mean nothing, and an hour that both have would be counted twice.
        rows = sa.select(*(each for each in saved.c if each.name != "id"))
        known = sa.select(table.alias("live").c.hour)
        connection.execute(_add_missing(table, rows.where(saved.c.hour.not_in(known))))
        connection.commit()
        return
    key = saved.c[table.primary_key.columns[0].name]
    after: list[sa.ColumnElement[bool]] = []
    while True:
        last = connection.scalar(sa.select(key).where(*after).order_by(key).offset(_STEP).limit(1))
        step = [*after, key <= last] if last is not None else after
        connection.execute(_add_missing(table, sa.select(saved).where(*step)))
        connection.commit()
        if last is None:
            return
        after = [key > last]
