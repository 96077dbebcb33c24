import asyncio
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import tests.support.models  # noqa: F401 (puts the toy jobs on the path of child processes)
from gateway.errors import HauberkError
from gateway.store.database import Database
from gateway.store.jobs import KILLED, SAVING, Busy, Jobs
from gateway.store.jobs import jobs as jobs_table
from gateway.store.settings import StoreSettings
from hardening.settings import HardeningSettings
from hardening.timetable import parse_schedule
from hauberk.admin import runs
from hauberk.jobs import KINDS, next_run, schedule, scheduling, start_job
from hauberk.jobs.foreground import run_job
from hauberk.settings import Settings
from hauberk.site import Site
from tests.support.console import ADMIN
from tests.support.waiting import wait_for

ASKER = """
import sys
from pathlib import Path
from hauberk.jobs import KINDS, foreground
from hauberk.site import Site
KINDS["toy"] = "toy_jobs:toy"
foreground.run_job(Site.open(None, Path(sys.argv[1])), "toy", {"wait": True})
"""


@pytest.fixture(autouse=True)
def toy_jobs(monkeypatch):
    monkeypatch.setitem(KINDS, "toy", "toy_jobs:toy")
    monkeypatch.setitem(KINDS, "harden", "toy_jobs:toy")


@pytest.fixture
def site(database):
    return Site(Settings(), database)


@pytest.fixture
def jobs(database):
    return Jobs(database)


def pid_of_job(site):
    wait_for((site.state / "pid").exists)
    return int((site.state / "pid").read_text())


def ending(jobs, job_id):
    wait_for(lambda: jobs.get(job_id).state != "running")
    return jobs.get(job_id)


def fall_silent(database):
    with database.engine.begin() as connection:
        long_ago = datetime.now(UTC) - timedelta(minutes=2)
        connection.execute(jobs_table.update().values(heartbeat=long_ago))


def test_a_job_runs_in_its_own_low_priority_process_and_reads_as_the_site_does(database):
    settings = Settings(limits={"size": 12345678}, reader={"trusted_hosts": ["mx.example.org"]})
    site = Site(settings, database)
    result = run_job(site, "toy")
    assert result["pid"] != os.getpid()
    assert result["nice"] > os.nice(0)
    assert result["reader"] == repr(site.reader)


@pytest.mark.parametrize(
    ("fail", "text"), [("plain", "^no good$"), ("bug", "internal fault.*oops")]
)
def test_a_failure_reaches_whoever_asked(site, fail, text):
    with pytest.raises(HauberkError, match=text):
        run_job(site, "toy", {"fail": fail})


@pytest.mark.both_engines
def test_a_running_job_shows_progress_keeps_others_out_and_can_be_cancelled(site, jobs):
    job_id = start_job(site, "toy", {"wait": True})
    wait_for(lambda: (jobs.get(job_id).stage, jobs.get(job_id).progress) == ("Working", 0.5))
    with pytest.raises(Busy, match=f"job {job_id}"):
        start_job(site, "harden")
    jobs.cancel(job_id)
    assert ending(jobs, job_id).state == "cancelled"


def test_a_job_that_has_begun_to_save_finishes_despite_a_cancel(site, jobs):
    job_id = start_job(site, "toy", {"commit": True, "wait": True})
    pid_of_job(site)
    assert not jobs.cancel(job_id)
    asked = datetime.now(UTC)
    wait_for(lambda: jobs.get(job_id).heartbeat > asked)
    assert not jobs.cancel(job_id)
    (site.state / "go").touch()
    assert ending(jobs, job_id).state == "done"


@pytest.mark.both_engines
def test_a_job_that_is_silent_while_it_saves_keeps_its_turn_and_its_result(site, jobs):
    job_id, sign = jobs.claim("toy", {}, "test")
    with sign:
        assert jobs.beat(job_id, SAVING, 0.9)
        fall_silent(site.database)
        with pytest.raises(HauberkError, match="too late"):
            runs.cancel(site, ADMIN, job_id)
        with pytest.raises(Busy):
            jobs.claim("toy", {}, "test")
        jobs.finish(job_id, "done", {"model": "new"})
    assert (jobs.get(job_id).state, jobs.get(job_id).result) == ("done", {"model": "new"})


@pytest.mark.both_engines
@pytest.mark.parametrize(("stage", "state"), [(SAVING, "done"), ("Fitting", "interrupted")])
def test_a_job_that_was_taken_for_dead_is_done_only_if_it_was_saving(jobs, stage, state):
    job_id, sign = jobs.claim("toy", {}, "test")
    with sign:
        jobs.beat(job_id, stage, 0.9)
        jobs.finish(job_id, "interrupted", error=KILLED)
        jobs.finish(job_id, "done", {})
    assert jobs.get(job_id).state == state


def test_a_killed_job_is_noticed_without_waiting_for_its_heartbeat_and_blocks_nothing(site, jobs):
    job_id = start_job(site, "toy", {"wait": True})
    os.kill(pid_of_job(site), signal.SIGKILL)
    killed = datetime.now(UTC)
    job = ending(jobs, job_id)
    assert job.state == "interrupted"
    assert job.heartbeat - killed < timedelta(seconds=30)
    assert run_job(site, "toy")


@pytest.mark.parametrize(
    ("how", "state"), [(signal.SIGINT, "cancelled"), (signal.SIGKILL, "interrupted")]
)
def test_a_job_ends_with_the_command_that_asked_for_it(site, jobs, how, state):
    command = [sys.executable, "-c", ASKER, site.state]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as asker:
        asker.stderr.readline()  # of progress: only now is it ready for Ctrl-C
        pid_of_job(site)
        job_id = jobs.running().id
        asker.send_signal(how)
        asker.communicate()
    assert asker.returncode != 0
    assert ending(jobs, job_id).state == state


def test_a_job_outlasts_a_crash_of_a_shared_store(tmp_path, postgresql, monkeypatch):
    # On a busy machine a process of low priority can be slow to connect again.
    monkeypatch.setattr("gateway.store.engines.postgresql._GRACE_SECONDS", 60)
    with closing(Database(tmp_path, StoreSettings(url=postgresql.new_database()))) as database:
        site, jobs = Site(Settings(), database), Jobs(database)
        job_id = start_job(site, "toy", {"wait": True})
        pid_of_job(site)
        postgresql.kill()
        postgresql.start()
        database.engine.dispose()
        assert jobs.running().id == job_id
        (site.state / "go").touch()
        assert ending(jobs, job_id).state == "done"


@pytest.mark.both_engines
def test_of_many_who_ask_at_once_one_gets_the_turn(jobs):
    def claim(_):
        try:
            return jobs.claim("toy", {}, "test")[1]
        except Busy:
            return None

    with ThreadPoolExecutor(8) as pool:
        [lock] = filter(None, pool.map(claim, range(8)))
    lock.close()


@pytest.mark.both_engines
def test_a_frozen_job_can_be_cancelled_and_then_stays_so(database, jobs):
    job_id, sign = jobs.claim("toy", {}, "test")
    with sign:
        fall_silent(database)
        assert jobs.running().id == job_id
        jobs.cancel(job_id)
        assert jobs.running() is None
        assert not jobs.beat(job_id, "Back from the dead", 0.9)


@pytest.mark.both_engines
def test_pruning_keeps_the_newest_jobs(jobs):
    for _ in range(5):
        job_id, lock = jobs.claim("toy", {}, "test")
        with lock:
            jobs.finish(job_id, "done", {})
    jobs.prune(2)
    assert [job.id for job in jobs.recent()] == [5, 4]


def scheduled(database, text):
    return Site(Settings(hardening={"schedule": text}), database)


async def test_a_new_install_waits_for_its_first_night(site, jobs):
    async with schedule(site):
        assert timedelta() < next_run(site) - datetime.now(UTC) <= timedelta(hours=25)
    assert jobs.recent() == []


def test_a_restart_does_not_reset_an_interval(database):
    site = scheduled(database, "every 6h")
    first = next_run(site)
    assert first - datetime.now(UTC) > timedelta(hours=5.9)
    assert next_run(site) == first


async def test_an_interval_fires_again_and_again(database, jobs):
    async with schedule(scheduled(database, "every 1s")):
        await asyncio.to_thread(wait_for, lambda: len(jobs.recent()) > 1)
    assert {job.asked_by for job in jobs.recent()} == {"schedule"}


@pytest.mark.both_engines
async def test_missed_nights_are_made_up_by_one_run_for_all_gateways(site, jobs):
    jobs.timetable("harden")
    jobs.mark_served("harden", datetime.now(UTC) - timedelta(days=3))
    async with schedule(site), schedule(site):
        await asyncio.to_thread(wait_for, lambda: [j for j in jobs.recent() if j.state == "done"])
    assert len(jobs.recent()) == 1
    assert next_run(site) > datetime.now(UTC)


async def test_a_scheduled_run_that_a_restart_cut_off_is_made_up(site, jobs):
    jobs.timetable("harden")
    jobs.claim("harden", {}, "schedule")[1].close()
    async with schedule(site):
        await asyncio.to_thread(wait_for, lambda: jobs.recent()[0].state == "done")


async def test_a_run_that_dies_every_time_is_not_tried_for_ever(site, jobs):
    jobs.timetable("harden")
    for _ in range(3):
        jobs.claim("harden", {}, "schedule")[1].close()
    scheduling._start_if_due(site)
    assert [job.state for job in jobs.recent()] == ["interrupted"] * 3


@pytest.mark.both_engines
def test_a_gateway_that_is_late_for_a_turn_does_not_take_it_again(jobs):
    _, served = jobs.timetable("harden")
    job_id, sign = jobs.claim("harden", {}, "schedule", served)
    with sign:
        jobs.finish(job_id, "done", {})
    with pytest.raises(Busy, match="served the schedule"):
        jobs.claim("harden", {}, "schedule", served)


async def test_the_schedule_can_be_switched_off(database):
    site = scheduled(database, "off")
    async with schedule(site):
        assert next_run(site) is None


@pytest.mark.parametrize(
    ("line", "days"),
    [
        ("0 3 * * 0", [7, 14, 21]),
        ("0 3 * * 7", [7, 14, 21]),
        ("0 3 * * 5-7", [5, 6, 7]),
        ("0 3 * * MON,wed", [1, 3, 8]),
        ("0 3 * * */3", [3, 6, 7]),
        ("0 3 2 * sun", [2, 7, 14]),
    ],
)
def test_days_mean_what_they_do_in_a_crontab(line, days):
    trigger, now, fired = parse_schedule(line), datetime(2024, 1, 1).astimezone(), []  # a Monday
    for _ in days:
        now = trigger.get_next_fire_time(None, now + timedelta(seconds=1))
        fired.append(now.day)
    assert fired == days


@pytest.mark.parametrize("text", ["", "nightly", "every 0s", "61 3 * * *", "0 3 * * 8", "0 3 * *"])
def test_a_bad_schedule_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="every 6h"):
        HardeningSettings(schedule=text)


def test_the_serving_side_imports_no_training_library():
    code = "import sys, hauberk.jobs, hardening.watch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy", "gensim", "matplotlib", "numba", "torch"} & set(loaded)
