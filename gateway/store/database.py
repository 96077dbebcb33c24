"""The state folder and the database in it. Every call blocks, so keep them off an event loop."""

from pathlib import Path
from typing import Any

from sqlalchemy import URL, MetaData, create_engine, event

metadata = MetaData()


class Database:
    def __init__(self, state: Path) -> None:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.state = state
        url = URL.create("sqlite", database=str(state / "hauberk.db"))
        self.engine = create_engine(url, connect_args={"timeout": 30})
        event.listen(self.engine, "connect", _make_durable)
        _create_tables(self)

    def close(self) -> None:
        self.engine.dispose()


def _make_durable(connection: Any, _record: Any) -> None:
    # FULL, because a 250 may rest on a commit.
    connection.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON"
    )


def _create_tables(database: Database) -> None:
    import importlib
    import pkgutil

    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"gateway.store.{module.name}")
    metadata.create_all(database.engine)
