"""Starting and stopping hardening runs, and deciding on their candidates."""

from dataclasses import dataclass
from datetime import datetime

from gateway.errors import HauberkError
from gateway.store.audit import Actor, Audit
from gateway.store.jobs import Job, Jobs
from gateway.store.reports import Report, Reports
from hardening import promotion
from hauberk.jobs import next_run, start_job
from hauberk.site import Site


@dataclass(frozen=True, slots=True)
class Timetable:
    schedule: str
    next_run: datetime | None
    last_job: Job | None  # the one that runs, if any does
    last_report: Report | None


def timetable(site: Site) -> Timetable:
    return Timetable(
        site.settings.hardening.schedule,
        next_run(site),
        next(iter(Jobs(site.database).recent(1)), None),
        next(iter(Reports(site.database).recent(1)), None),
    )


def start(site: Site, actor: Actor) -> Job:
    """The run ends if this process does."""
    job_id = start_job(site, "harden", asked_by=actor.name)
    Audit(site.database).record(actor, "started hardening", f"job {job_id}")
    return Jobs(site.database).get(job_id)


def cancel(site: Site, actor: Actor, job_id: int) -> Job:
    jobs = Jobs(site.database)
    if jobs.get(job_id).state != "running":
        raise HauberkError(f"job {job_id} has already ended")
    if not jobs.cancel(job_id):
        raise HauberkError(f"it is too late to cancel job {job_id}: it is saving its result")
    Audit(site.database).record(actor, "cancelled a job", f"job {job_id}")
    return jobs.get(job_id)


def approve(site: Site, actor: Actor, report_id: int, reason: str = "") -> Report:
    report = promotion.approve(site.database, report_id, reason or f"Approved by {actor.name}.")
    if report.decision != "promoted":
        raise HauberkError(report.note)
    Audit(site.database).record(actor, "approved a candidate", f"report {report_id}")
    return report


def refuse(site: Site, actor: Actor, report_id: int, reason: str = "") -> Report:
    report = promotion.decline(site.database, report_id, reason or f"Refused by {actor.name}.")
    Audit(site.database).record(actor, "refused a candidate", f"report {report_id}")
    return report
