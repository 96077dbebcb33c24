"""Fires hardening on its schedule, and looks after the model that it promoted.

APScheduler says when to look; the store says whether a run is due. So a restart forgets nothing,
any number of missed runs are made up by one, and several gateways on one store make one run.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

from gateway.store.jobs import Busy, Jobs
from hauberk.jobs.launch import start_job
from hauberk.site import Site

log = logging.getLogger(__name__)

_ASKER = "schedule"
_LOOK_SECONDS = 15


@asynccontextmanager
async def schedule(site: Site) -> AsyncIterator[None]:
    from apscheduler.schedulers.asyncio import AsyncIOScheduler

    from hardening.timetable import parse_schedule
    from hardening.watch import Watch

    # It logs every firing, and warns of any that overlap.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    scheduler = AsyncIOScheduler(job_defaults={"misfire_grace_time": None, "coalesce": True})
    if await asyncio.to_thread(next_run, site):
        since = await asyncio.to_thread(_resume, site)
        trigger = parse_schedule(site.settings.hardening.schedule, since)
        scheduler.add_job(_start_if_due, trigger, [site])
        # For a run that was missed, or that had to wait for another job.
        scheduler.add_job(
            _start_if_due,
            "interval",
            [site],
            seconds=_LOOK_SECONDS,
            next_run_time=datetime.now(UTC),
        )
    watch = Watch(site.database, site.reader, site.settings.hardening)
    scheduler.add_job(watch.look, "interval", seconds=_LOOK_SECONDS)
    scheduler.start()
    try:
        yield
    finally:
        scheduler.shutdown(wait=False)


def next_run(site: Site) -> datetime | None:
    """When the next scheduled run is due: in the past if it is overdue, None if there is none."""
    from hardening.timetable import parse_schedule

    text = site.settings.hardening.schedule
    if parse_schedule(text) is None:
        return None
    since, served = Jobs(site.database).timetable("harden")
    trigger = parse_schedule(text, since)
    assert trigger is not None
    due: datetime | None = trigger.get_next_fire_time(None, served + timedelta(milliseconds=1))
    return due


def _resume(site: Site) -> datetime:
    """Make a scheduled run that was cut off due again. Returns when the schedule began."""
    jobs = Jobs(site.database)
    since, _ = jobs.timetable("harden")
    for last in jobs.recent(1, "harden"):
        if last.asked_by == _ASKER and last.state == "interrupted":
            jobs.mark_served("harden", datetime.fromtimestamp(0, UTC))
    return since


def _start_if_due(site: Site) -> None:
    due = next_run(site)
    if due is None or due > datetime.now(UTC):
        return
    jobs = Jobs(site.database)
    try:
        job_id = start_job(site, "harden", {"unattended": True}, _ASKER)
        log.info("scheduled hardening started as job %d", job_id)
    except Busy:
        other = jobs.running()
        if other is None or other.kind != "harden":
            return
    jobs.mark_served("harden", datetime.now(UTC))
