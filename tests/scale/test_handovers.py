"""A copy is neither stranded nor sent twice when a write, a claim or the store itself is lost."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from gateway.delivery.retries import outcome
from gateway.envelope import Envelope
from gateway.errors import HauberkError
from gateway.reply import Reply
from gateway.store.claims import Claims
from gateway.store.database import Database
from gateway.store.engines import contact
from gateway.store.hold import Copy, Hold, HoldSettings, held_bodies
from gateway.store.settings import StoreSettings
from tests.support.gateway import Gateway, mail
from tests.support.next_hop import NextHop
from tests.support.postgresql import Postgresql
from tests.support.relay import BOB, CAT, SENDER, RunningRelay
from tests.support.waiting import wait_for

# While the test holds this lock, a commit that adds a body neither ends nor fails.
STALL_COMMITS = """
    CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON held_bodies INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION stall();
    SELECT pg_advisory_lock(7)"""


@pytest.fixture
def store(postgresql):
    return StoreSettings(url=postgresql.new_database(), timeout=60)


def copy(state="queued"):
    return Copy("1", state, Envelope(SENDER, (BOB,)))


def test_a_write_that_commits_after_its_451_is_taken_back(database, tmp_path, monkeypatch):
    monkeypatch.setattr(contact, "_SERVING_PATIENCE_SECONDS", 1)
    with (
        closing(Database(tmp_path / "gateway", database.settings, serving=True)) as serving,
        NextHop(lmtp=True) as hop,
        RunningRelay(serving, '[smtp.upstream]\nprotocol = "lmtp"', hop.address) as relay,
        database.engine.connect() as connection,
    ):
        connection.exec_driver_sql(STALL_COMMITS)
        connection.commit()

        assert relay.talk().send(mail(), BOB, CAT).startswith("451 4.3.0")

        # The second waits for the commit that was queued first.
        connection.exec_driver_sql("SELECT pg_advisory_unlock(7)")
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(7)")
        connection.commit()
        wait_for(lambda: not relay.server.splitter.tidying)
        assert (Hold(database).count(), hop.arrivals) == (0, [])
        assert connection.execute(held_bodies.select()).all() == []


@pytest.mark.parametrize("code", [451, 550])
def test_a_late_failure_leaves_the_claim_of_whoever_took_over(database, code):
    hold = Hold(database)
    hold.add((b"raw", [copy()]))
    cut_off = Claims(database, "cut off")
    cut_off.lease = timedelta()
    [first] = cut_off.take(1)
    [second] = Claims(database, "took over").take(1)

    cut_off.renew([first.id])
    cut_off.settle(outcome(first, Reply(code, "No"), HoldSettings()))
    assert hold.get(first.id) == second

    cut_off.settle((first.id, "delivered", "250", datetime.now(UTC)))
    assert hold.get(first.id).state == "delivered"


def test_of_several_hosts_the_one_that_takes_writes_is_used(postgresql, store, tmp_path):
    with Postgresql() as standby:
        name = store.url.get_secret_value().rpartition("/")[2]
        standby.run(f"CREATE DATABASE {name} OWNER hauberk")
        standby.run(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        hosts = f":{standby.port},127.0.0.1:{postgresql.port}/"
        url = store.url.get_secret_value().replace(f":{postgresql.port}/", hosts)
        with closing(Database(tmp_path, StoreSettings(url=url))) as database:
            assert Hold(database).add((b"raw", [copy()]))


@pytest.mark.parametrize("state", ["queued", "quarantined", "failed"])
def test_a_gateway_does_not_leave_held_mail_behind_in_sqlite(store, tmp_path, state):
    with closing(Database(tmp_path)) as old:
        Hold(old).add((b"raw", [waiting := copy(state)]))

    with pytest.raises(HauberkError, match=r"hauberk\.db still holds 1 .*hauberk restore"):
        Database(tmp_path, store, serving=True)

    with closing(Database(tmp_path)) as old:
        Hold(old).delete([waiting.id])
    Database(tmp_path, store, serving=True).close()


def test_a_reload_does_not_leave_sqlite_while_workers_write_to_it(store, tmp_path):
    with Gateway(tmp_path) as gateway:
        line = gateway.reload(f'[store]\nurl = "{store.url.get_secret_value()}"')
        assert "stop the gateway" in line.get("error", "")
        assert gateway.reload("")["event"] == "reloaded"
