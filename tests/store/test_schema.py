import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import event

from gateway.errors import HauberkError
from gateway.store.database import SCHEMA_VERSION, Database, all_tables


def run_sql(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_a_new_store_is_stamped_with_the_schema_version(database):
    file = database.state / "hauberk.db"
    assert run_sql(file, "SELECT * FROM revisions") == [("schema", SCHEMA_VERSION)]
    assert run_sql(file, "PRAGMA journal_mode") == [("wal",)]
    assert database.revisions() == {}


def test_a_creation_that_is_cut_short_leaves_nothing_and_can_be_done_again(tmp_path):
    def interrupt(*_arguments, **_options):
        raise KeyboardInterrupt

    event.listen(all_tables()[-1], "after_create", interrupt, once=True)
    with pytest.raises(KeyboardInterrupt):
        Database(tmp_path)
    assert run_sql(tmp_path / "hauberk.db", "SELECT name FROM sqlite_master") == []
    Database(tmp_path).close()


def test_opening_a_store_imports_no_table_that_is_not_used(database):
    script = (
        "import pathlib, sys; from gateway.store.database import Database, metadata;"
        "Database(pathlib.Path(sys.argv[1])); print(*metadata.tables)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, database.state]) == b"revisions\n"


def test_a_store_from_a_later_release_is_refused(database):
    run_sql(database.state / "hauberk.db", "UPDATE revisions SET revision = revision + 1")
    with pytest.raises(HauberkError, match=f"schema version {SCHEMA_VERSION + 1} .* later release"):
        Database(database.state)


@pytest.mark.parametrize("table", ["", "notes (text)", "revisions (page, author)"])
def test_someone_elses_file_is_refused_and_left_as_it_was(tmp_path, table):
    file = tmp_path / "hauberk.db"
    if table:
        run_sql(file, f"CREATE TABLE {table}")
    else:
        file.write_text("These are my notes, and no database.\n" * 20)
    before = file.read_bytes()
    with pytest.raises(HauberkError, match=r"hauberk\.db is not a Hauberk database"):
        Database(tmp_path)
    assert file.read_bytes() == before
