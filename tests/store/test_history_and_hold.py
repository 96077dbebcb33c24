from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from gateway.delivery.retries import outcome
from gateway.envelope import Client, Envelope
from gateway.pipeline import Assessment
from gateway.policy import Decision, HeaderChanges
from gateway.reply import Reply
from gateway.store.claims import Claims
from gateway.store.history import ALL_TIME, History, HistorySettings, history_addresses, new_id
from gateway.store.hold import Hold, HoldSettings, held_bodies
from gateway.verdict import Verdict

pytestmark = pytest.mark.both_engines

ENVELOPE = Envelope("a@x.example", ("Bob@example.org",), Client("192.0.2.7"), {"RET": "FULL"})


def ago(days):
    return datetime.now(UTC) - timedelta(days)


def assessment(days=0, subject="Hello"):
    when, decisions = ago(days), {"Bob@example.org": Decision("tag", HeaderChanges())}
    verdict = Verdict(7.5, "model", None)
    return Assessment(
        new_id(when), when, "smtp", "mail", b"raw", ENVELOPE, verdict, decisions, subject=subject
    )


def copy(state, **more):
    return assessment().copy_for("Bob@example.org", state, **more)


def rows(database, table):
    with database.engine.connect() as connection:
        return len(connection.execute(table.select()).all())


def test_history_is_bounded_by_age_and_count_and_totals_never_fall(database):
    history = History(database)
    entries = [assessment(days).entry("delivered", "250") for days in (40, 3, 2, 0)]
    for entry in entries:
        history.add([entry], {entry.id: b"raw"})
    history.prune(HistorySettings(body_days=1))
    assert len(history.select()) == 3
    assert [history.body(entry.id) for entry in entries] == [None, None, None, b"raw"]
    history.prune(HistorySettings(max_rows=2))
    assert [entry.id for entry in history.select()] == [entries[3].id, entries[2].id]
    assert rows(database, history_addresses) == 4
    tagged = {hour: n for hour, _, _, bucket, n in history.counts(ago(99999)) if bucket == "tag"}
    assert tagged.pop(ALL_TIME) == 4
    assert sum(tagged.values()) == 3


def test_hostile_text_cannot_spoil_a_batch(database):
    History(database).add([assessment(subject="a\0\udcff" + "x" * 9999).entry("delivered", "")])
    assert History(database).select()[0].subject == "a?" + "x" * 297


def test_a_copy_comes_back_as_it_went_in(database):
    hold, stored = Hold(database), copy("quarantined")
    hold.add((b"raw", [stored]))
    assert (hold.get(stored.id), hold.body(stored.id)) == (stored, b"raw")


def test_each_copy_is_released_and_claimed_by_one_of_many(database):
    hold, copies = Hold(database), [copy("quarantined") for _ in range(30)]
    hold.add((b"raw", copies))
    ids, claims = sorted(each.id for each in copies), Claims(database, "me")

    def race(_):
        return hold.release(ids), [each.id for _ in range(30) for each in claims.take(2)]

    with ThreadPoolExecutor(4) as pool:
        released, claimed = zip(*pool.map(race, range(4)), strict=True)
    assert sorted(each for ids in released for each in ids) == ids
    assert sorted(each for ids in claimed for each in ids) == ids


def lapsed_claim(database):
    Hold(database).add((b"raw", [copy("queued")]))
    hung = Claims(database, "me")
    hung.lease = timedelta()
    return hung.take(1)[0]


def test_a_claim_lapses_when_its_holder_hangs(database):
    lapsed_claim(database)
    assert [len(Claims(database, name).take(5)) for name in ("second", "third")] == [1, 0]


def test_a_lapsed_claim_that_no_one_took_can_be_renewed(database):
    claims, ours = Claims(database, "me"), lapsed_claim(database)
    assert claims.take(1, but_not=[ours.id]) == []
    claims.renew([ours.id])
    assert Claims(database, "another").take(1) == []


def test_a_late_renewal_or_a_repeat_leaves_a_settled_copy_alone(database):
    claims, ours = Claims(database, "me"), lapsed_claim(database)
    for _ in range(2):
        claims.settle((ours.id, "queued", "451", ago(1)))
    claims.renew([ours.id])
    assert [each.attempts for each in Claims(database, "another").take(1)] == [1]


def test_a_key_is_known_even_after_delivery(database):
    hold, first = Hold(database), copy("queued", key="SM1")
    assert hold.add((b"raw", [first]))
    Claims(database, "").settle(outcome(first, Reply(250, "OK"), HoldSettings()))
    assert not hold.add((b"raw", [copy("queued", key="SM1")]))
    assert rows(database, held_bodies) == 0


def test_only_quarantine_expires(database):
    hold = Hold(database)
    old = [copy(state, created=ago(31)) for state in ("quarantined", "queued", "failed")]
    hold.add(*((b"raw", [each]) for each in (*old, copy("quarantined"))))
    assert hold.expire(HoldSettings()) == 1
    assert hold.get(old[0].id) is None
    assert rows(database, held_bodies) == 3


def test_retries_slow_down_and_end_in_failed():
    def after(**fields):
        _, state, _, due = outcome(copy("queued", **fields), Reply(451, "No"), HoldSettings())
        return state, round((due - datetime.now(UTC)).total_seconds() / 60)

    assert [after(attempts=n) for n in (0, 2, 99)] == [("queued", 1), ("queued", 4), ("queued", 60)]
    assert after(created=ago(6)) == ("failed", 0)
    assert after(created=ago(6), released=ago(0)) == ("queued", 1)
