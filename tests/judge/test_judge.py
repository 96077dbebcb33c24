import asyncio
import base64
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from sqlalchemy import insert, text, update

from gateway.judge import Judge, JudgeSettings
from gateway.judge.following import Follower
from gateway.judge.verdicts import GTUBE, ScoringFailed
from gateway.learning import learn
from gateway.message import Limits, Reader
from gateway.store.alerts import Alerts
from gateway.store.database import revisions
from gateway.store.models import TOPIC, Registry, activations, versions
from gateway.store.shadow import Shadow, ShadowCounts
from tests.support.models import POINTS, activate, keyword_version, mail

READER = Reader()


def judge_for(database, reader=READER, **settings):
    return Judge(database, reader, JudgeSettings(poll_seconds=0.02, **settings))


def heavy(words):
    raw = mail(words + "\n" + "some filler words\n" * 60_000)
    assert READER.read_if_light(raw) is None
    return raw


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


def alert_keys(database):
    return [alert.key for alert in Alerts(database).list()]


def damage(database, name):
    with database.engine.begin() as connection:
        connection.execute(update(versions).where(versions.c.name == name).values(weights=b"x"))


async def test_a_verdict_has_evidence_on_request_and_a_padding_proof_if_spam(database):
    version = activate(database)
    async with judge_for(database) as judge:
        spam = await judge.judge(mail("cheap viagra"))
        explained = await judge.judge(b"cheap viagra", "sms", explain=True)
        ham = await judge.judge(mail("lunch?"), explain="spam")
        assert (await judge.judge(mail("viagra"), explain="spam")).evidence
    assert (spam.score, spam.model, spam.padding_proof) == (8, version.name, True)
    assert spam.evidence == ()
    assert [(item.text, item.weight) for item in explained.evidence] == [("viagra", 8)]
    assert (ham.spam, ham.padding_proof) == (False, False)


async def test_gtube_is_spam_even_when_encoded_or_labelled_ham(database):
    activate(database)
    raw = b"Subject: x\nContent-Transfer-Encoding: base64\n\n" + base64.encodebytes(GTUBE.encode())
    learn(database, READER, mail("viagra " + GTUBE), "mail", spam=False)
    async with judge_for(database) as judge:
        assert (await judge.judge(raw)).score == 1000
        assert (await judge.judge(mail("viagra " + GTUBE))).score == 1000


async def test_a_message_past_a_limit_is_spam_with_the_limit_named(database):
    activate(database)
    async with judge_for(database, Reader(Limits(size=2000))) as judge:
        verdict = await judge.judge(mail("lunch?\n" * 1000))
    assert verdict.spam
    assert "size limit" in verdict.error


async def test_a_stuck_message_misses_its_deadline_and_harms_no_other(database):
    activate(database, keyword_version(faults={"stuck": "hang"}))
    async with judge_for(database, deadline_seconds=1, heavy_processes=1) as judge:
        stuck = asyncio.create_task(judge.judge(heavy("stuck")))
        queued = asyncio.create_task(judge.judge(heavy("lunch")))
        await asyncio.sleep(0)
        assert (await judge.judge(mail("viagra"))).score == 8
        assert not stuck.done()
        assert (await stuck).spam
        judge._heavy._deadline = 60  # the next is yet to start, and the machine may be busy
        assert "time limit of 1 seconds" in (await stuck).error
        assert ((await queued).score, (await queued).error) == (0, None)


async def test_a_message_that_crashes_its_process_is_spam_and_the_next_is_judged(database):
    activate(database, keyword_version(faults={"poison": "crash"}))
    async with judge_for(database) as judge:
        crashed = await judge.judge(heavy("poison"))
        after = await judge.judge(heavy("lottery"), explain=True)
    assert crashed.spam
    assert "crashed" in crashed.error
    assert (after.score, after.evidence[0].text) == (12, "lottery")


async def test_a_heavy_process_that_has_grown_is_replaced(database, monkeypatch):
    activate(database)
    others = set(psutil.Process().children())
    async with judge_for(database) as judge:
        await judge.judge(heavy("lunch"))
        [first] = set(psutil.Process().children()) - others
        await judge.judge(heavy("lunch"))
        assert first.is_running()
        monkeypatch.setattr("gateway.judge.heavy.MOST_GROWTH_MB", -1000)
        assert (await judge.judge(heavy("viagra"))).spam
        assert not first.is_running()


async def test_a_swap_and_a_rollback_reach_light_and_heavy_messages(database):
    first = activate(database)
    async with judge_for(database) as judge:
        assert (await judge.judge(heavy("lunch"))).score == 0
        second = activate(database, keyword_version({"lunch": 9.0}))
        await until(lambda: judge.model_name == second.name)
        assert (await judge.judge(mail("lunch"))).score == 9
        assert (await judge.judge(heavy("lunch"))).score == 9
        Registry(database).rollback()
        await until(lambda: judge.model_name == first.name)


async def test_a_corrupt_new_version_is_not_taken_up_until_it_is_mended(database):
    good, bad = activate(database), keyword_version({"lunch": 9.0})
    async with judge_for(database) as judge:
        Registry(database).add(bad)
        damage(database, bad.name)
        # The registry would refuse it, so this stands for damage just after the activation.
        with database.changing(TOPIC) as connection:
            values = {"name": bad.name, "time": datetime.now(UTC), "reason": "", "by_gate": True}
            connection.execute(insert(activations).values(values))
        await until(lambda: alert_keys(database) == ["model-unusable"])
        assert (await judge.judge(mail("lunch"))).model == good.name
        Registry(database).add(bad)
        await until(lambda: judge.model_name == bad.name and not alert_keys(database))


async def test_a_worker_that_starts_on_a_corrupt_version_uses_the_previous_one(database):
    good = activate(database)
    damage(database, activate(database, keyword_version({"lunch": 9.0})).name)
    async with judge_for(database) as judge:
        assert judge.model_name == good.name
    assert alert_keys(database) == ["model-unusable"]


async def test_mail_is_judged_while_the_store_fails_and_swaps_resume_after(database, caplog):
    first = activate(database)
    async with judge_for(database) as judge:
        with database.engine.begin() as connection:
            connection.execute(text(f"ALTER TABLE {revisions.name} RENAME TO away"))
        await until(lambda: "cannot follow the store" in caplog.text)
        assert (await judge.judge(mail("viagra"))).model == first.name
        with database.engine.begin() as connection:
            connection.execute(text(f"ALTER TABLE away RENAME TO {revisions.name}"))
        second = activate(database, keyword_version({"lunch": 9.0}))
        await until(lambda: judge.model_name == second.name)


async def test_the_previous_version_shadows_live_mail(database):
    activate(database)
    activate(database, keyword_version({"lunch": 9.0, "lottery": 9.0}))
    async with judge_for(database, shadow_share=1) as judge:
        for words in ("lunch", "lunch again", "viagra", "lottery", "hello"):
            await judge.judge(mail(words))
    counts = Shadow(database).counts(Registry(database).activation().id)
    assert counts == ShadowCounts(compared=5, newly_spam=2, newly_ham=1)


def test_a_version_gives_up_its_cache_while_it_stands_by_and_scores_the_same(database):
    follower = Follower(database, timedelta(1), live=True)
    raw = mail(" ".join(f"w{number}\n" for number in range(15_000)))

    def score_and_cache(version):
        return version.scores([READER.read(raw)])[0], len(version.model.encoder)

    score, full = score_and_cache(follower.lineup.version)
    activate(database)
    follower.refresh()
    same, small = score_and_cache(follower.lineup.standby)
    assert same == score
    assert 0 < small < full / 2
    Registry(database).rollback()
    follower.refresh()
    assert score_and_cache(follower.lineup.version) == (score, pytest.approx(full, rel=0.1))


async def test_shadowing_ends_with_the_probation(database):
    activate(database)
    activate(database, keyword_version({"lunch": 9.0}))
    async with judge_for(database, shadow_share=1, shadow_hours=0) as judge:
        await judge.judge(mail("lunch"))
    assert Shadow(database).counts(Registry(database).activation().id) == ShadowCounts()


@pytest.mark.parametrize(("fault", "make"), [("raise", mail), ("nan", mail), ("raise", heavy)])
async def test_a_failing_new_version_falls_back_and_is_rolled_back_once(database, fault, make):
    good = activate(database)
    activate(database, keyword_version(faults={"trouble": fault}))
    activation = Registry(database).activation()
    async with judge_for(database) as one, judge_for(database) as two:
        raw = make("viagra trouble")
        for verdict in await asyncio.gather(one.judge(raw), two.judge(raw)):
            assert (verdict.score, verdict.model) == (8, good.name)
        await until(lambda: one.model_name == two.model_name == good.name)
    assert Registry(database).active_name() == good.name
    assert Shadow(database).counts(activation.id).errors == 2
    assert alert_keys(database) == ["model-rolled-back"]


async def test_a_message_that_fails_both_versions_rolls_nothing_back(database):
    activate(database, keyword_version(faults={"trouble": "raise"}))
    latest = activate(database, keyword_version(POINTS | {"x": 1.0}, faults={"trouble": "raise"}))
    async with judge_for(database) as judge:
        with pytest.raises(ScoringFailed):
            await judge.judge(mail("trouble"))
    assert Registry(database).active_name() == latest.name


async def test_a_correction_reaches_a_running_judge(database):
    activate(database)
    async with judge_for(database) as judge, asyncio.timeout(30):
        raw = mail("a message that the model lets through")
        learn(database, READER, raw, "mail", spam=True)
        while not (verdict := await judge.judge(raw)).spam:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    assert verdict.evidence[0].kind == "correction"
    assert not verdict.padding_proof
