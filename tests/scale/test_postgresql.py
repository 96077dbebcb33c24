"""What only a shared store has to get right."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from gateway.envelope import Envelope
from gateway.errors import HauberkError
from gateway.judge.keepsakes import Keepsakes
from gateway.learning import learn
from gateway.scoring.starter import load_starter
from gateway.store import claims
from gateway.store.claims import Claims
from gateway.store.database import Database
from gateway.store.engines import postgresql as engine
from gateway.store.hold import Copy, Hold, held_bodies
from gateway.store.jobs import Jobs
from gateway.store.labels import Labels, Override
from gateway.store.models import Registry
from gateway.store.settings import StoreSettings
from hardening.report.copies import refresh_files
from hardening.report.files import write_files
from hauberk.admin.erasure import erase
from hauberk.settings import Settings
from hauberk.site import Site
from tests.support.console import ADMIN, report, site_on
from tests.support.models import keyword_version, mail
from tests.support.ports import free_ports
from tests.support.postgresql import PASSWORD
from tests.support.waiting import wait_for

HOUR = timedelta(hours=1)


@pytest.fixture
def store(postgresql):
    return StoreSettings(url=postgresql.new_database(), timeout=60)


@pytest.fixture
def other(database, store, tmp_path):
    """The same store from another machine."""
    with closing(Database(tmp_path / "other", store)) as other:
        yield other


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(engine, "_GRACE_SECONDS", 0.3)


def queued():
    return Copy("1", "queued", Envelope("ann@example.org", ("bob@example.org",)))


def test_another_machines_job_lives_as_long_as_its_process(database, other):
    job_id, sign = Jobs(other).claim("toy", {}, "test")
    with sign:
        assert Jobs(database).running().id == job_id
    wait_for(lambda: Jobs(database).get(job_id).state == "interrupted")


def test_a_machine_that_connects_again_in_time_keeps_its_claims(database, other, monkeypatch):
    monkeypatch.setattr(engine, "_GRACE_SECONDS", 30)
    Hold(other).add((b"raw", [queued()]))
    assert Claims(other, other.backend.own_sign().name).take(1)
    other.engine.dispose()
    threading.Timer(0.4, other.revisions).start()
    Claims(database, "me").end_those_of_the_dead()
    assert Claims(database, "me").take(1) == []


@pytest.mark.parametrize("hours", [-3, 3])
def test_a_wrong_clock_neither_takes_a_claim_nor_loses_one(database, other, monkeypatch, hours):
    real_time = time.time

    class WrongClock(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + hours * HOUR

    def claim_by_a_wrong_clock():
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: real_time() + hours * 3600)
            patch.setattr(claims, "datetime", WrongClock)
            # One machine's clock jumps while it runs, and another starts with it wrong.
            with closing(Database(other.state, other.settings)) as third:
                assert other.skew == third.skew == -hours * HOUR
                return [len(Claims(each, "wrong").take(1)) for each in (other, third)]

    Hold(database).add((b"raw", [queued(), queued()]))
    assert Claims(database, "right").take(1)
    assert claim_by_a_wrong_clock() == [1, 0]
    assert Claims(database, "right").take(1) == []


def test_a_body_goes_when_two_machines_each_end_one_of_its_last_copies(database, other):
    pairs = [(queued(), queued()) for _ in range(40)]
    Hold(database).add(*((b"raw", pair) for pair in pairs))
    together = threading.Barrier(2)

    def deliver(machine, copies):
        for copy in copies:
            together.wait(30)
            Claims(machine, "").settle((copy.id, "delivered", "250", datetime.now(UTC)))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(deliver, (database, other), zip(*pairs, strict=True)))
    with database.engine.connect() as connection:
        assert connection.execute(held_bodies.select()).all() == []


def test_a_slow_statement_is_not_taken_for_a_server_that_hangs(store, tmp_path):
    database = Database(tmp_path, StoreSettings(url=store.url, timeout=2))
    with closing(database), database.engine.connect() as connection:
        assert connection.scalar(sa.text("SELECT 7 FROM pg_sleep(3.2)")) == 7


def test_commits_are_durable_even_where_the_server_says_otherwise(postgresql, store, tmp_path):
    name = store.url.get_secret_value().rpartition("/")[2]
    postgresql.run(f"ALTER DATABASE {name} SET synchronous_commit = off")
    with closing(Database(tmp_path, store)) as database, database.engine.connect() as connection:
        assert connection.scalar(sa.text("SHOW synchronous_commit")) == "on"


def test_an_erasure_reaches_the_report_files_of_other_machines(database, other):
    site = site_on(database)
    learn(database, site.reader, mail("My secret", sender="eve@example.org"), "mail", False)
    [label] = Labels(database).list()
    excerpt = {
        "label_id": label.id,
        "text": "My secret",
        "spam": False,
        "score": 9,
        "batch": "",
        "reporter": "",
    }
    report_id = report(database, Registry(database).active_name(), None, [label.id], [excerpt])
    page = write_files(other, report_id)
    assert "My secret" in page.read_text()
    erase(site, ADMIN, "eve@example.org")
    refresh_files(other)
    assert "My secret" not in page.read_text() + page.with_suffix(".json").read_text()


def test_damaged_copies_give_way_to_the_starter_and_are_written_again(tmp_path):
    keepsakes, version = Keepsakes(tmp_path), keyword_version()
    overrides = [Override(1, "identity", True, "bob@example.org", b"\0\xff", "mail")]

    def keep_and_load(damage):
        keepsakes.keep_model(version)
        keepsakes.keep_overrides("1", overrides)
        for file in tmp_path.iterdir():
            file.write_bytes(damage(file.read_bytes()))
        return keepsakes.model().name, keepsakes.overrides()

    assert keep_and_load(lambda whole: whole[:-3]) == (load_starter().name, [])
    assert keep_and_load(lambda whole: whole) == (version.name, overrides)


def test_a_forgotten_config_does_not_teach_a_store_that_no_gateway_reads(database):
    with pytest.raises(HauberkError, match=r"postgresql://hauberk@127\.0\.0\.1:.*--config"):
        Database(database.state)


def test_the_password_may_be_in_a_file(store, tmp_path):
    (file := tmp_path / "password").write_text(f"{PASSWORD}\r\n")
    url = store.url.get_secret_value().replace(f":{PASSWORD}", "")
    Database(tmp_path / "state", StoreSettings(url=url, password_file=file)).close()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://hauberk:sesame@127.0.0.1:{port}/postgres", "authentication failed"),
        ("postgresql://hauberk@127.0.0.1:{port}/postgres?password=sesame", "authentication failed"),
        ("postgresql://hauberk:sesame@127.0.0.1:{closed}/mail", "Connection refused"),
        ("postgresql://hauberk:open@sesame@127.0.0.1:{port}/mail", "write @ as %40"),
        ("postgresql://hauberk:sesame/open@127.0.0.1:{port}/mail", "/ as %2F"),
        ("postgresql://hauberk:100%sesame@127.0.0.1:{port}/mail", "%25"),
        ("mysql://hauberk:sesame@127.0.0.1:{port}/mail", "must look like postgresql://"),
    ],
)
def test_a_bad_url_is_refused_with_its_cause_and_no_password(postgresql, tmp_path, url, cause):
    url = url.format(port=postgresql.port, closed=free_ports(1)[0])
    (config := tmp_path / "hauberk.toml").write_text(f'[store]\nurl = "{url}"\n')
    with pytest.raises(HauberkError, match=cause) as refusal:
        Site.open(config, tmp_path / "state", serving=True)
    assert "sesame" not in str(refusal.value)


def test_settings_show_no_password(store):
    settings = Settings(store=store)
    assert PASSWORD not in f"{settings!r} {settings.model_dump()} {settings.model_dump_json()}"


def test_postgresql_without_the_extra_says_how_to_install_it(store, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(HauberkError, match=r"pip install 'psycopg"):
        Database(tmp_path, store)
