import sqlite3
import threading
from contextlib import closing

import pytest

from gateway.credentials import Denied, Guard
from gateway.envelope import Envelope
from gateway.errors import HauberkError
from gateway.learning import learn
from gateway.store.history import History
from gateway.store.hold import Copy, Hold, held_bodies
from gateway.store.models import Registry
from gateway.store.tokens import Tokens
from hauberk.admin import backup, labels, quarantine, restoring
from hauberk.admin.traffic import traffic
from hauberk.site import Site
from tests.support import gateway as serving
from tests.support.commands import hauberk, hauberk_json
from tests.support.console import ADMIN, entry, hold, site_on
from tests.support.models import activate, keyword_version, mail
from tests.support.waiting import wait_for


@pytest.fixture
def site(database, model):
    site = site_on(database)
    learn(database, site.reader, mail("lottery results"), "mail", False)
    return site


@pytest.fixture
def file(tmp_path):
    return tmp_path / "saved 备份?.db"


def test_a_backup_restores_elsewhere_and_sends_nothing_again(site, model, file, tmp_path):
    database, elsewhere = site.database, tmp_path / "elsewhere"
    quarantined, queued = hold(database), hold(database, state="queued")
    History(database).add([entry() for _ in range(backup.STEP_ROWS + 10)])
    _, token = Tokens(database).create("me", "admin")
    hauberk("backup", file, state=site.state)
    assert file.stat().st_mode & 0o777 == 0o600

    [result] = hauberk_json("restore", file, state=elsewhere)

    assert result == {"model": model.name, "labels": 1, "held": 2}
    with Site.open(None, elsewhere) as new:
        store = Hold(new.database)
        assert [store.get(c.id).state for c in (quarantined, queued)] == ["quarantined", "failed"]
        assert store.body(queued.id) == Hold(database).body(queued.id)
        assert History(new.database).select(limit=9999) == History(database).select(limit=9999)
        # The steps move on with each hour.
        before = traffic(site)
        assert traffic(new) in (before, traffic(site))
        assert Guard(new.database).admit(token, "admin")


@pytest.mark.both_engines
def test_a_restore_undoes_learning_and_nothing_that_is_owed_or_revoked(site, model, file):
    database = site.database
    released, deleted = hold(database), hold(database)
    _, token = Tokens(database).create("leaked", "admin")
    backup.back_up(site, ADMIN, file)
    Tokens(database).revoke("leaked")
    quarantine.release(site, ADMIN, [released.id])
    quarantine.delete(site, ADMIN, [deleted.id])
    later = hold(database)
    activate(database, keyword_version({"tonic": 9.0}))
    learn(database, site.reader, mail("a bad lesson"), "mail", True)
    with pytest.raises(HauberkError, match="--replace"):
        restoring.restore(site, ADMIN, file)

    restoring.restore(site, ADMIN, file, replace=True)

    assert (Registry(database).active_name(), labels.count(site)) == (model.name, 1)
    states = [Hold(database).get(each.id).state for each in (released, deleted, later)]
    assert states == ["queued", "quarantined", "quarantined"]
    assert traffic(site).total == 3
    with pytest.raises(Denied):
        Guard(database).admit(token, "read")


def damage_a_page(file):
    with file.open("r+b") as opened:
        opened.seek(4096 * 3)
        opened.write(b"\xff" * 4096)


def come_from_a_later_release(file):
    with closing(sqlite3.connect(file)) as connection, connection:
        assert connection.execute("UPDATE hauberk_version SET version_num=999").rowcount


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file.write_bytes(file.read_bytes()[:100_000]),
        lambda file: file.write_bytes(b""),
        lambda file: file.write_text("not a database"),
        lambda file: file.unlink(),
        damage_a_page,
        come_from_a_later_release,
    ],
)
def test_a_bad_backup_is_refused_and_changes_nothing(site, file, spoil):
    backup.back_up(site, ADMIN, file)
    learn(site.database, site.reader, mail("later"), "mail", False)
    spoil(file)
    with pytest.raises(HauberkError, match="saved"):
        restoring.restore(site, ADMIN, file, replace=True)
    assert labels.count(site) == 2


def test_a_backup_overwrites_neither_the_store_nor_a_good_backup_with_nothing(site, file, tmp_path):
    with pytest.raises(HauberkError, match="the store itself"):
        backup.back_up(site, ADMIN, site.state / "hauberk.db")
    for mistyped in (tmp_path / "typo", site.state.parent):
        assert "nothing" in hauberk("backup", file, state=mistyped, succeeds=False).stderr
    assert not file.exists()


def test_no_mail_is_lost_while_a_backup_is_made_and_restored(site, model, file, tmp_path):
    accepted, stop = [], threading.Event()
    with serving.Gateway(tmp_path, config="[policy]\nquarantine_at = 5") as gateway:

        def send():
            while not stop.wait(0.01):
                accepted.append(gateway.send(serving.mail(b"jackpot tonic")))

        def is_judged_by(name):
            seen = len(gateway.events("message"))
            return wait_for(lambda: name in [e["model"] for e in gateway.events("message")[seen:]])

        sender = threading.Thread(target=send, daemon=True)
        sender.start()
        wait_for(lambda: accepted)
        backup.back_up(site, ADMIN, file)
        is_judged_by(activate(site.database, keyword_version({"tonic": 9.0})).name)
        restoring.restore(site, ADMIN, file, replace=True)
        is_judged_by(model.name)
        assert sender.is_alive()
        stop.set()
        sender.join()
    assert quarantine.counts(site)["quarantined"] == len(accepted)


@pytest.mark.both_engines
def test_a_message_that_was_sent_again_is_not_restored_nor_its_body_stranded(site, file):
    def accept(raw):
        copy = Copy("1", "queued", Envelope("+15555550123", ("555",)), key="provider's id")
        assert Hold(site.database).add((raw, [copy]))
        return copy

    first = accept(b"first time")
    backup.back_up(site, ADMIN, file)
    Hold(site.database).delete([first.id])
    accept(b"second time")
    assert restoring.restore(site, ADMIN, file, replace=True).held == 0
    with site.database.engine.connect() as connection:
        assert [row.raw for row in connection.execute(held_bodies.select())] == [b"second time"]


def test_a_backup_replaces_no_file_but_a_backup(database, tmp_path):
    (mistyped := tmp_path / "hauberk.toml").write_text("# mine")
    with pytest.raises(HauberkError, match="is no backup"):
        backup.back_up(site_on(database), ADMIN, mistyped)
    assert mistyped.read_text() == "# mine"
