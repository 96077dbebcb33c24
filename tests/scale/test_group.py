"""Two gateways, a PostgreSQL and a Dask cluster, all real, and each killed in its turn."""

import contextlib
import smtplib
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil

from gateway.learning import Lesson, learn, learn_many
from gateway.store.database import Database
from gateway.store.history import History, history
from gateway.store.hold import Hold, held
from gateway.store.jobs import Jobs
from gateway.store.models import Registry
from gateway.store.reports import Reports
from gateway.store.settings import StoreSettings
from gateway.store.tokens import Tokens
from tests.support.dask import Dask
from tests.support.gateway import Gateway, mail
from tests.support.hardening import READER, invented_pairs
from tests.support.models import activate
from tests.support.next_hop import STALL, NextHop
from tests.support.postgresql import PASSWORD, Postgresql
from tests.support.waiting import wait_for

CONFIG = """
[store]
url = "{url}"
[policy]
quarantine_at = 19
[hardening]
schedule = "every 1000d"
scheduler = "{scheduler}"
jobs = 1
loop = {{ rounds = 1, messages = 40, queries = 40 }}
gate = {{ attacked_messages = 10 }}
"""
HAM, SPAM, HELD = b"See you at noon.", b"viagra", b"jackpot"
MISTAKEN = b"The lottery for allotments on the north field will be drawn at the spring meeting."


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def test_a_group_outlives_a_gateway_a_dask_worker_and_its_database(tmp_path):
    with contextlib.ExitStack() as stack:
        dask = stack.enter_context(Dask(tmp_path))
        dask.add_worker()
        dask.add_worker()
        server, hop = stack.enter_context(Postgresql()), stack.enter_context(NextHop())
        url = server.new_database()
        config = CONFIG.format(url=url, scheduler=dask.address)
        one, two = (Gateway(tmp_path / name, upstream=hop.address, config=config) for name in "12")
        # Both find an empty database.
        at_once(lambda: stack.enter_context(one), lambda: stack.enter_context(two))
        database = Database(tmp_path / "admin", StoreSettings(url=url))
        stack.callback(database.close)
        group = SimpleNamespace(one=one, two=two, hop=hop, server=server, database=database)

        hardens_once_though_a_dask_worker_is_killed(group, dask)
        model = follows_a_new_model_within_five_seconds(group)
        follows_a_correction(group)
        delivers_a_copy_once_though_both_release_it(group)
        sends_what_a_killed_gateway_was_sending(group)
        relays_while_the_database_is_dead(group, model)
        relays_while_the_database_hangs(group)
        shows_no_password(group)


def relay(group, gateway, body=HAM):
    """What the next hop got."""
    subject = uuid.uuid4().hex
    gateway.send(mail(body, subject))
    [arrival] = [each for each in group.hop.arrivals if each.header("Subject") == subject]
    return arrival


def is_flagged(gateway, hop, body):
    gateway.send(mail(body))
    return hop.arrivals[-1].header("X-Spam-Flag") == "YES"


def code_for_held_mail(gateway):
    try:
        gateway.send(mail(HELD))
    except smtplib.SMTPDataError as refusal:
        return refusal.smtp_code
    return 250


def hardens_once_though_a_dask_worker_is_killed(group, dask):
    database, jobs, client = group.database, Jobs(group.database), dask.connect()
    lessons = [Lesson(raw, "mail", spam) for raw, spam in invented_pairs(300)]
    learn_many(database, READER, lessons, batch="first", via="cli")
    # Both see that a run is overdue: each looks when it starts.
    jobs.mark_served("harden", datetime.now(UTC) - timedelta(2000))
    with database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE schedules SET since = served")
    at_once(*(lambda g=g: g.reload(g.config.read_text()) for g in (group.one, group.two)))

    dask.kill_a_busy_worker(client)
    wait_for(lambda: not jobs.running(), 400)

    assert [(job.asked_by, job.state) for job in jobs.recent()] == [("schedule", "done")]
    [report] = Reports(database).recent()
    assert report.candidate
    assert not [line for line in group.one.log + group.two.log if "attacks go on" in str(line)]
    dask.close()


def follows_a_new_model_within_five_seconds(group):
    name = activate(group.database).name
    began = time.monotonic()
    for gateway in (group.one, group.two):
        wait_for(lambda g=gateway: g.get("/readyz").json()["model"] == name, 5)
        wait_for(lambda g=gateway: relay(group, g).header("X-Hauberk-Model") == name, 5)
    assert time.monotonic() - began < 5
    return name


def follows_a_correction(group):
    assert is_flagged(group.one, group.hop, MISTAKEN)
    learn(group.database, READER, mail(MISTAKEN), "mail", False)
    for gateway in (group.one, group.two):
        wait_for(lambda g=gateway: not is_flagged(g, group.hop, MISTAKEN), 5)


def delivers_a_copy_once_though_both_release_it(group):
    hold, before = Hold(group.database), len(group.hop.arrivals)
    for _ in range(10):
        assert code_for_held_mail(group.one) == 250
    ids = [copy.id for copy in hold.select(held.c.state == "quarantined")]
    _, token = Tokens(group.database).create("either gateway", "admin")
    request = {"json": {"ids": ids}, "headers": {"Authorization": f"Bearer {token}"}, "timeout": 60}

    def release(gateway):
        return httpx.post(f"{gateway.url}/v1/quarantine/release", **request).json()["done"]

    first, second = at_once(lambda: release(group.one), lambda: release(group.two))

    assert sorted(first + second) == sorted(ids)
    wait_for(lambda: hold.count(held.c.state == "delivered") == 10)
    assert len(group.hop.arrivals) == before + 10


def sends_what_a_killed_gateway_was_sending(group):
    hold, hop, attempts = Hold(group.database), group.hop, []
    hop.faults["data"] = lambda _: attempts.append(1) or STALL
    group.two.kill()
    assert code_for_held_mail(group.one) == 250
    [copy_id] = hold.release([each.id for each in hold.select(held.c.state == "quarantined")])
    wait_for(lambda: attempts)
    hop.faults.clear()
    before = len(hop.arrivals)
    group.two.start()
    # It has looked at the queue by now, and left alone what a living gateway has claimed.
    assert code_for_held_mail(group.two) == 250
    [later] = hold.release([each.id for each in hold.select(held.c.state == "quarantined")])
    wait_for(lambda: hold.get(later).state == "delivered")
    assert (hold.get(copy_id).state, len(hop.arrivals)) == ("queued", before + 1)

    group.one.kill()

    wait_for(lambda: hold.get(copy_id).state == "delivered", 30)
    assert len(hop.arrivals) == before + 2


def relays_while_the_database_is_dead(group, model):
    group.server.kill()
    group.one.start()
    subjects = []
    for gateway in (group.one, group.two):
        arrival = relay(group, gateway, SPAM)
        assert (arrival.header("X-Hauberk-Model"), arrival.header("X-Spam-Flag")) == (model, "YES")
        assert not is_flagged(gateway, group.hop, MISTAKEN)
        assert code_for_held_mail(gateway) == 451
        assert gateway.get("/readyz").status_code == 503
        subjects.append(arrival.header("Subject"))

    group.server.start()

    group.database.engine.dispose()
    for gateway in (group.one, group.two):
        wait_for(lambda g=gateway: code_for_held_mail(g) == 250)
    wait_for(lambda: len(History(group.database).select(history.c.subject.in_(subjects))) == 2)
    name = Registry(group.database).rollback()
    wait_for(lambda: relay(group, group.one).header("X-Hauberk-Model") == name)
    activate(group.database)
    wait_for(lambda: relay(group, group.one).header("X-Hauberk-Model") == model)


def relays_while_the_database_hangs(group):
    group.server.freeze()
    with ThreadPoolExecutor(12) as pool:
        refusals = [pool.submit(code_for_held_mail, group.one) for _ in range(12)]
        relay(group, group.one)
        assert not any(each.done() for each in refusals)
        assert [each.result() for each in refusals] == [451] * 12

    group.server.thaw()

    wait_for(lambda: code_for_held_mail(group.one) == 250)


def shows_no_password(group):
    for gateway in (group.one, group.two):
        assert PASSWORD not in str(gateway.log)
        supervisor = psutil.Process(gateway.process.pid)
        for process in (supervisor, *supervisor.children(recursive=True)):
            assert PASSWORD not in str((process.cmdline(), process.environ()))
        for file in filter(Path.is_file, gateway.state.rglob("*")):
            assert PASSWORD.encode() not in file.read_bytes()
